#include "system/installation.h"

#include <string.h>

#include "system/os.h"

char *hp_public_path(const char *name)
{
    return hp_format("%s/%s", hp_program_folder(), name);
}

char *hp_private_path(const char *name)
{
    const char *folder = hp_program_folder(), *end = strrchr(folder, '/');

    return hp_format("%.*s/libexec/hproxy/%s", end ? (int)(end - folder) : 0, folder, name);
}
