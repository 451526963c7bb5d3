/* What a host name, with one set of options, has turned out to mean. */
#include <inttypes.h>
#include <stdlib.h>

#include "protocol/origin/private.h"

#define VERDICTS_LAST (60 * HP_SECOND)
#define RENEWAL_WAITS_FOR_ITS_TURN HP_SECOND
enum { MOST_RENEWALS_AT_ONCE = 128 }; /* Half of all logins, so that none that a call needs has to wait. */

void hp_name_wake(struct hp_name *name)
{
    HP_EACH (struct hp_run, run, &name->runs, in_name)
        hp_timer_soon(&run->timer);
    hp_timer_soon(&name->timer);
}

const Hp__Profile *hp_name_profile(const struct hp_name *name)
{
    static const Hp__Profile none = HP__PROFILE__INIT;

    return name && name->answer && name->answer->profile ? name->answer->profile : &none;
}

void hp_name_log_in(struct hp_name *name, struct hp_caller *caller)
{
    if (name->login)
        return;
    hp_caller_set(&name->caller, caller);
    name->asked_at = name->origin->node->clock;
    name->login = hp_login_new(name->origin, name, NULL);
}

static bool is_unknowable(const Hp__Premises *premises)
{
    return premises && premises->route == HP__PREMISES__ROUTE__UNKNOWN;
}

/* At a random time, so that hosts that were reached together do not all ask sshd at once for ever. */
static void plan_renewal(struct hp_name *name, hp_time earliest, hp_time latest)
{
    const struct hp_io *io = &name->origin->node->io;

    name->renew_at = HP_NEVER;
    /* An introduction rests on a login that another origin renews. */
    if (!hp_is_root(name->member) && !name->member->introduced && name->answer->lifetime == 0 &&
        !is_unknowable(name->answer->premises))
        name->renew_at = hp_now(name->origin) + earliest +
                         (hp_time)(io->random(io->context) % (uint64_t)(latest - earliest + 1));
}

/* An origin that served one brief script will hardly be called again, so it renews for no longer than it has
 * been in use. Its clock began with its first call. */
static bool is_worth_renewing(const struct hp_name *name)
{
    hp_time idle = hp_now(name->origin) - name->used_at;

    return !name->expired && idle < name->caller->settings.idle_timeout &&
           (name->was_brought_up || idle < name->used_at);
}

static void renew_in_time(struct hp_name *name)
{
    struct hp_origin *origin = name->origin;

    if (name->login || name->renew_at == HP_NEVER || !hp_timer_reached(&name->timer, name->renew_at) ||
        !is_worth_renewing(name))
        return;
    if (origin->renewals >= MOST_RENEWALS_AT_ONCE) {
        hp_timer_by(&name->timer, hp_now(origin) + RENEWAL_WAITS_FOR_ITS_TURN);
    } else if (!hp_checks_are_recent(name)) { /* Refusals that nobody waits for could get this host banned. */
        hp_checks_repeat(name, name->caller);
    } else {
        hp_note_about(origin, name->host, NULL, HP_TOPIC(SSH, 1), "renewing the login");
        hp_name_log_in(name, name->caller);
        hp_login_count_as_renewal(name->login);
    }
}

static hp_time time_left(const struct hp_name *name, const struct hp_caller *caller)
{
    hp_time lifetime = name->answer->lifetime > 0 ? name->answer->lifetime : caller->settings.login_lifetime;

    return name->logged_in_at + lifetime - name->origin->node->clock;
}

/* A login that can start nothing more need not keep its session. */
static void release_in_time(struct hp_name *name)
{
    if (name->runs.count == 0 && !name->login && !hp_is_root(name->member) &&
        (name->is_private ||
         hp_timer_reached(&name->timer, hp_now(name->origin) + time_left(name, name->caller))))
        hp_name_unbind(name);
}

static bool has_verdict(const struct hp_name *name)
{
    return name->no_agent.code != HP__CODE__NONE || name->denied.code != HP__CODE__NONE;
}

static void forget_verdicts(struct hp_name *name)
{
    name->no_agent = name->denied = (struct hp_error){ 0 };
}

static void advance(void *item)
{
    struct hp_name *name = item;

    if (has_verdict(name) && hp_timer_reached(&name->timer, name->verdicts_until))
        forget_verdicts(name);
    hp_checks_watch(name);
    if (name->member) {
        renew_in_time(name);
        release_in_time(name);
    } else if (name->runs.count == 0 && !has_verdict(name)) {
        hp_name_free(name);
    }
}

/* Takes the key. */
static struct hp_name *name_for(struct hp_origin *origin, const char *host, char *key)
{
    struct hp_name *name = hp_dictionary_find(&origin->name_index, key);

    if (name) {
        free(key);
        return name;
    }
    name = hp_alloc(sizeof *name);
    name->key = key;
    name->origin = origin;
    name->timer = hp_origin_timer(origin, advance, name);
    name->host = hp_strdup(host);
    hp_dictionary_add(&origin->name_index, &name->key);
    hp_list_append(&origin->names, &name->entry, name);
    return name;
}

struct hp_name *hp_name_find(struct hp_origin *origin, const char *host, struct hp_caller *caller)
{
    struct hp_name *name = name_for(origin, host, hp_format("%s\n%s", host, caller->identity));

    if (caller->request->kind == HP__REQUEST__KIND__UP) { /* The user may have just installed it. */
        forget_verdicts(name);
        name->was_brought_up = true;
    }
    if (caller->request->fresh_login)
        hp_name_log_in(name, caller);
    return name;
}

