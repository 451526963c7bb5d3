/* Puts things into a folder, each whole or not at all. Other hosts may be doing the same to the same folder.
 * What fails returns -1 and sets errno. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct hp_folder {
    int fd;
    mode_t mode;   /* The source's. */
    bool unlocked; /* It is more writable than that, until it is closed. */
};

/* Makes the folder if need be. One that exists keeps its mode, unless that has to be lifted. */
int hp_folder_open(struct hp_folder *folder, struct hp_folder *parent, const char *name, mode_t mode);
int hp_folder_close(struct hp_folder *folder);
int hp_folder_put_link(struct hp_folder *folder, const char *name, const char *target);

/* A file being written. Where the file system allows, it has no name, so it cannot be left behind. */
struct hp_draft {
    struct hp_folder *folder;
    int fd;
    char name[32];
};

int hp_draft_open(struct hp_draft *draft, struct hp_folder *folder, mode_t mode);
int hp_draft_publish(struct hp_draft *draft, const char *name);
void hp_draft_close(struct hp_draft *draft); /* Removes what was not published. Keeps errno. */
