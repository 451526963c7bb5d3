/* What the readers of lists, files and allocations share. */
#pragma once

#include "proxy/hosts/hosts.h"

#define HP_DIGITS "0123456789"
enum { HP_MOST_DIGITS = 18 }; /* Of a number in a range, so that it fits in 64 bits. */

/* hosts.c */
void hp_hosts_take(struct hp_hosts *hosts, char *name, size_t slots); /* A name from malloc. */
/* The same, but a repeat of the last name only adds slots, as files have a line for every core. */
int hp_hosts_take_line(struct hp_hosts *hosts, char *name, size_t slots, struct hp_error *error);
void hp_hosts_move(struct hp_hosts *hosts, struct hp_hosts *from);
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

/* pattern.c: text with ranges in brackets, such as r[1-2]n[01-16,20]. */
/* Checks it, and counts its names without making them. Any count past HP_MOST_HOSTS may stand for more. */
int hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error);
void hp_pattern_expand(const char *pattern, struct hp_strings *words); /* Once it has been checked. */

/* list.c */
/* As hp_hosts_expand, for a list within something else: `slots` is the default, and no place is named. */
int hp_list_expand(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error);
