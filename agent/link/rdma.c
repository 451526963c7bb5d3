#include "agent/link/rdma.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "system/installation.h"

static const struct hp_rdma_module *module;

static bool has_device(void)
{
    DIR *devices = opendir("/sys/class/infiniband");
    const struct dirent *entry = NULL;

    if (!devices)
        return false;
    while ((entry = readdir(devices)) && entry->d_name[0] == '.')
        continue;
    closedir(devices);
    return entry != NULL;
}

bool hp_rdma_is_present(void)
{
    return module || has_device();
}

static void load(struct hp_error *error)
{
    char *path = hp_private_path("rdma.so");
    void *library = dlopen(path, RTLD_NOW);
    const struct hp_rdma_module *found = library ? dlsym(library, "hp_rdma_module") : NULL;

    if (!found)
        hp_fail(error, HP__CODE__LOCAL, "cannot load %s", dlerror());
    else if (strcmp(found->version, HP_VERSION) != 0)
        hp_fail(error, HP__CODE__LOCAL, "%s belongs to version %s", path, found->version);
    else
        module = found;
    free(path);
}

const struct hp_rdma_module *hp_rdma_load(struct hp_error *error)
{
    if (!has_device()) {
        hp_fail(error, HP__CODE__LOCAL, HP_NO_RDMA_DEVICE);
        return NULL;
    }
    if (!module)
        load(error);
    return module;
}