/* Where a login serves only the caller that made it, others do not queue behind that one. */
void hp_name_spare_wait(struct hp_run *run)
{
    struct hp_name *name = run->name;
    uint64_t view = name->login && name->answer && !name->is_private && is_unknowable(name->answer->premises)
                        ? hp_caller_hash(run->call->caller, true)
                        : 0;

    if (view == 0 || view == hp_caller_hash(name->caller, true) || (name->member && hp_checks_pass(run)))
        return;
    run->name = name_for(name->origin, name->host, hp_format("%s\n%" PRIx64, name->key, view));
    run->name->is_private = true;
    hp_list_append(&run->name->runs, &run->in_name, run);
}

static bool is_logged_in(const struct hp_name *name, const struct hp_caller *caller)
{
    if (!name->member || name->expired || name->ssh_stamp != caller->request->ssh_stamp)
        return false;
    return hp_is_root(name->member) || time_left(name, caller) > 0;
}

/* sshd holds each refusal against the whole calling host, so a caller who can prompt does not try again. */
bool hp_name_needs_prompt(const struct hp_name *name, const struct hp_caller *caller)
{
    return name->denied.code != HP__CODE__NONE && caller->request->could_prompt &&
           !is_logged_in(name, caller);
}

struct hp_member *hp_name_resolve(struct hp_run *run)
{
    struct hp_name *name = run->name;
    struct hp_caller *caller = run->call->caller;

    if (run->named_at == 0)
        run->named_at = name->origin->node->clock;
    name->used_at = hp_now(name->origin);
    if (!is_logged_in(name, caller)) {
        hp_name_log_in(name, caller);
        return NULL;
    }
    if (!hp_checks_pass(run)) {
        hp_checks_repeat(name, caller);
        return NULL;
    }
    hp_caller_set(&name->caller, caller);
    if (name->renew_at <= name->used_at) /* It has been idle for so long that renewals have stopped. */
        hp_timer_soon(&name->timer);
    return name->member;
}

void hp_name_bind(struct hp_name *name, struct hp_member *member, const Hp__Answer *answer,
                  struct hp_caller *caller)
{
    hp_time lifetime = caller->settings.login_lifetime;
    bool is_renewal = name->member && !name->expired && name->ssh_stamp == caller->request->ssh_stamp;

    if (name->member != member)
        hp_name_unbind(name);
    hp_message_free(name->answer);
    name->answer = hp_message_copy(answer);
    name->member = member;
    name->logged_in_at =
        name->origin->node->clock - HP_MIN(answer->age, lifetime / 2); /* Its agent knows best. */
    name->ssh_stamp = caller->request->ssh_stamp;
    name->launcher = caller->request->launcher;
    name->expired = false;
    name->denied = (struct hp_error){ 0 };
    hp_list_append(&member->names, &name->in_member, name);
    plan_renewal(name, lifetime / 2, lifetime * 8 / 10);
    hp_checks_start_over(name, caller, is_renewal);
    hp_name_wake(name);
}

void hp_name_unbind(struct hp_name *name)
{
    struct hp_member *member = name->member;

    hp_checks_cancel(name);
    name->member = NULL;
    hp_list_remove(&name->in_member);
    hp_name_wake(name);
    if (member && !hp_is_root(member))
        hp_member_wake(member);
}

static bool is_refusal(Hp__Code code)
{
    return code == HP__CODE__DENIED || code == HP__CODE__KEY_CHANGED || code == HP__CODE__KEY_UNKNOWN;
}

/* A renewal that fails for another cause than a refusal is nothing to those whom the old login still serves.
 */
static bool needs_login(const struct hp_name *name, const struct hp_caller *caller)
{
    return caller->request->fresh_login || !is_logged_in(name, caller) ||
           is_unknowable(name->answer->premises);
}

/* A caller with another environment or more patience gets a try of its own. So does one that came late to a
 * login which sshd has kept waiting. */
static bool shares_failure(const struct hp_run *run, const struct hp_caller *caller,
                           const struct hp_error *error)
{
    return !run->member && !run->in_queue.list && needs_login(run->name, run->call->caller) &&
           hp_callers_log_in_alike(caller, run->call->caller) &&
           (error->code != HP__CODE__BUSY || run->named_at < run->name->asked_at + HP_SECOND);
}

void hp_name_login_failed(struct hp_name *name, const struct hp_caller *caller, const struct hp_error *error)
{
    hp_time lifetime = caller->settings.login_lifetime;

    if (is_refusal(error->code))
        hp_name_unbind(name);
    if (name->member && is_logged_in(name, caller))
        plan_renewal(name, lifetime / 20, lifetime / 10);
    else
        name->renew_at = HP_NEVER;
    if (error->code == HP__CODE__DENIED && caller->request->could_prompt)
        name->denied = *error;
    name->verdicts_until = hp_now(name->origin) + VERDICTS_LAST;
    if (hp_error_leaves_ssh(error) && needs_login(name, caller)) {
        name->no_agent = *error;
    } else {
        HP_EACH (struct hp_run, run, &name->runs, in_name)
            if (shares_failure(run, caller, error))
                hp_run_fail(run, error);
    }
    hp_name_wake(name);
}

void hp_name_free(struct hp_name *name)
{
    hp_login_free(name->login);
    hp_checks_cancel(name);
    hp_dictionary_remove(&name->origin->name_index, &name->key);
    hp_list_remove(&name->entry);
    hp_list_remove(&name->in_member);
    hp_timer_cancel(&name->timer);
    hp_caller_set(&name->caller, NULL);
    hp_message_free(name->answer);
    free(name->host);
    free(name->key);
    free(name);
}
