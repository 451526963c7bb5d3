/* Whether a login still means what a new one would: where the name leads, and whom the two ends trust. A
 * burst of calls shares one check, and any doubt is settled by a new login. */
#include "protocol/origin/private.h"
#include "protocol/ssh_symptoms.h"

#define CHECK_HOLDS_FOR HP_SECOND
#define CHECK_ENDS_WITHIN (2 * HP_SECOND)

static bool has_relative_file(const Hp__Premises *premises)
{
    for (size_t i = 0; i < premises->n_files; i++)
        if (*premises->files[i] != '/')
            return true;
    return false;
}

/* A check for one caller holds for all others with the same view. A program can see all of a caller. */
static uint64_t view_of(const struct hp_caller *caller, const Hp__Premises *premises)
{
    bool runs_programs = premises->route != HP__PREMISES__ROUTE__FIXED;

    return runs_programs || has_relative_file(premises) ? hp_caller_hash(caller, runs_programs) : 0;
}

bool hp_checks_pass(const struct hp_run *run)
{
    const struct hp_name *name = run->name;
    const Hp__Premises *premises = name->answer->premises;
    uint32_t launcher = hp_run_request(run)->launcher;

    if (!premises ||
        (premises->route == HP__PREMISES__ROUTE__UNKNOWN && launcher != 0 && launcher == name->launcher))
        return true;
    return run->named_at < name->checks.good_at + CHECK_HOLDS_FOR &&
           name->checks.good_for == view_of(run->call->caller, premises);
}

bool hp_checks_are_recent(const struct hp_name *name)
{
    return !name->answer->premises ||
           name->origin->node->clock < name->checks.good_at + CHECK_HOLDS_FOR + CHECK_ENDS_WITHIN;
}

void hp_checks_cancel(struct hp_name *name)
{
    if (name->checks.running)
        name->origin->node->io.cancel_check(name->checks.running);
    name->checks.running = NULL;
    hp_caller_set(&name->checks.caller, NULL);
}

/* Returns false if no check can tell. */
static bool begin(struct hp_name *name, struct hp_caller *caller)
{
    const struct hp_node *node = name->origin->node;
    const Hp__Request *request = caller->request;
    struct hp_strings ask_ssh = { 0 };
    Hp__Check check = HP__CHECK__INIT;

    check.premises = name->answer->premises;
    if (check.premises->route == HP__PREMISES__ROUTE__UNKNOWN)
        return false;
    if (check.premises->route == HP__PREMISES__ROUTE__COMPUTED)
        hp_ssh_add_question(&ask_ssh, request->ssh_path, request->ssh_options, request->n_ssh_options,
                            name->host);
    if (ask_ssh.count > 0 || check.premises->kerberos) {
        check.environment = request->environment;
        check.n_environment = request->n_environment;
    }
    check.ask_ssh = ask_ssh.at;
    check.n_ask_ssh = ask_ssh.count;
    check.asked_at = node->clock;
    check.directory = request->directory;
    name->checks.running = node->io.check(node->io.context, name, &check);
    name->checks.began_at = node->clock;
    name->checks.give_up_at = hp_now(name->origin) + CHECK_ENDS_WITHIN;
    hp_caller_set(&name->checks.caller, caller);
    hp_timer_by(&name->timer, name->checks.give_up_at);
    hp_strings_free(&ask_ssh);
    return name->checks.running != NULL;
}

/* The credentials are first stamped now, since a login may itself add a host key or a service ticket. A
 * renewal keeps the old stamp, or it would hide a change that crossed it. */
void hp_checks_start_over(struct hp_name *name, struct hp_caller *caller, bool is_renewal)
{
    const Hp__Premises *premises = name->answer->premises;

    hp_checks_cancel(name);
    if (!premises)
        return;
    name->checks.good_at = name->origin->node->clock;
    name->checks.good_for = view_of(caller, premises);
    name->checks.stamps.route = premises->route_stamp;
    if (!is_renewal)
        name->checks.stamps.credentials = 0;
    if (!begin(name, caller))
        name->checks.stamps.credentials = UINT64_MAX; /* No later check can pass. */
}

void hp_checks_repeat(struct hp_name *name, struct hp_caller *caller)
{
    if (!name->checks.running && !begin(name, caller))
        hp_name_log_in(name, caller);
}

static bool matches(uint64_t *known, uint64_t found)
{
    if (*known == 0)
        *known = found;
    return *known == found;
}

void hp_name_checked(struct hp_name *name, const Hp__Stamps *stamps)
{
    struct hp_checks *checks = &name->checks;

    checks->running = NULL;
    if (stamps && matches(&checks->stamps.route, stamps->route) &&
        matches(&checks->stamps.credentials, stamps->credentials)) {
        checks->good_at = checks->began_at;
        checks->good_for = view_of(checks->caller, name->answer->premises);
    } else {
        hp_note_about(name->origin, name->host, &name->runs, HP_TOPIC(SSH, 1), "%s",
                      stamps
                          ? "its address, its configuration or the credentials have changed since the login"
                          : "the login cannot be checked");
        name->expired = true;
    }
    hp_checks_cancel(name);
    hp_name_wake(name);
}

void hp_checks_watch(struct hp_name *name)
{
    if (name->checks.running && hp_timer_reached(&name->timer, name->checks.give_up_at)) {
        hp_checks_cancel(name);
        hp_name_checked(name, NULL);
    }
}
