/* What the parts of the host file reader share. A part that fails sets reader->error, and file.c adds the
 * place. */
#pragma once

#include "proxy/hosts/line.h"
#include "proxy/hosts/private.h"
#include "proxy/hosts/rankfile.h"

/* What the earlier lines of a Charm++ node list have set. */
struct hp_charm {
    struct hp_charm_options {
        size_t cpus;
        char *login; /* Or NULL. */
    } of_file, of_group;
    bool in_other_group; /* Than main. */
};

struct hp_file_reader {
    struct hp_hosts *hosts, excluded;
    struct hp_rankfile *bound; /* Takes the ranks that the file binds. NULL if only hosts are wanted. */
    size_t line;               /* In the outermost file. */
    bool has_unbound_line;
    bool may_refer_to_job;
    struct hp_hosts job; /* Read when it is first referred to. */
    size_t passes;
    struct hp_charm charm;
    struct hp_error *error;
};

/* What a line says besides its hosts. The strings lie within its words. */
struct hp_attributes {
    size_t slots, most_slots; /* Or HP_NO_SLOTS. */
    const char *user, *port;  /* Or NULL. */
    const char *binding;      /* What follows Hydra's binding=, or NULL. */
    const char *cpus;         /* The OS CPUs of the line's one rank, as in 0,4; or NULL. */
};
#define HP_NO_ATTRIBUTES ((struct hp_attributes){ .slots = HP_NO_SLOTS, .most_slots = HP_NO_SLOTS })

/* attributes.c */
int hp_attributes_parse(struct hp_attributes *attributes, char *const *words, struct hp_error *error);
/* Puts the user and port into *name, which is from malloc, and settles *slots. */
int hp_attributes_apply(const struct hp_attributes *attributes, char **name, size_t *slots,
                        struct hp_error *error);

/* entry.c: adds or excludes the hosts of one word. */
void hp_entry_take(struct hp_file_reader *reader, const char *word, const struct hp_attributes *attributes);

/* binding.c: adds the ranks of a word's hosts to reader->bound, if the line binds them. */
void hp_binding_take(struct hp_file_reader *reader, const struct hp_hosts *hosts,
                     const struct hp_attributes *attributes);

/* common.c: a line in any of the dialects that can share a file. */
void hp_common_take_line(struct hp_file_reader *reader, char *const *words);

/* wien2k.c: takes a line of .machines, if it is one. */
bool hp_wien2k_take_line(struct hp_file_reader *reader, char *const *words);

/* lsf.c and charm.c: a line of these means something else in other files, so the whole file must be theirs.
 * Each test reads lines, and then rewinds them. */
bool hp_is_lsf_affinity_file(struct hp_lines *lines, const char *path);
void hp_lsf_take_line(struct hp_file_reader *reader, char *const *words);
bool hp_is_charm_node_list(struct hp_lines *lines);
struct hp_charm hp_charm_start(void);
void hp_charm_take_line(struct hp_file_reader *reader, char *const *words);
void hp_charm_free(struct hp_charm *charm);
