#include "system/installation.h"

#include <string.h>

#include "system/os.h"

#define PRIVATE_FOLDER "/libexec/hproxy"

/* Where PRIVATE_FOLDER starts in the running program's folder; NULL for a public program. */
static const char *private_part(const char *folder)
{
    size_t length = strlen(folder);
    const char *end = folder + length - HP_MIN(length, strlen(PRIVATE_FOLDER));

    return strcmp(end, PRIVATE_FOLDER) == 0 ? end : NULL;
}

char *hp_public_path(const char *name)
{
    const char *folder = hp_program_folder(), *end = private_part(folder);

    return end ? hp_format("%.*s/bin/%s", (int)(end - folder), folder, name)
               : hp_format("%s/%s", folder, name);
}

char *hp_private_path(const char *name)
{
    const char *folder = hp_program_folder(), *end = private_part(folder);

    if (!end)
        end = strrchr(folder, '/');
    return hp_format("%.*s" PRIVATE_FOLDER "/%s", end ? (int)(end - folder) : 0, folder, name);
}
