#include "agent/place/identity.h"

#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "system/os.h"

/* A name alone proves nothing, since cloned machines have equal ones. Containers share a kernel, and the
 * hosts of `bootstrap = local` a namespace too. */
uint64_t hp_host_identity(void)
{
    struct hp_buffer facts = { 0 };
    struct stat names = { 0 };
    bool is_known = hp_read_file(&facts, "/proc/sys/kernel/random/boot_id") == 0;

    stat("/proc/self/ns/uts", &names);
    hp_buffer_add_format(&facts, "%llu %u %s", (unsigned long long)names.st_ino, geteuid(), hp_host_name());
    uint64_t identity = is_known ? hp_hash(0, facts.bytes, facts.length) : 0;
    hp_buffer_free(&facts);
    return identity;
}
