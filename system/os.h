/* Small services of the system that hproxy and the agent both use. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "protocol/base/buffer.h"
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/base/timer.h"

hp_time hp_clock(void);              /* Keeps running while the machine sleeps. */
hp_time hp_wall_time(hp_time clock); /* Since 1970. */
int hp_poll_timeout(hp_time deadline);

void hp_close(int *fd); /* Accepts -1, and leaves -1. */
void hp_close_from(int first);
void hp_fill_standard_fds(void); /* With /dev/null, where they are closed. */
/* A non-blocking descriptor of our own for a pipe or terminal, whose flags others share; or -1. */
int hp_open_again(int fd, int access_mode);

struct rlimit hp_raise_limit(unsigned resource); /* To the hard one. Returns what it was. */

enum { HP_DEFAULT_PIPE_SIZE = 64 << 10, HP_STREAMING_PIPE_SIZE = 256 << 10 };
void hp_widen_pipe(int fd); /* For fewer, larger transfers. Leaves anything else, or a wider one, alone. */

int hp_write_all(int fd, const void *bytes, size_t length); /* Waits, even on a non-blocking descriptor. */
ssize_t hp_read_some(int fd, struct hp_buffer *buffer, size_t most);
int hp_read_all(int fd, struct hp_buffer *buffer);
HP_PRINTF(2) int hp_read_file(struct hp_buffer *buffer, const char *path_format, ...);

void hp_make_parents(char *path, mode_t mode); /* A failure shows when the path is used. */

/* Folds a file's identity and times, or its absence, into a running hash. */
uint64_t hp_stamp_file(uint64_t stamp, const char *path);

/* The value after "FIELD:" in /proc/PID/status, or `fallback`. */
unsigned long long hp_process_status(pid_t pid, const char *field, int base, unsigned long long fallback);
bool hp_process_ignores(pid_t pid, int signal);
bool hp_process_is_named(pid_t pid, const char *name);
struct hp_strings hp_process_environment(pid_t pid); /* As it was started with; empty if unreadable. */

const char *hp_host_name(void);   /* HPROXY_NODE, under `bootstrap = local`. Looks nothing up. */
char *hp_program_path(pid_t pid); /* Of this process for 0. The caller frees. Empty if unknown. */
const char *hp_program_folder(void);
