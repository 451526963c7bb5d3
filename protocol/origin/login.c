/* Getting a ticket for a host: who logs in, and what is tried next when that fails. */
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"
#include "protocol/seat/seat.h"
#include "protocol/ssh_symptoms.h"

#define FIRST_BACK_OFF (20 * HP_MILLISECOND)
#define BRIEF_CONNECT \
    (1 * HP_SECOND) /* A firewall may drop our packets, where the parent's origin can help. */
enum { MOST_LOGINS_AT_ONCE = 256, MOST_LOST_ORDERS = 2 };

enum way { BY_ANYONE, HERE, HERE_BRIEFLY, BY_INTRODUCTION };

struct hp_login {
    uint64_t id;
    struct hp_origin *origin;
    struct hp_timer timer;
    struct hp_entry in_queue, in_asking;
    struct hp_caller *caller;
    struct hp_name *name;
    struct hp_member *member;
    enum way way;
    struct hp_leg *leg;
    bool relay_failed, is_renewal, has_asked;
    hp_time began_at, tried_at, retry_at;
    unsigned retries;
};

static const char *host_of(const struct hp_login *login)
{
    return login->name ? login->name->host : login->member->host;
}

static const struct hp_list *runs_of(const struct hp_login *login)
{
    return login->name ? &login->name->runs : &login->member->runs;
}

#define NOTE(login, ...) \
    hp_note_about((login)->origin, host_of(login), runs_of(login), HP_TOPIC(SSH, 1), __VA_ARGS__)

static void enter(struct hp_login *login, Hp__Phase phase)
{
    if (!login->name)
        return;
    login->name->phase = phase;
    HP_EACH (struct hp_run, run, &login->name->runs, in_name)
        if (!run->member && !run->in_queue.list)
            hp_run_enter(run, phase);
}

void hp_login_note(struct hp_login *login, const Hp__Event *event)
{
    if (event->phase > HP__PHASE__IN_WAIT && event->phase < HP__PHASE__IN_LINK)
        enter(login, event->phase);
    hp_note_about(login->origin, host_of(login), runs_of(login), HP_TOPIC(SSH, event->level), "%s",
                  event->text);
    if (login->name && strcmp(event->text, HP_SSH_ASKS) == 0) {
        login->has_asked = true;
        hp_name_wake(login->name);
    }
}

bool hp_login_waits_for_a_person(const struct hp_login *login)
{
    return login && login->has_asked;
}

void hp_login_count_as_renewal(struct hp_login *login)
{
    login->is_renewal = true;
    login->origin->renewals++;
}

void hp_login_wake(struct hp_login *login)
{
    hp_timer_soon(&login->timer);
}

/* Ends the current try, and returns its leg, if any, to the caller. */
static struct hp_leg *end_try(struct hp_login *login)
{
    struct hp_origin *origin = login->origin;
    struct hp_leg *leg = login->leg;

    hp_list_remove(&login->in_asking);
    if (!leg)
        return NULL;
    if (hp_is_root(leg->holder)) {
        origin->logins_here--;
    } else {
        leg->holder->promised--;
        hp_place_offer(leg->holder);
    }
    origin->budding--;
    hp_timer_soon(&origin->timer);
    login->leg = NULL;
    leg->login = NULL;
    return leg;
}

static void abandon_try(struct hp_login *login)
{
    struct hp_leg *leg = end_try(login);

    if (leg)
        hp_leg_drop(leg);
}

void hp_login_free(struct hp_login *login)
{
    if (!login)
        return;
    abandon_try(login);
    *(login->name ? &login->name->login : &login->member->login) = NULL;
    if (login->name)
        login->name->phase = HP__PHASE__IN_WAIT;
    login->origin->renewals -= login->is_renewal;
    hp_list_remove(&login->in_queue);
    hp_timer_cancel(&login->timer);
    hp_caller_set(&login->caller, NULL);
    free(login);
}

static void give_up(struct hp_login *login, const struct hp_error *error)
{
    NOTE(login, "the login failed: %s", error->why);
    if (login->name)
        hp_name_login_failed(login->name, login->caller, error);
    else
        hp_heal_login_failed(login->member, error);
    hp_login_free(login);
}

static struct hp_seat *parent_seat(const struct hp_login *login)
{
    const Hp__Request *request = login->caller->request;

