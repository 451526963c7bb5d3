#include "proxy/view/watch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/view/feed.h"
#include "proxy/view/rates.h"
#include "proxy/view/scope.h"
#include "system/os.h"

#define FIRST_RATES_AFTER (500 * HP_MILLISECOND)
#define LOG_IN_AGAIN_AFTER (60 * HP_SECOND) /* Sites lock out those who fail often. */

struct watch {
    const struct hp_command_line *line;
    struct hp_readings last;  /* Sorted, as is the next. */
    struct hp_readings tried; /* What came of the logins since `retry_at` was set. */
    hp_time retry_at;
    struct hp_talk logins; /* To the process that is making some, or -1. */
    struct hp_readings arriving;
};

static void begin_logins(struct watch *watch, const struct hp_origins *origins,
                         const struct hp_strings *hosts)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();

    if (pid < 0)
        hp_fatal("cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        struct hp_readings readings = { 0 };
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        hp_readings_take(&readings, watch->line, origins, hosts, HP_COMMANDS_ONLY);
        _exit(hp_feed_send(ends[1], &readings) < 0);
    }
    close(ends[1]);
    watch->logins.fd = ends[0];
}

static void end_logins(struct watch *watch)
{
    hp_talk_close(&watch->logins);
    wait(NULL);
    for (size_t i = 0; i < watch->arriving.count; i++)
        hp_readings_add(&watch->tried, watch->arriving.at[i]);
    watch->arriving.count = 0;
    hp_readings_sort(&watch->tried);
}

/* Ends early when logins are done. */
static void rest_until(struct watch *watch, hp_time deadline)
{
    while (poll(&(struct pollfd){ .fd = watch->logins.fd, .events = POLLIN }, 1, hp_poll_timeout(deadline)) !=
           0) {
        int got = hp_feed_receive(&watch->logins, &watch->arriving);
        if (got < 0)
            exit(HP_EXIT_FAILURE); /* It has said why. */
        if (got > 0) {
            end_logins(watch);
            return;
        }
    }
}

/* A round is put together from the hosts that can answer at once, and those that need a login first. */
struct round {
    struct hp_readings readings;
    struct hp_view_scope tree;
    struct hp_strings ready, untried;
};

static void plan_host(const struct watch *watch, struct round *round, const char *host)
{
    const Hp__Reading *last = hp_readings_find(&watch->last, host),
                      *tried = hp_readings_find(&watch->tried, host);

    /* The tree may know a host by another name, so one that has answered counts as well. */
    if (hp_names_include(&round->tree.hosts, host) || (last && last->sample) || (tried && tried->sample)) {
        hp_strings_add(&round->ready, host);
        return;
    }
    hp_readings_add(&round->readings, hp_reading_of_trouble(host, tried ? tried->trouble : "logging in"));
    if (!tried)
        hp_strings_add(&round->untried, host);
}

static void plan_tree(const struct watch *watch, struct round *round)
{
    struct hp_strings onward = hp_view_scope_onward(&round->tree, &watch->last);

    hp_strings_add_all(&round->ready, round->tree.hosts.at, round->tree.hosts.count);
    for (size_t i = 0; i < onward.count; i++)
        plan_host(watch, round, onward.at[i]);
    /* A host that has died is no longer in the tree, but must not just vanish. */
    for (size_t i = 0; round->tree.hosts.count > 0 && i < watch->last.count; i++) {
        const char *host = watch->last.at[i]->host;
        if (!hp_names_include(&round->tree.hosts, host) && !hp_names_include(&onward, host))
            hp_readings_add(&round->readings, hp_reading_of_trouble(host, "it has left the tree"));
    }
    hp_strings_free(&onward);
}

static void take_round(struct watch *watch)
{
    const struct hp_strings *named = &watch->line->hosts;
    struct round round = { .tree = hp_view_scope_of_trees(watch->line) };

    if (watch->logins.fd < 0 && hp_clock() >= watch->retry_at) {
        hp_readings_free(&watch->tried);
        watch->retry_at = hp_clock() + LOG_IN_AGAIN_AFTER;
    }
    for (size_t i = 0; i < named->count; i++)
        plan_host(watch, &round, named->at[i]);
    if (named->count == 0)
        plan_tree(watch, &round);
    if (round.untried.count > 0 && watch->logins.fd < 0)
        begin_logins(watch, &round.tree.origins, &round.untried);
    hp_readings_take(&round.readings, watch->line, &round.tree.origins, &round.ready, HP_WITH_NODES);
    hp_readings_sort(&round.readings);
    hp_rates_derive(&round.readings, &watch->last);
    hp_readings_free(&watch->last);
    watch->last = round.readings;
    hp_strings_free(&round.untried);
    hp_strings_free(&round.ready);
    hp_view_scope_free(&round.tree);
}

void hp_watch(const struct hp_command_line *line, hp_time interval, bool (*show)(const struct hp_readings *))
{
    struct watch watch = { .line = line, .logins.fd = -1 };

    for (hp_time rest = HP_MIN(interval, FIRST_RATES_AFTER);; rest = interval) {
        hp_time next = hp_clock() + rest;
        take_round(&watch);
        if (!show(&watch.last))
            break;
        rest_until(&watch, HP_MAX(next, hp_clock() + rest / 2));
    }
    hp_talk_close(&watch.logins);
    hp_readings_free(&watch.arriving);
    hp_readings_free(&watch.tried);
    hp_readings_free(&watch.last);
}
