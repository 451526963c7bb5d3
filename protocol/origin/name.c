/* What a host name, with one set of options, has turned out to mean. */
#include <stdlib.h>

#include "protocol/origin/private.h"

#define VERDICTS_LAST (60 * HP_SECOND)

static hp_time age_of(const struct hp_name *name)
{
    return name->origin->node->clock - name->logged_in_at;
}

static void wake_runs(struct hp_name *name)
{
    HP_EACH (struct hp_run, run, &name->runs, in_name)
        hp_timer_soon(&run->timer);
    hp_timer_soon(&name->timer);
}

static void renew_in_time(struct hp_name *name)
{
    hp_time left = name->caller->settings.login_lifetime * 3 / 4 - age_of(name);

    if (name->login || !name->used || hp_is_root(name->member) ||
        !hp_timer_reached(&name->timer, HP_MAX(hp_now(name->origin) + left, name->verdicts_until)))
        return;
    hp_note_about(name->origin, name->host, NULL, HP_TOPIC(SSH, 1), "renewing the login");
    name->used = false;
    name->login = hp_login_new(name->origin, name, NULL);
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
    if (name->member)
        renew_in_time(name);
    else if (name->runs.count == 0 && !has_verdict(name))
        hp_name_free(name);
}

struct hp_name *hp_name_find(struct hp_origin *origin, const char *host, struct hp_caller *caller)
{
    char *key = hp_format("%s\n%s", host, caller->identity);
    struct hp_name *name = hp_dictionary_find(&origin->name_index, key);

    if (name) {
        free(key);
    } else {
        name = hp_alloc(sizeof *name);
        name->key = key;
        name->origin = origin;
        name->timer = hp_origin_timer(origin, advance, name);
        name->host = hp_strdup(host);
        hp_dictionary_add(&origin->name_index, &name->key);
        hp_list_append(&origin->names, &name->entry, name);
    }
    if (caller->request->kind == HP__REQUEST__KIND__UP) /* The user may have just installed it. */
        forget_verdicts(name);
    if (caller->request->fresh_login && !name->login) {
        hp_caller_set(&name->caller, caller);
        name->login = hp_login_new(origin, name, NULL);
    }
    return name;
}

static bool is_logged_in(const struct hp_name *name, const struct hp_caller *caller)
{
    return name->member &&
           (hp_is_root(name->member) || (!name->expired && age_of(name) < caller->settings.login_lifetime));
}

/* sshd holds each refusal against the whole calling host, so a caller who can prompt does not try again. */
bool hp_name_needs_prompt(const struct hp_name *name, const struct hp_caller *caller)
{
    return name->denied.code != HP__CODE__NONE && caller->request->could_prompt &&
           !is_logged_in(name, caller);
}

struct hp_member *hp_name_resolve(struct hp_name *name, struct hp_caller *caller)
{
    hp_caller_set(&name->caller, caller);
    name->used = true;
    if (is_logged_in(name, caller))
        return name->member;
    if (!name->login)
        name->login = hp_login_new(name->origin, name, NULL);
    return NULL;
}

void hp_name_bind(struct hp_name *name, struct hp_member *member, const Hp__Answer *answer)
{
    hp_message_free(name->profile);
    name->profile = answer->profile ? hp_message_copy(answer->profile) : NULL;
    name->member = member;
    name->logged_in_at = name->origin->node->clock - answer->age;
    name->expired = false;
    name->denied = (struct hp_error){ 0 };
    hp_list_append(&member->names, &name->in_member, name);
    wake_runs(name);
}

void hp_name_unbind(struct hp_name *name)
{
    name->member = NULL;
    hp_list_remove(&name->in_member);
    hp_timer_soon(&name->timer);
}

/* A renewal that fails is nothing to those whom the old login still serves. */
static bool needs_login(const struct hp_name *name, const struct hp_caller *caller)
{
    return caller->request->fresh_login || !is_logged_in(name, caller);
}

void hp_name_login_failed(struct hp_name *name, const struct hp_caller *caller, const struct hp_error *error)
{
    name->used = false;
    if (error->code == HP__CODE__DENIED && caller->request->could_prompt)
        name->denied = *error;
    name->verdicts_until = hp_now(name->origin) + VERDICTS_LAST;
    if (error->code == HP__CODE__NO_AGENT && needs_login(name, caller)) {
        name->no_agent = *error;
    } else {
        /* A caller with other credentials, or more patience, gets a try of its own. */
        HP_EACH (struct hp_run, run, &name->runs, in_name)
            if (!run->member && needs_login(name, run->call->caller) &&
                hp_callers_log_in_alike(caller, run->call->caller))
                hp_run_fail(run, error);
    }
    wake_runs(name);
}

void hp_name_free(struct hp_name *name)
{
    hp_login_free(name->login);
    hp_dictionary_remove(&name->origin->name_index, &name->key);
    hp_list_remove(&name->entry);
    hp_list_remove(&name->in_member);
    hp_timer_cancel(&name->timer);
    hp_caller_set(&name->caller, NULL);
    hp_message_free(name->profile);
    free(name->host);
    free(name->key);
    free(name);
}
