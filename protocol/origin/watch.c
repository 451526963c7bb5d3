/* Keeps the time for a run: names a host that has gone silent, and ends a run that has waited too long. */
#include <stdarg.h>
#include <stdio.h>

#include "protocol/origin/private.h"
#include "protocol/seat/seat.h"

#define SSH_FORM_SPEAKS_AFTER (30 * HP_SECOND) /* Its stderr is the command's. */
#define STALL_SHOWS_AGAIN_WITHIN                                               \
    (3 * HP_QUIET_AFTER) /* On a new link, if the one that showed it has gone. \
                          */
enum { SSH_ALIVE_COUNT_MAX = 3 };

void hp_watch_send_notice(const struct hp_run *run, Hp__Event *notice)
{
    const Hp__Request *request = hp_run_request(run);
    struct hp_seat *parent = hp_index_find(&run->call->origin->node->seat_index, request->parent_seat);
    struct hp_frame frame = hp_message_frame(run->index, HP_MESSAGE(NOTICE, notice, notice));
    struct hp_link *link = run->call->client;

    if (request->unheard && parent) {
        frame.id = request->parent_command;
        link = parent->uplink ? parent->uplink->link : NULL;
    }
    if (link)
        hp_link_send_if_room(link, &frame);
}

HP_PRINTF(2) static void notify(struct hp_run *run, const char *format, ...)
{
    char text[200];
    va_list arguments;
    Hp__Event notice = HP__EVENT__INIT;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notice.host = run->host;
    notice.text = text;
    hp_run_note(run, HP_TOPIC(TREE, 2), "%s", text);
    hp_watch_send_notice(run, &notice);
}

void hp_watch_suspect(struct hp_run *run)
{
    const struct hp_member *member = run->member;
    hp_time after = HP_MAX(hp_run_settings(run)->suspect_after,
                           hp_run_request(run)->ssh_form ? SSH_FORM_SPEAKS_AFTER : 0);
    enum hp_notice due = member->reachable ? HP_ANSWERS : member->stalled ? HP_STALLED : HP_SUSPECT;

    if (due == run->notice || !member->welcomed)
        return;
    /* One lost packet is no reason to take back that it is stalled. */
    hp_time not_before = run->notice == HP_STALLED ? member->cut_since + HP_QUIET_AFTER : 0;
    if (due != HP_ANSWERS &&
        !hp_timer_reached(&run->timer, HP_MAX(hp_reach_suspect_at(member, after), not_before)))
        return;
    run->notice = due;
    double silent = hp_seconds(hp_now(run->call->origin) - member->silent_since);
    if (due == HP_ANSWERS)
        notify(run, "answers again");
    else if (due == HP_STALLED && !member->own_fault)
        notify(run, "is suspect: silent for %.0f s, below a relay that is stalled; waiting", silent);
    else if (due == HP_STALLED)
        notify(run, "is stalled: silent for %.0f s, though its kernel answers; waiting", silent);
    else
        notify(run, "is suspect: silent for %.0f s; waiting", silent);
}

/* A glance waits for a login as any run does, but not for an agent. */
static void watch_glance(struct hp_run *run, hp_time patience, struct hp_error *error)
{
    const struct hp_member *member = run->member;
    hp_time suspect_after = hp_run_settings(run)->suspect_after;

    if (!member->reachable && hp_timer_reached(&run->timer, hp_reach_suspect_at(member, suspect_after)))
        hp_fail(error, HP__CODE__LOST, "%s, silent for %.0f s",
                member->stalled && member->own_fault ? "stalled" : "suspect",
                hp_seconds(hp_now(run->call->origin) - member->silent_since));
    else if (hp_timer_reached(&run->timer, HP_MAX(run->waiting_since, run->call->answered_at) + patience))
        hp_fail(error, HP__CODE__TIMEOUT, "nothing came for %g s", hp_seconds(patience));
}

/* The user's own, as a setting or in ssh's configuration; or 0. */
static hp_time chosen_connect_timeout(const struct hp_run *run)
{
    const Hp__Request *request = hp_run_request(run);

    if (hp_variable(request->settings, request->n_settings, "connect-timeout"))
        return hp_run_settings(run)->connect_timeout;
    return HP_MAX(hp_name_profile(run->name)->connect_timeout, 0);
}

hp_time hp_watch_connect_timeout(const struct hp_run *run)
{
    hp_time chosen = chosen_connect_timeout(run);

    return chosen > 0 ? chosen : hp_run_settings(run)->connect_timeout;
}

