/* One host of a call. WAITING for a member -> SENT -> STARTED -> a result.
 *
 * A run goes back from SENT to WAITING only when the target itself refuses the latest start. So a command
 * runs at most once, and the state says which outcome a failure has. */
#include <stdlib.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

enum { MOST_NEW_AGENTS = 8 };

static hp_time now(const struct hp_run *run)
{
    return hp_now(run->call->origin);
}

bool hp_run_is_sent(const struct hp_run *run)
{
    return run->member && (run->state == HP_RUN_SENT || run->state == HP_RUN_STARTED);
}

static void attach(struct hp_run *run, struct hp_member *member)
{
    /* The runs of a call share an id, so that their frames merge; but two names may mean one member. */
    bool taken = hp_index_find(&member->run_index, run->call->id) || run->attempt > 0;

    run->id = taken ? ++member->origin->last_id : run->call->id;
    run->member = member;
    hp_index_add(&member->run_index, &run->id);
    hp_list_append(&member->runs, &run->in_member, run);
    /* A glance leaves the tree as it is, and like `down` it may have other options than the login had. */
    if (hp_run_request(run)->patience == 0 && hp_run_request(run)->kind != HP__REQUEST__KIND__DOWN)
        hp_member_use(member, run->call->caller);
    hp_run_enter(run, HP__PHASE__IN_LINK);
}

static void detach(struct hp_run *run)
{
    struct hp_member *member = run->member;

    if (!member)
        return;
    hp_index_remove(&member->run_index, &run->id);
    hp_list_remove(&run->in_member);
    member->used_at = now(run);
    hp_timer_soon(&member->timer);
    run->member = NULL;
}

void hp_run_free(struct hp_run *run)
{
    HP_EACH (struct hp_call, introduction, &run->introductions, in_parent)
        hp_call_free(introduction);
    if (hp_run_is_sent(run))
        hp_member_tell(run->member, run->id, HP_BARE(FORGET, forget));
    if (hp_run_is_sent(run) && !run->exited && hp_run_request(run)->patience == 0)
        run->member->abandoned_at = now(run);
    detach(run);
    hp_list_remove(&run->in_name);
    if (run->name)
        hp_timer_soon(&run->name->timer);
    hp_list_remove(&run->in_call);
    hp_list_remove(&run->in_queue);
    run->call->by_index[run->index] = NULL;
    hp_timer_soon(&run->call->timer);
    hp_timer_cancel(&run->timer);
    hp_buffer_free(&run->control.kept);
    hp_message_free(run->usage);
    free(run->host);
    free(run);
}

void hp_run_fail(struct hp_run *run, const struct hp_error *error)
{
    if (run->ended)
        return;
    hp_fail(&run->failure, error->code, "%s", error->why);
    run->ended = true;
    hp_timer_soon(&run->timer);
}

void hp_run_find_another_agent(struct hp_run *run, const struct hp_error *error)
{
    detach(run);
    if (!run->name || ++run->new_agents > MOST_NEW_AGENTS)
        hp_run_fail(run, error);
    else
        hp_run_note(run, HP_TOPIC(SSH, 1), "%s; trying a new login", error->why);
    hp_timer_soon(&run->timer);
}

void hp_run_lose_member(struct hp_run *run, const struct hp_error *error)
{
    bool was_dead = error->code == HP__CODE__DEAD;

    if (!run->ended && hp_run_request(run)->kind == HP__REQUEST__KIND__DOWN &&
        (was_dead || run->member->dismissed))
        run->ended = true;
    else if (!run->ended && run->state == HP_RUN_WAITING && was_dead)
        hp_run_find_another_agent(run, error);
    else
        hp_run_fail(run, error);
    detach(run);
    hp_timer_soon(&run->timer);
}

static bool can_go_by_ssh(const struct hp_run *run)
{
    const Hp__Request *request = hp_run_request(run);
    Hp__Code verdict = run->name->no_agent.code;

    /* Variables travel on stdin, where a forced command would take them for data. */
    if (request->n_overrides > 0 && (verdict == HP__CODE__FORCED || verdict == HP__CODE__SHELL))
        return false;
    return request->kind == HP__REQUEST__KIND__RUN && *request->ssh_path && !request->is_task &&
           !*request->index_variable && hp_settings_allow_ssh(hp_run_settings(run));
}

