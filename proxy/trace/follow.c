/* A call talks to one agent, so each origin is followed by a process of its own. */
#include "proxy/trace/follow.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/json.h"
#include "proxy/outlet.h"
#include "proxy/trace/document.h"
#include "proxy/view/glance.h"
#include "proxy/words.h"
#include "system/os.h"

enum { LOOK_EVERY_MS = 500 };

struct follower {
    const struct hp_command_line *line;
    const struct hp_known_origin *origin;
};

static char *line_of(const struct follower *follower, const Hp__Event *event)
{
    const char *origin = follower->origin->name;
    json_t *item = hp_document_event(event);

    if (origin)
        json_object_set_new(item, "origin", hp_json_text(origin));
    char *text =
        follower->line->json
            ? json_dumps(item, 0)
            : hp_make_printable(hp_format("%s %s%s: %s%s%s", hp_timestamp(hp_wall_time(event->time)).text,
                                          event->remote ? "on " : "", event->host, hp_text_at(item, "text"),
                                          origin ? " @" : "", origin ? origin : ""));
    json_decref(item);
    return text;
}

static void print_event(void *context, const Hp__Event *event)
{
    char *text = line_of(context, event), *whole = hp_format("%s\n", text);

    /* A line at a time, so that those of several origins do not mix. */
    hp_outlet_queue(HP_STDOUT, whole, strlen(whole));
    hp_outlets_flush();
    free(whole);
    free(text);
}

static void leave_without_reader(void *context, struct hp_call *call, struct hp_wait *wait)
{
    (void)context;
    (void)wait;
    if (hp_outlet_error(HP_STDOUT))
        hp_call_leave(call);
}

static pid_t start_follower(const struct hp_command_line *line, const struct hp_known_origin *origin)
{
    struct follower follower = { line, origin };
    pid_t parent = getpid(), pid = fork();

    if (pid < 0)
        hp_fatal("cannot start a process: %s", strerror(errno));
    if (pid > 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent)
        hp_origin_ask(
            line, origin,
            (struct hp_listener){ .context = &follower, .event = print_event, .tend = leave_without_reader });
    _exit(0);
}

/* Asks the origins only when a socket is new, which keeps the usual look cheap. */
static void follow_newcomers(const struct hp_command_line *line, struct hp_strings *known)
{
    struct hp_agent_sockets sockets = hp_origins_list_sockets(line);
    struct hp_strings fresh = { 0 }, present = { 0 };

    for (size_t i = 0; i < sockets.count; i++) {
        hp_strings_add(&present, sockets.at[i].name);
        if (!hp_strings_contain(known, sockets.at[i].name))
            hp_strings_add(&fresh, sockets.at[i].name);
    }
    struct hp_origins origins = fresh.count > 0 ? hp_glance_find_origins(line) : (struct hp_origins){ 0 };
    for (size_t i = 0; i < origins.count; i++)
        if (origins.at[i].socket && hp_strings_contain(&fresh, origins.at[i].socket))
            start_follower(line, &origins.at[i]);
    hp_strings_free(known);
    *known = present;
    hp_origins_free(&origins);
    hp_strings_free(&fresh);
    free(sockets.at);
}

/* Reaps the other followers on the way. */
static bool has_ended(pid_t follower, int *wait_status)
{
    pid_t ended;

    while ((ended = waitpid(-1, wait_status, WNOHANG)) > 0 && ended != follower)
        continue;
    return ended == follower;
}

int hp_follow(struct hp_command_line *line)
{
    struct hp_strings known = { 0 };
    int wait_status;

    line->action = HP_FOLLOW;
    hp_config_be_verbose(&line->config, "--follow");
    signal(SIGCHLD, SIG_DFL);
    pid_t own = start_follower(line, &(struct hp_known_origin){ 0 });
    while (!has_ended(own, &wait_status)) {
        follow_newcomers(line, &known);
        poll(NULL, 0, LOOK_EVERY_MS);
    }
    hp_strings_free(&known);
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : HP_EXIT_SIGNAL + WTERMSIG(wait_status);
}
