#include "proxy/display/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "system/os.h"

const char *hp_files_name(const char *host)
{
    const char *rest = hp_after(host, "ssh://");

    return rest ? rest : host;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(hp_files_name(*(char *const *)a), hp_files_name(*(char *const *)b));
}

void hp_files_check_names(const struct hp_strings *hosts)
{
    struct hp_strings sorted = { 0 };

    hp_strings_add_all(&sorted, hosts->at, hosts->count);
    qsort(sorted.at, sorted.count, sizeof *sorted.at, compare_names);
    for (size_t i = 0; i < sorted.count; i++) {
        const char *name = hp_files_name(sorted.at[i]);
        if (!name[strspn(name, ".")] || strchr(name, '/'))
            hp_fatal("no file can be named for the host %s; give it an alias in ssh's configuration",
                     sorted.at[i]);
        if (i > 0 && compare_names(&sorted.at[i - 1], &sorted.at[i]) == 0)
            hp_fatal("the hosts %s and %s would write to the same files; name only one of them",
                     sorted.at[i - 1], sorted.at[i]);
    }
    hp_strings_free(&sorted);
}

/* Files are not kept open: there may be more hosts than descriptors. */
static void write_file(const char *directory, const char *host, enum hp_stream stream, int flags,
                       const uint8_t *bytes, size_t length)
{
    char *path = hp_format("%s/%s.%s", directory, hp_files_name(host), stream == HP_STDOUT ? "out" : "err");
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);

    if (fd < 0 || hp_write_all(fd, bytes, length) < 0 || close(fd) < 0)
        hp_fatal("cannot write %s: %s", path, strerror(errno));
    free(path);
}

void hp_files_create(const char *directory, const struct hp_strings *hosts)
{
    char *path = hp_format("%s/", directory);

    hp_files_check_names(hosts);
    hp_make_parents(path, 0777);
    free(path);
    for (size_t i = 0; i < hosts->count; i++)
        for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++)
            write_file(directory, hosts->at[i], stream, O_TRUNC, NULL, 0);
}

void hp_files_append(const char *directory, const char *host, enum hp_stream stream, const uint8_t *bytes,
                     size_t length)
{
    write_file(directory, host, stream, O_APPEND, bytes, length);
}
