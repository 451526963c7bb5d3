/* Keeps the time for a run: names a host that has gone silent, and ends a run that has waited too long. */
#include <stdarg.h>
#include <stdio.h>

#include "protocol/origin/private.h"
#include "protocol/seat/seat.h"

#define SSH_FORM_SPEAKS_AFTER (30 * HP_SECOND) /* Its stderr is the command's. */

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
        notify(run, "is suspect: silent for %.0f s; waiting up to %g s", silent,
               hp_seconds(hp_run_settings(run)->lost_after));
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
    if (run->stop_by != HP_NEVER && (!hp_run_is_sent(run) || hp_timer_reached(&run->timer, run->stop_by)))
        hp_fail(&error, HP__CODE__CANCELLED, "%s",
                hp_run_is_sent(run) ? "its end was not confirmed" : "it had not begun");
    else if (member && run->state < HP_RUN_STARTED &&
             hp_timer_reached(&run->timer, run->waiting_since + settings->start_timeout))
        hp_fail(&error, HP__CODE__SPAWN, "%s for %g s",
                member->reachable ? "it has been starting" : "its agent has not answered",
                hp_seconds(settings->start_timeout));
    else if (member && !member->reachable && !member->stalled && member->welcomed &&
             hp_timer_reached(&run->timer, member->cut_since + hp_member_patience(settings)))
        hp_fail(&error, HP__CODE__LOST, "cut off for more than %g s", hp_seconds(settings->lost_after));
    if (error.code != HP__CODE__NONE)
        hp_run_fail(run, &error);
}