    return request->n_ssh_options == 0 ? hp_index_find(&login->origin->node->seat_index, request->parent_seat)
                                       : NULL;
}

static void send_ask(const struct hp_login *login, struct hp_seat *seat)
{
    Hp__Ask ask = HP__ASK__INIT;

    ask.host = (char *)host_of(login);
    ask.parent_command = login->caller->request->parent_command;
    const struct hp_name *name = login->name;
    if (name && name->answer && name->answer->contact && (name->expired || !name->member))
        ask.refused_by = name->answer->contact->incarnation;
    hp_seat_tell(seat, login->id, HP_MESSAGE(ASK, ask, &ask));
}

static void ask_parent(struct hp_login *login, struct hp_seat *seat)
{
    NOTE(login, "asking the origin of the parent command for an introduction");
    hp_list_append(&login->origin->asking_logins, &login->in_asking, login);
    send_ask(login, seat);
}

void hp_logins_ask_again(struct hp_origin *origin, struct hp_seat *seat)
{
    HP_EACH (struct hp_login, login, &origin->asking_logins, in_asking)
        if (parent_seat(login) == seat)
            send_ask(login, seat);
}

static void log_in_from(struct hp_login *login, struct hp_member *holder)
{
    struct hp_origin *origin = login->origin;
    const Hp__Request *request = login->caller->request;
    hp_time connect_timeout = login->caller->settings.connect_timeout;
    const struct hp_member *earlier = login->name ? login->name->member : login->member;
    Hp__Login order = HP__LOGIN__INIT;

    order.host = (char *)host_of(login);
    order.settings = request->settings;
    order.n_settings = request->n_settings;
    order.agent_path = request->agent_path;
    order.config_runs_programs = request->config_runs_programs;
    if (earlier && !hp_is_root(earlier)) {
        order.agent = earlier->contact->socket;
        order.resumes_on = login->member ? earlier->contact->machine : "";
    }
    order.insists = request->kind == HP__REQUEST__KIND__UP || request->is_task || *request->index_variable;
    order.connect_timeout =
        login->way == HERE_BRIEFLY ? HP_MIN(BRIEF_CONNECT, connect_timeout) : connect_timeout;
    order.extras = login->name && !login->name->member ? request->extras : 0;
    if (hp_is_root(holder)) {
        order.ssh_options = request->ssh_options;
        order.n_ssh_options = request->n_ssh_options;
        order.environment = request->environment;
        order.n_environment = request->n_environment;
        order.directory = request->directory;
        order.ssh_path = request->ssh_path;
        order.prompter = login->name && !login->is_renewal ? request->prompter : "";
        origin->logins_here++;
    } else {
        NOTE(login, "%s logs in", holder->host);
        holder->promised++;
    }
    origin->budding++;
    login->leg = hp_leg_new(holder, HP_MESSAGE(LOGIN, login, &order));
    login->leg->login = login;
}

/* Who should log in, or NULL to wait for a relay or for other logins to end. */
static struct hp_member *choose_holder(const struct hp_login *login)
{
    struct hp_origin *origin = login->origin;
    const struct hp_settings *settings = &login->caller->settings;
    const struct hp_leg *renewed =
        login->name && login->name->member ? login->name->member->own_session : NULL;

    /* Only a login from the same host as before can turn out to be the same. */
    if (login->way == BY_ANYONE && renewed && !hp_is_root(renewed->holder) && renewed->holder->reachable &&
        !hp_member_is_draining(renewed->holder))
        return renewed->holder;
    if (login->way == BY_ANYONE && !origin->relays_cannot_log_in &&
        !(renewed && hp_is_root(renewed->holder)) && origin->sessions_here >= settings->direct_logins) {
        struct hp_member *relay = hp_place_find_delegate(origin, settings->fanout);
        bool relay_is_coming = origin->budding > 0 && (origin->home_relays > 0 || origin->members.count == 0);
        if (relay || relay_is_coming)
            return relay;
    }
    return origin->logins_here < MOST_LOGINS_AT_ONCE ? &origin->root : NULL;
}