/* A stalled host is there, and ssh would wait for it unless told not to. */
static void watch_start_on_silent_host(struct hp_run *run, struct hp_error *error)
{
    const struct hp_member *member = run->member;
    hp_time limit = hp_watch_connect_timeout(run);
    hp_time due = HP_MAX(run->waiting_since + limit, hp_reach_suspect_at(member, limit));

    if (chosen_connect_timeout(run) == 0) {
        if (member->stalled)
            return;
        due = HP_MAX(due, member->cut_since + STALL_SHOWS_AGAIN_WITHIN);
    }
    if (hp_timer_reached(&run->timer, due))
        hp_fail(error, HP__CODE__CONNECT, "it has not answered for %g s", hp_seconds(limit));
}

/* ssh gives up one interval after its last unanswered message. Returns 0 where it would send none. */
static hp_time keepalive_limit(const struct hp_run *run)
{
    /* The first that gives a value wins, and our own setting comes before ssh's configuration. */
    const Hp__Keepalive *sources[] = { hp_run_request(run)->keepalive,
                                       hp_run_settings(run)->lost_after > 0
                                           ? NULL
                                           : hp_name_profile(run->name)->keepalive };
    hp_time interval = 0, count = SSH_ALIVE_COUNT_MAX;

    for (size_t i = HP_COUNT(sources); i-- > 0;) {
        if (sources[i] && sources[i]->interval >= 0)
            interval = sources[i]->interval;
        if (sources[i] && sources[i]->count_max >= 0)
            count = sources[i]->count_max;
    }
    return interval < HP_NEVER / 2 / (count + 1) ? interval * (count + 1) : 0;
}

static void watch_silence(struct hp_run *run, struct hp_error *error)
{
    const struct hp_settings *settings = hp_run_settings(run);
    const struct hp_member *member = run->member;
    hp_time limit = hp_settings_silence_limit(settings), keepalive = keepalive_limit(run);

    if (run->state < HP_RUN_STARTED)
        watch_start_on_silent_host(run, error);
    if (keepalive > 0 && hp_timer_reached(&run->timer, HP_MAX(hp_reach_suspect_at(member, keepalive),
                                                              run->began_at + keepalive)))
        hp_fail(error, HP__CODE__LOST, "silent for %g s, which is all that ServerAliveInterval allows",
                hp_seconds(keepalive));
    if (!member->stalled &&
        hp_timer_reached(&run->timer, member->cut_since + hp_member_lost_after(limit, settings)))
        hp_fail(error, HP__CODE__LOST, "cut off for more than %g s", hp_seconds(limit));
}

/* A command that has its signal may take as long as it likes. We give up only on one that has not got it. */
static void watch_end(struct hp_run *run, struct hp_error *error)
{
    hp_time acknowledge_by =
        run->ordered_at == HP_NEVER ? HP_NEVER : run->ordered_at + HP_ORDER_CONFIRMED_WITHIN;
    hp_time due = HP_MIN(acknowledge_by, run->stop_by);

    if (!hp_run_is_sent(run))
        hp_fail(error, HP__CODE__CANCELLED, "it had not begun");
    else if (due != HP_NEVER && hp_timer_reached(&run->timer, due))
        hp_fail(error, HP__CODE__CANCELLED, "its end was not confirmed");
}

void hp_watch_deadlines(struct hp_run *run)
{
    const struct hp_settings *settings = hp_run_settings(run);
    const struct hp_member *member = run->member;
    struct hp_error error = { 0 };

    if (hp_run_request(run)->patience > 0 && member && member->welcomed)
        watch_glance(run, hp_run_request(run)->patience, &error);
    if (settings->timeout > 0 && hp_timer_reached(&run->timer, run->began_at + settings->timeout)) {
        struct hp_error timeout = { 0 };
        hp_fail(&timeout, HP__CODE__TIMEOUT, "not done after %g s", hp_seconds(settings->timeout));
        hp_run_stop(run, &timeout);
    }
    if (run->interrupted)
        watch_end(run, &error);
    if (member && member->welcomed && !member->reachable)
        watch_silence(run, &error);
    if (member && run->state < HP_RUN_STARTED &&
        hp_timer_reached(&run->timer, run->waiting_since + settings->start_timeout))
        hp_fail(&error, HP__CODE__SPAWN, "%s for %g s",
                member->reachable ? "it has been starting" : "its agent has not answered",
                hp_seconds(settings->start_timeout));
    if (error.code != HP__CODE__NONE)
        hp_run_fail(run, &error);
}
