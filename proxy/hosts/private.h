/* What the readers of lists, files and allocations share. */
#pragma once

#include "proxy/hosts/hosts.h"

#define HP_DIGITS "0123456789"
#define HP_NO_SLOTS SIZE_MAX  /* None were written. */
enum { HP_MOST_DIGITS = 18 }; /* Of a number in a range, so that it fits in 64 bits. */

/* hosts.c */
void hp_hosts_take(struct hp_hosts *hosts, char *name, size_t slots); /* A name from malloc. */
/* The same, but a repeat of the last name only adds slots, as files have a line for every core. */
int hp_hosts_take_line(struct hp_hosts *hosts, char *name, size_t slots, struct hp_error *error);
void hp_hosts_copy(struct hp_hosts *hosts, const struct hp_hosts *from); /* Adds them. */
void hp_hosts_shorten(struct hp_hosts *hosts, size_t most);
/* Keeps those that `others` names, or those that it does not. HOST names USER@HOST too. */
void hp_hosts_keep(struct hp_hosts *hosts, const struct hp_hosts *others, bool named);
int hp_hosts_fail_too_many(struct hp_error *error);
/* Ends a reader. After a failure, it empties `hosts` and puts the place before the cause. */
HP_PRINTF(3) int hp_hosts_conclude(struct hp_hosts *hosts, struct hp_error *error, const char *place, ...);

/* name.c */
/* Turns [USER@]HOST[:SLOTS] into a name, in place. Sets *slots only if the word has them. */
int hp_name_parse(char *word, size_t *slots, struct hp_error *error);
int hp_slots_parse(const char *word, size_t *slots, struct hp_error *error);
const char *hp_name_host(const char *name, size_t *length); /* The part without user and port. */
bool hp_is_number(const char *word);
bool hp_is_ipv6(const char *host, size_t length);

/* pattern.c: text with ranges in brackets, such as r[1-2]n[01-16,20]. */
const char *hp_pattern_end(const char *pattern, const char *ends); /* The first of these outside brackets. */
/* Checks it, and counts its names without making them. Any count past HP_MOST_HOSTS may stand for more. */
int hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error);
void hp_pattern_expand(const char *pattern, struct hp_strings *words); /* Once it has been checked. */

/* list.c */
/* As hp_hosts_expand, for a list within something else: `slots` is the default, and no place is named. */
int hp_list_expand(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error);

/* line.c */
/* Leaves out comments, and spoils `line`. *in_comment carries an open C comment to the next line. */
void hp_line_split(char *line, bool *in_comment, struct hp_strings *words);

/* attributes.c */
struct hp_attributes {
    size_t slots, most_slots; /* Or HP_NO_SLOTS. */
    const char *user;         /* Within the words, or NULL. */
    uint16_t port;            /* Or 0. */
};
int hp_attributes_parse(struct hp_attributes *attributes, char *const *words, struct hp_error *error);
/* Puts the user and port into *name, which is from malloc, and settles *slots. */
int hp_attributes_apply(const struct hp_attributes *attributes, char **name, size_t *slots,
                        struct hp_error *error);

/* file.c */
/* As hp_hosts_read_file, for a scheduler's own file, which cannot refer to the job in turn. */
int hp_node_file_read(struct hp_hosts *hosts, const char *path, struct hp_error *error);