/* Returns false if it has to wait its turn. */
static bool try_now(struct hp_login *login)
{
    struct hp_seat *seat = login->way == BY_INTRODUCTION ? parent_seat(login) : NULL;
    struct hp_member *holder = seat ? NULL : choose_holder(login);

    if (seat)
        ask_parent(login, seat);
    else if (holder)
        log_in_from(login, holder);
    else
        return false;
    hp_list_remove(&login->in_queue);
    enter(login, seat ? HP__PHASE__IN_LOGIN : HP__PHASE__IN_RESOLVE);
    login->tried_at = hp_now(login->origin);
    login->began_at = HP_MIN(login->began_at, login->tried_at);
    hp_login_wake(login);
    return true;
}

void hp_logins_resume(struct hp_origin *origin)
{
    while (origin->waiting_logins.count > 0 && try_now(HP_FIRST(&origin->waiting_logins)))
        continue;
}

static void try_another_way(struct hp_login *login, enum way way)
{
    login->way = way;
    login->began_at = HP_NEVER;
    hp_login_wake(login);
}

/* Sets the time of the next try. Returns false if there is no time left for one. */
static bool back_off(struct hp_login *login)
{
    const struct hp_io *io = &login->origin->node->io;
    hp_time span = FIRST_BACK_OFF << HP_MIN(login->retries, 6);

    login->retries++;
    login->retry_at = hp_now(login->origin) + span / 2 + (hp_time)(io->random(io->context) % (uint64_t)span);
    return login->retry_at - login->began_at < login->caller->settings.connect_timeout;
}

void hp_login_failed(struct hp_login *login, const struct hp_error *error)
{
    struct hp_leg *leg = end_try(login);
    bool by_relay = leg && !hp_is_root(leg->holder);
    bool about_the_way = error->code != HP__CODE__FORWARDING && error->code != HP__CODE__DEAD &&
                         !hp_error_leaves_ssh(error) && error->code != HP__CODE__KEY_CHANGED;

    if (error->code == HP__CODE__BUSY && login->way != HERE_BRIEFLY && back_off(login)) {
        NOTE(login, "%s; trying again", error->why);
        enter(login, HP__PHASE__IN_CONNECT);
        hp_login_wake(login);
    } else if (by_relay && error->code == HP__CODE__LINK && login->retries++ < MOST_LOST_ORDERS) {
        NOTE(login, "%s; trying again", error->why); /* A relay that moves to another link misses orders. */
        try_another_way(login, BY_ANYONE);
    } else if ((by_relay || !leg) && error->code != HP__CODE__SHELL) { /* That would run once more. */
        NOTE(login, "%s; logging in from here", error->why);
        login->relay_failed = by_relay && error->code != HP__CODE__LINK && error->code != HP__CODE__RELOGIN;
        try_another_way(login, HERE);
    } else if (login->way == HERE_BRIEFLY && about_the_way) {
        NOTE(login, "%s", error->why);
        try_another_way(login, BY_INTRODUCTION);
    } else {
        give_up(login, error);
    }
}

static void take_over_from_relay(struct hp_login *login, const char *its_trouble)
{
    NOTE(login, "%s %s; logging in from here", login->leg->holder->host, its_trouble);
    abandon_try(login);
    try_another_way(login, HERE);
}

static void advance(void *item)
{
    struct hp_login *login = item;
    hp_time limit = login->caller->settings.start_timeout;
    struct hp_error error = { 0 };

    if (login->leg && !login->leg->holder->reachable) {
        take_over_from_relay(login, "is out of reach");
    } else if (login->leg || login->in_asking.list) {
        if (!hp_timer_reached(&login->timer, login->tried_at + limit))
            return;
        hp_fail(&error, HP__CODE__SLOW, "the login has not finished in %g s", hp_seconds(limit));
        if (!login->leg)
            hp_login_failed(login, &error);
        else if (!hp_is_root(login->leg->holder))
            take_over_from_relay(login, "has not got through");
        else
            give_up(login, &error);
    } else if (!login->in_queue.list && hp_timer_reached(&login->timer, login->retry_at) && !try_now(login)) {
        hp_list_append(&login->origin->waiting_logins, &login->in_queue, login);
    }
}

/* Options, programs and variables in ssh's configuration, and a name for this very host would mean something
 * else to a relay. */
static bool means_the_same_everywhere(const struct hp_login *login)
{
    const Hp__Request *request = login->caller->request;

    return login->name && request->n_ssh_options == 0 && !request->config_runs_programs &&
           !request->config_has_variables &&
           !hp_matches_any("localhost,localhost.*,127.*,::1", login->name->host) &&
           strcasecmp(login->name->host, login->origin->node->host) != 0;
}

