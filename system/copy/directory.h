/* A directory that a copy writes to. Other hosts may be writing the same copy to it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct hp_directory {
    int fd;          /* O_PATH */
    bool may_unlock; /* It is the copy of a read-only directory. */
    bool is_unlocked;
    mode_t locked_mode; /* What it goes back to. */
    int tries;          /* Of the current call. */
};

/* Whether a call that gave `result` is worth another try, because the directory has been made writable for
 * it. A host that shares the directory locks it again when it is done, which can be at any moment. */
bool hp_directory_unlock_for(struct hp_directory *directory, int result);

/* Repeats a call that uses the directory, for as long as that is worth it. */
#define HP_WHILE_LOCKED(directory, call)             \
    while (hp_directory_unlock_for(directory, call)) \
    continue

int hp_directory_set_mode(const struct hp_directory *directory, mode_t mode);
int hp_directory_set_times(const struct hp_directory *directory, const struct timespec times[2]);
