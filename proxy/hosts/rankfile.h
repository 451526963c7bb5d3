/* The lines of an Open MPI rankfile: each rank's host, and its slot list as text. */
#pragma once

#include "proxy/hosts/hosts.h"

/* Starts zeroed. */
struct hp_rankfile {
    struct hp_hosts hosts; /* Each once, with its slots in the job; or HP_NO_SLOTS. */
    struct hp_rankfile_rank {
        char *slots;
        uint32_t line;
        uint32_t host;
    } * ranks;
    size_t count;
};

/* Reads the first `wanted` ranks, or all for 0. `job` has each host once, and +nINDEX counts in it. Unless it
 * is empty, the file must keep to it. Free the result even after a failure. */
int hp_rankfile_read(struct hp_rankfile *file, const char *path, size_t wanted, const struct hp_hosts *job,
                     struct hp_error *error);
void hp_rankfile_free(struct hp_rankfile *file);