/* Only a call that waited for that login is told. For later ones, nothing more has run. */
static void tell_of_extra_run(struct hp_run *run)
{
    Hp__Event notice = HP__EVENT__INIT;

    notice.host = run->host;
    notice.text = hp_format("goes by plain ssh until the next `hproxy up`, since at hproxy's own login %s",
                            run->name->no_agent.why);
    hp_watch_send_notice(run, &notice);
    free(notice.text);
    run->name->no_agent.code = HP__CODE__FORCED;
}

static void no_agent(struct hp_run *run)
{
    const Hp__Request *request = hp_run_request(run);
    /* A client that has become ssh cannot say why it ends. */
    bool client_hands_over =
        request->ssh_form && !run->call->input_open && hp_run_settings(run)->timeout == 0;

    if (can_go_by_ssh(run) && run->named_at != 0 && run->name->no_agent.code == HP__CODE__SHELL)
        tell_of_extra_run(run);
    if (can_go_by_ssh(run) && !client_hands_over) {
        hp_run_note(run, HP_TOPIC(SSH, 1), "handing over to ssh: %s", run->name->no_agent.why);
        run->through_ssh = true;
        attach(run, &run->call->origin->root);
    } else {
        hp_run_fail(run, &run->name->no_agent);
    }
}

static void find_member(struct hp_run *run)
{
    hp_name_spare_wait(run);
    struct hp_name *name = run->name;
    if (hp_run_request(run)->fresh_login && name->login)
        return;
    if (run->named_at == 0 && !can_go_by_ssh(run)) /* It must not fail for a cause that may have gone. */
        name->no_agent = (struct hp_error){ 0 };
    if (name->no_agent.code != HP__CODE__NONE) {
        no_agent(run);
        return;
    }
    if (hp_name_needs_prompt(name, run->call->caller) && !run->call->input_open) {
        hp_run_fail(run, &name->denied);
        return;
    }
    struct hp_member *member = hp_name_resolve(run);
    if (member && (hp_name_profile(name)->extras & hp_run_request(run)->extras) && !run->call->input_open)
        hp_run_fail(run, &(struct hp_error){ HP__CODE__FORWARDING,
                                             "ssh's configuration asks for more than a command" });
    else if (member)
        attach(run, member);
    else if (hp_login_waits_for_a_person(name->login) && !*hp_run_request(run)->prompter)
        hp_run_fail(run, &(struct hp_error){ HP__CODE__DENIED,
                                             "ssh waits for an answer at another call's terminal" });
    else
        hp_run_enter(run, name->phase);
}

static void ask_to_retire(struct hp_run *run)
{
    struct hp_member *member = run->member;
    struct hp_node *node = member->origin->node;
    Hp__Retire retire = HP__RETIRE__INIT;

    retire.force = hp_run_request(run)->force;
    if (hp_is_root(member)) {
        hp_node_retire(node, retire.force);
        member->busy = !retire.force && hp_node_count_commands(node) > 0;
    } else if (member->reachable && run->start_due) {
        hp_member_tell(member, 0, HP_MESSAGE(RETIRE, retire, &retire));
        member->retire_asked = true;
        member->busy &= !retire.force;
        run->start_due = false;
    }
    run->ended = hp_is_root(member) || member->dismissed || (member->retired && !run->start_due);
}

static void use_member(struct hp_run *run)
{
    Hp__Request__Kind kind = hp_run_request(run)->kind;

    hp_member_sync(run->member);
    if (kind == HP__REQUEST__KIND__DOWN) {
        ask_to_retire(run);
    } else if (run->member->retired && hp_run_request(run)->patience == 0) {
        hp_member_drain(run->member); /* A login may have named it since it said so. */
        hp_run_find_another_agent(run,
                                  &(struct hp_error){ HP__CODE__SPAWN, "each agent there retires at once" });
    } else if (!run->member->own_session && !run->member->introduced && !hp_is_root(run->member)) {
        hp_member_drain(run->member);
        hp_run_find_another_agent(run, &(struct hp_error){ HP__CODE__LINK, "the session has ended" });
    } else if (run->member->reachable && kind == HP__REQUEST__KIND__RUN) {
        if (hp_run_settings(run)->verbose && hp_way_why_no_rdma(run->member))
            hp_run_note(run, HP_TOPIC(LINKS, 1), "not using RDMA: %s", hp_way_why_no_rdma(run->member));
        run->state = HP_RUN_SENT;
        if (hp_run_request(run)->patience == 0)
            run->member->last_job = hp_call_job(run->call);
        hp_run_enter(run, HP__PHASE__IN_SPAWN);
        run->start_due = true;
        run->waiting_since = now(run);
    } else if (run->member->reachable && run->call->parent) {
        hp_introduction_answer(run);
        run->state = HP_RUN_HELD;
        run->ended = run->failure.code != HP__CODE__NONE || hp_introduction_is_repeat(run);
    } else {
        run->ended = run->member->reachable;
    }
}

