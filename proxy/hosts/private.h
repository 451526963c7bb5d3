/* What the readers of lists, files and allocations share. */
#pragma once

#include "proxy/hosts/hosts.h"

#define HP_DIGITS "0123456789"
enum { HP_MOST_DIGITS = 18 };   /* Of a number in a range, so that it fits in 64 bits. */
enum { HP_MOST_PASSES = 1000 }; /* Over all the hosts so far, as each operator and +e makes one. */

/* hosts.c */
/* As hp_hosts_take, but a repeat of the last name only adds slots, as files have a line for every core. */
int hp_hosts_take_line(struct hp_hosts *hosts, char *name, size_t slots, struct hp_error *error);
int hp_hosts_fail_too_many(struct hp_error *error);
/* Ends a reader. After a failure, it empties `hosts` and puts the place before the cause. */
HP_PRINTF(3) int hp_hosts_conclude(struct hp_hosts *hosts, struct hp_error *error, const char *place, ...);

/* name.c. A word or name that it may replace is from malloc. */
/* Turns a word such as USER@HOST:SLOTS into a name. Sets *slots only if the word has them. */
int hp_name_parse(char **word, size_t *slots, struct hp_error *error);
int hp_name_add_user(char **name, const char *user, struct hp_error *error);
int hp_name_add_port(char **name, const char *port, struct hp_error *error);
bool hp_looks_like_port(size_t number); /* More than like a number of slots. */
int hp_fail_port_or_slots(const char *name, size_t length, const char *number, struct hp_error *error);
int hp_slots_parse(const char *word, size_t *slots, struct hp_error *error);
const char *hp_name_host(const char *name, size_t *length); /* The part without user and port. */
bool hp_is_ipv6(const char *host, size_t length);

/* pattern.c: text with ranges in brackets, such as r[1-2]n[01-16,20]. */
const char *hp_pattern_end(const char *pattern, const char *ends); /* The first of these outside brackets. */
/* Checks it, and counts its names without making them. Any count past HP_MOST_HOSTS may stand for more. */
int hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error);
void hp_pattern_expand(const char *pattern, struct hp_strings *words); /* Once it has been checked. */

/* list.c */
/* As hp_hosts_expand, with `slots` for a bare name. */
int hp_list_read(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error);
/* The same for a list within something else, so no place is named. */
int hp_list_expand(struct hp_hosts *hosts, const char *list, size_t slots, struct hp_error *error);

/* roster.c: finds a host by any of its names. */
struct hp_roster;
struct hp_roster *hp_roster_new(const struct hp_strings *names); /* Borrows them. */
/* A name may differ in case or user, or have its domain on one side only, if just one host fits. */
int hp_roster_find(const struct hp_roster *roster, const char *name, size_t *place, struct hp_error *error);
void hp_roster_free(struct hp_roster *roster); /* Accepts NULL. */

/* file/file.c */
/* As hp_hosts_read_file, with `bound` as for hp_hosts_read_as_written. */
int hp_host_file_read(struct hp_hosts *hosts, const char *path, struct hp_rankfile *bound,
                      struct hp_error *error);
/* As hp_hosts_read_file, for a scheduler's own file, which cannot refer to the job in turn. */
int hp_node_file_read(struct hp_hosts *hosts, const char *path, struct hp_error *error);
