#include "proxy/display/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "system/os.h"

/* Files are not kept open: there may be more hosts than descriptors. */
static void write_file(const char *folder, const char *host, enum hp_stream stream, int flags,
                       const uint8_t *bytes, size_t length)
{
    const char *slash = strrchr(host, '/'); /* Of ssh://HOST:PORT */
    char *path = hp_format("%s/%s.%s", folder, slash ? slash + 1 : host, stream == HP_STDOUT ? "out" : "err");
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);

    if (fd < 0 || hp_write_all(fd, bytes, length) < 0 || close(fd) < 0)
        hp_fatal("cannot write %s: %s", path, strerror(errno));
    free(path);
}

void hp_files_create(const char *folder, const struct hp_strings *hosts)
{
    char *path = hp_format("%s/", folder);

    hp_make_parents(path, 0777);
    free(path);
    for (size_t i = 0; i < hosts->count; i++)
        for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++)
            write_file(folder, hosts->at[i], stream, O_TRUNC, NULL, 0);
}

void hp_files_append(const char *folder, const char *host, enum hp_stream stream, const uint8_t *bytes,
                     size_t length)
{
    write_file(folder, host, stream, O_APPEND, bytes, length);
}
