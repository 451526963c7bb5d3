/* The lines of an Open MPI rankfile: each rank's host, and its slot list as text. */
#pragma once

#include "proxy/hosts/hosts.h"

/* How the comments begin with which hproxy says what the numbers in its own rankfiles are. */
#define HP_RANKFILE_OF_OS_CPUS "# These are OS CPUs"
#define HP_RANKFILE_OF_THREADS "# These are threads"

/* Starts zeroed. */
struct hp_rankfile {
    struct hp_hosts hosts; /* Each once, with its slots in the job; or HP_NO_SLOTS. */
    struct hp_rankfile_rank {
        char *slots;
        uint32_t line;
        uint32_t host;
    } * ranks;
    size_t count;
    bool of_os_cpus, of_threads; /* If the file itself says so. */
};

/* Reads the first `wanted` ranks, or all for 0. `job` has each host once, and +nINDEX counts in it. Unless it
 * is empty, the file must keep to it. Free the result even after a failure. */
int hp_rankfile_read(struct hp_rankfile *file, const char *path, size_t wanted, const struct hp_hosts *job,
                     struct hp_error *error);
/* Makes one from a host file: add each rank in turn with its OS CPUs, then keep the first `wanted`. */
int hp_rankfile_add(struct hp_rankfile *file, const char *host, const char *cpus, size_t line,
                    struct hp_error *error);
void hp_rankfile_finish(struct hp_rankfile *file, size_t wanted);
void hp_rankfile_free(struct hp_rankfile *file);
