/* How files are told apart: on one host, and between hosts that may or may not share them. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* statx, past the attribute cache of a network file system. An empty name is `directory` itself. */
int hp_look(int directory, const char *name, int flags, struct statx *file);

/* These two hold on one host only, since each numbers its own devices. */
uint64_t hp_device_of(const struct statx *file);
bool hp_is_same_file(const struct statx *a, const struct statx *b);

/* Equal on all hosts that see this very file, until it changes. It never comes back to an earlier value,
 * because no program can set a ctime. */
uint64_t hp_stamp_of(const struct statx *file);

uint64_t hp_hash_number(uint64_t hash, uint64_t number); /* The same in either byte order. */

/* One host's view of a file system. */
struct hp_file_system {
    uint64_t id;   /* Differs between kernels, even for what they share. */
    bool is_local; /* It is of a type that only one kernel can mount. */
};

struct hp_file_system hp_file_system_of(const char *path, const struct statx *directory);
