#include "system/copy/identity.h"

#include <endian.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "system/os.h"

int hp_look(int directory, const char *name, int flags, struct statx *file)
{
    return statx(directory, name, flags | AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, file);
}

uint64_t hp_device_of(const struct statx *file)
{
    return makedev(file->stx_dev_major, file->stx_dev_minor);
}

bool hp_is_same_file(const struct statx *a, const struct statx *b)
{
    return hp_device_of(a) == hp_device_of(b) && a->stx_ino == b->stx_ino;
}

uint64_t hp_hash_number(uint64_t hash, uint64_t number)
{
    return hp_hash(hash, &(uint64_t){ htobe64(number) }, sizeof number);
}

static uint64_t hash_time(uint64_t hash, struct statx_timestamp time)
{
    return hp_hash_number(hp_hash_number(hash, (uint64_t)time.tv_sec), time.tv_nsec);
}

uint64_t hp_stamp_of(const struct statx *file)
{
    uint64_t hash = hp_hash_number(0, file->stx_ino);

    if (S_ISREG(file->stx_mode))
        hash = hp_hash_number(hash, file->stx_size);
    return hash_time(hash_time(hash, file->stx_mtime), file->stx_ctime);
}

/* Returns 0 if the kernel does not say. */
static uint64_t kernel_id(void)
{
    static uint64_t id;
    struct hp_buffer text = { 0 };

    if (id == 0 && hp_read_file(&text, "/proc/sys/kernel/random/boot_id") == 0 && text.length > 0)
        id = hp_hash(0, text.bytes, text.length);
    hp_buffer_free(&text);
    return id;
}

/* A type that is missing here costs at most a second attempt: see guard.h. */
static bool is_local(const char *path)
{
    enum { ZFS_SUPER_MAGIC = 0x2fc12fc1 };
    static const uint32_t types[] = { EXT4_SUPER_MAGIC,     XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                      ZFS_SUPER_MAGIC,      TMPFS_MAGIC,     RAMFS_MAGIC,
                                      OVERLAYFS_SUPER_MAGIC };
    struct statfs file_system;

    if (statfs(path, &file_system) < 0)
        return false;
    for (size_t i = 0; i < HP_COUNT(types); i++)
        if ((uint32_t)file_system.f_type == types[i])
            return true;
    return false;
}

struct hp_file_system hp_file_system_of(const char *path, const struct statx *directory)
{
    uint64_t viewer = kernel_id() != 0 ? kernel_id() : hp_hash(0, hp_host_name(), strlen(hp_host_name()));

    return (struct hp_file_system){ .id = hp_hash_number(viewer, hp_device_of(directory)),
                                    .is_local = kernel_id() != 0 && is_local(path) };
}
