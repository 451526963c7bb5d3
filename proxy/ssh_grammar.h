/* How OpenSSH reads the values of its options. */
#pragma once

#include <stdbool.h>

/* Such as 90 or 1m30s. `none` gives -1, which leaves an option unset. */
bool hp_ssh_read_seconds(const char *text, int *seconds);
bool hp_ssh_read_count(const char *text, int *count);
