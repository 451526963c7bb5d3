/* A file or link that is being made, and then takes its name in one step. So no file that exists is ever
 * written to, and a name holds either the old content or all of the new. Where the file system allows, the
 * draft of a file has no name, and cannot be left behind. What fails returns -1 and sets errno. */
#pragma once

#include "system/copy/directory.h"
#include "system/copy/identity.h"

struct hp_draft {
    struct hp_directory *directory;
    int fd;     /* Of a file; else -1. */
    char *name; /* Its temporary one, or NULL. */
    uint64_t size;
};

/* The caller closes the draft, also after a failure. */
int hp_draft_open_file(struct hp_draft *draft, struct hp_directory *directory, mode_t mode);
int hp_draft_open_link(struct hp_draft *draft, struct hp_directory *directory, const char *target);

/* With `zeros_are_holes`, whole blocks of zeros take no space. */
int hp_draft_add_content(struct hp_draft *draft, const uint8_t *bytes, size_t length, bool zeros_are_holes);
int hp_draft_add_hole(struct hp_draft *draft, uint64_t size);

/* Gives the file what `old`, which is called `name`, would keep if it were written in place: mode, group,
 * owner where that is allowed, access control list and user's attributes. */
int hp_draft_inherit(struct hp_draft *draft, const char *name, const struct statx *old);
bool hp_draft_has_content_of(const struct hp_draft *draft, const char *name);
int hp_draft_set_attributes(const struct hp_draft *draft, mode_t mode, const struct timespec times[2]);

int hp_draft_publish(struct hp_draft *draft, const char *name);
void hp_draft_close(struct hp_draft *draft); /* Removes what was not published. */
