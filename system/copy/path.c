#include "system/copy/path.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

static char *part_of(const char *path, char *(*part)(char *path))
{
    char *scratch = hp_strdup(path), *result = hp_strdup(part(scratch));

    free(scratch);
    return result;
}

char *hp_path_parent(const char *path)
{
    return part_of(path, dirname);
}

char *hp_path_name(const char *path)
{
    return part_of(path, basename);
}

char *hp_path_join(const char *directory, const char *name)
{
    const char *slash = strrchr(directory, '/');

    return hp_format(slash && !slash[1] ? "%s%s" : "%s/%s", directory, name);
}

char *hp_path_of_fd(int fd, const char *name)
{
    return hp_format("/proc/self/fd/%d%s%s", fd, *name ? "/" : "", name);
}

char *hp_path_temporary_name(void)
{
    uint64_t number;

    if (getrandom(&number, sizeof number, 0) != sizeof number)
        abort();
    return hp_format(".hproxy-%016" PRIx64, number);
}
