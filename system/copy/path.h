/* The paths of a copy. Each function returns a string that the caller frees. */
#pragma once

#include "protocol/base/memory.h"

HP_NEVER_NULL char *hp_path_parent(const char *path); /* As dirname(1). */
HP_NEVER_NULL char *hp_path_name(const char *path);   /* As basename(1). */
HP_NEVER_NULL char *hp_path_join(const char *directory, const char *name);

/* What reaches the file that `fd` has open, also with O_PATH; or, unless it is empty, `name` in there. */
HP_NEVER_NULL char *hp_path_of_fd(int fd, const char *name);

HP_NEVER_NULL char *hp_path_temporary_name(void); /* .hproxy- and 64 random bits. */