static enum way first_way(const struct hp_login *login)
{
    /* Any other agent that logged in through Slurm would start a step of its own. */
    if (login->caller->settings.bootstrap == HP_BOOTSTRAP_SLURM)
        return parent_seat(login) ? BY_INTRODUCTION : HERE;
    if (parent_seat(login))
        return login->name && login->name->member && login->name->member->introduced ? BY_INTRODUCTION
                                                                                     : HERE_BRIEFLY;
    return means_the_same_everywhere(login) ? BY_ANYONE : HERE;
}

struct hp_login *hp_login_new(struct hp_origin *origin, struct hp_name *name, struct hp_member *member)
{
    struct hp_login *login = hp_alloc(sizeof *login);

    login->id = ++origin->last_id;
    login->origin = origin;
    login->timer = hp_origin_timer(origin, advance, login);
    login->name = name;
    login->member = member;
    hp_caller_set(&login->caller, name ? name->caller : member->caller);
    try_another_way(login, first_way(login));
    return login;
}

static struct hp_member *add_member(struct hp_login *login, const Hp__Answer *answer, struct hp_leg *leg)
{
    struct hp_member *member = hp_member_new(login->origin, host_of(login), answer->contact->incarnation);

    if (leg && !hp_is_root(leg->holder))
        hp_place_set(member, leg->holder);
    member->own_session = leg;
    hp_member_use(member, login->caller);
    return member;
}

static void take_answer_for_name(struct hp_login *login, Hp__Answer answer, struct hp_leg *leg)
{
    struct hp_origin *origin = login->origin;
    struct hp_member *member =
        answer.own_host ? leg->holder : hp_index_find(&origin->member_index, answer.contact->incarnation);
    bool is_new = !member;
    Hp__Premises premises;

    if (answer.premises && !(leg && hp_is_root(leg->holder))) { /* Another host may see other addresses. */
        premises = *answer.premises;
        premises.route_stamp = 0;
        answer.premises = &premises;
    }
    if (is_new)
        member = add_member(login, &answer, leg);
    member->introduced |= is_new && !leg;
    hp_name_bind(login->name, member, &answer, login->caller);
    if (!answer.own_host)
        NOTE(login, is_new ? "agent %u answered" : "agent %u is renewed", answer.contact->pid);
    if (is_new)
        hp_member_logged_in(member, &answer, leg);
    else if (leg) /* The agent keeps its own session. */
        hp_leg_drop(leg);
}

static void take_answer_for_member(struct hp_login *login, const Hp__Answer *answer, struct hp_leg *leg)
{
    struct hp_member *member = login->member;
    struct hp_error error = { 0 };

    if (!answer->own_host && answer->contact->incarnation == member->incarnation) {
        NOTE(login, "agent %u answered", answer->contact->pid);
        hp_member_logged_in(member, answer, leg);
        return;
    }
    if (leg)
        hp_leg_drop(leg);
    hp_fail(&error, member->welcomed ? HP__CODE__LINK : HP__CODE__DEAD,
            "another agent has answered in its place");
    hp_heal_login_failed(member, &error);
}

void hp_login_answered(struct hp_login *login, const Hp__Answer *answer)
{
    if (answer->own_host ? !login->leg : !answer->contact || answer->contact->secret.len != HP_SECRET_SIZE) {
        give_up(login, &(struct hp_error){ HP__CODE__NO_AGENT, "the agent's answer makes no sense" });
        return;
    }
    struct hp_leg *leg = end_try(login);
    if (login->name)
        take_answer_for_name(login, *answer, leg);
    else
        take_answer_for_member(login, answer, leg);
    login->origin->relays_cannot_log_in |= login->relay_failed;
    hp_login_free(login);
}

static struct hp_login *find_asking(struct hp_origin *origin, uint64_t id)
{
    HP_EACH (struct hp_login, login, &origin->asking_logins, in_asking)
        if (login->id == id)
            return login;
    return NULL;
}

void hp_login_introduced(struct hp_origin *origin, uint64_t id, const Hp__Answer *answer)
{
    struct hp_login *login = find_asking(origin, id);
    struct hp_error error = hp_error_unpack(answer->failure);

    if (login && answer->contact)
        hp_login_answered(login, answer);
    else if (login)
        hp_login_failed(login, &error);
}