bool hp_run_takes_input(const struct hp_run *run)
{
    return hp_run_is_sent(run) && run->member->reachable && !run->start_due && !run->input_closed;
}

bool hp_run_send_input(struct hp_run *run)
{
    struct hp_frame frame = { .id = run->id, .stream = HP_STDIN };

    if (!hp_run_takes_input(run))
        return false;
    bool has_more = hp_is_copy(run->call) ? hp_feed_next(run, &frame)
                                          : hp_source_next(&run->call->input, &run->input_cursor, &frame);
    if (has_more)
        hp_member_send(run->member, &frame);
    return has_more;
}

static void send_what_is_due(struct hp_run *run)
{
    struct hp_frame frame = { .id = run->id, .stream = HP_CONTROL };

    hp_member_sync(run->member);
    if (run->start_due) {
        hp_start_send(run);
        hp_call_open_input(run->call);
    }
    run->start_due = false;
    while (hp_source_next(&run->control, &run->control_cursor, &frame))
        hp_member_send(run->member, &frame);
    while (hp_run_send_input(run))
        continue;
}

void hp_run_repeat(struct hp_run *run)
{
    run->start_due = run->state != HP_RUN_STARTED;
    hp_cursor_rewind(&run->input_cursor, &run->call->input, 0);
    hp_cursor_rewind(&run->control_cursor, &run->control, 0);
    hp_timer_soon(&run->timer);
}

void hp_run_control(struct hp_run *run, uint8_t order)
{
    if (run->in_queue.list && order < HP_CONTROL_STOP && !hp_control_ends_command(order))
        return; /* A signal is for the commands that are running. */
    hp_buffer_add(&run->control.kept, &order, 1);
    if (order < HP_CONTROL_STOP)
        hp_run_note(run, HP_TOPIC(COMMAND, 1), "passing on signal %u", order);
    if (hp_control_ends_command(order)) {
        run->interrupted = true;
        run->ordered_at = HP_MIN(run->ordered_at, now(run));
    }
    if (order == HP_CONTROL_STOP)
        run->stop_by = HP_MIN(run->stop_by, now(run) + hp_settings_time_to_stop(hp_run_settings(run)));
    hp_timer_soon(&run->timer);
}

void hp_run_stop(struct hp_run *run, const struct hp_error *why)
{
    if (run->ended || run->failure.code != HP__CODE__NONE)
        return;
    run->failure = *why;
    hp_run_control(run, HP_CONTROL_STOP);
}

static void advance(void *item)
{
    struct hp_run *run = item;

    if (run->in_queue.list && !run->interrupted && !run->ended)
        return;
    if (!run->ended)
        hp_watch_deadlines(run);
    if (!run->ended && !run->member) {
        find_member(run);
        run->waiting_since = now(run);
    }
    if (!run->ended && run->member && run->state == HP_RUN_WAITING)
        use_member(run);
    if (!run->ended && hp_run_is_sent(run) && run->member->reachable)
        send_what_is_due(run);
    if (!run->ended && run->member) {
        hp_watch_suspect(run);
        hp_isolation_watch(run);
        hp_watch_deadlines(run);
    }
    if (run->ended)
        hp_run_finish(run);
}

void hp_run_new(struct hp_call *call, size_t index, const char *host, struct hp_member *member)
{
    struct hp_run *run = hp_alloc(sizeof *run);

    run->call = call;
    run->index = index;
    run->host = hp_strdup(host);
    run->timer = hp_origin_timer(call->origin, advance, run);
    run->began_at = run->waiting_since = now(run);
    run->phase_since = call->origin->node->clock;
    run->ordered_at = run->stop_by = HP_NEVER;
    run->start_due = true;
    call->by_index[index] = run;
    hp_list_append(&call->runs, &run->in_call, run);
    if (call->caller->request->at_once > 0)
        hp_list_append(&call->queue, &run->in_queue, run);
    if (member)
        attach(run, member);
    if (hp_run_request(run)->kind == HP__REQUEST__KIND__DOWN) {
        run->ended = !member; /* Our tree has no agent there. */
    } else if (!member ||
               hp_run_request(run)->patience > 0) { /* A glance's member may ask for a new login. */
        run->name = hp_name_find(call->origin, host, call->caller);
        hp_list_append(&run->name->runs, &run->in_name, run);
    }
    hp_timer_soon(&run->timer);
}
