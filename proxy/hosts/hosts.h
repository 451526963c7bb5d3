/* HOSTS, as users have them: a list, a host file, or a scheduler's allocation. docs/hosts.md has the syntax.
 * Each reader fills an empty hp_hosts. It never gives a part: if it fails, it leaves that empty. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/error.h"

enum { HP_MOST_HOSTS = 1000000, HP_MOST_SLOTS = 1000000 };
#define HP_NO_SLOTS SIZE_MAX /* None were written. */

/* Starts zeroed. In the order written, so a host may come more than once until hp_hosts_merge.
 * A name is what ssh would be given: HOST, USER@HOST, or ssh://[USER@]HOST:PORT. */
struct hp_hosts {
    struct hp_strings names;
    size_t *slots; /* One for each name. */
};

/* A list, @FILE or @job. Naming no host is a failure. */
int hp_hosts_read(struct hp_hosts *hosts, const char *text, struct hp_error *error);
/* The same, but a list's bare names have HP_NO_SLOTS in place of 1. They cannot be merged so. Unless `bound`
 * is NULL, it takes the ranks that a file binds to CPUs, and a binding that it cannot hold is a failure. */
struct hp_rankfile;
int hp_hosts_read_as_written(struct hp_hosts *hosts, const char *text, struct hp_rankfile *bound,
                             struct hp_error *error);

int hp_hosts_expand(struct hp_hosts *hosts, const char *list, struct hp_error *error);
int hp_hosts_read_file(struct hp_hosts *hosts, const char *path, struct hp_error *error);
/* The allocation that the environment describes. Outside a job it fails. */
int hp_hosts_read_job(struct hp_hosts *hosts, struct hp_error *error);
bool hp_hosts_have_job(void);

void hp_hosts_take(struct hp_hosts *hosts, char *name, size_t slots);    /* A name from malloc. */
void hp_hosts_copy(struct hp_hosts *hosts, const struct hp_hosts *from); /* Adds them. */
/* Keeps each host's first place, with the sum of its slots. */
void hp_hosts_merge(struct hp_hosts *hosts);
/* The same. Returns where each of the names has gone, which the caller frees. */
uint32_t *hp_hosts_merge_and_track(struct hp_hosts *hosts);
/* Keeps those that `others` names, or those that it does not. HOST names USER@HOST too. */
void hp_hosts_keep(struct hp_hosts *hosts, const struct hp_hosts *others, bool named);
void hp_hosts_shorten(struct hp_hosts *hosts, size_t most);
void hp_hosts_free(struct hp_hosts *hosts); /* Leaves it empty and usable. */

/* Removes those that `others` names. It fails if one would stay only because one side has left out its
 * domain. */
int hp_hosts_remove(struct hp_hosts *hosts, const struct hp_hosts *others, struct hp_error *error);

/* A short list that expands to the same names in the same order, in linear time. The caller frees. */
char *hp_hosts_fold(char *const *names, size_t count);
/* The same, in the syntax that pdsh, ClusterShell and Slurm share. It folds only numbers that end a name. */
char *hp_hosts_fold_portably(char *const *names, size_t count);
