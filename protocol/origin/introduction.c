/* A nested call that cannot log in asks the origin of its parent command, which logs in and lends it the
 * ticket. Only a host that may relay can ask, and only for another such host: it could be lent that ticket
 * anyway. The host stays in our tree, with its session open, for as long as the parent command runs. */
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

enum { MOST_INTRODUCTIONS = 16384 }; /* For one command. Each is kept until it ends. */

static void decline(struct hp_member *asker, uint64_t id, const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Answer answer = HP__ANSWER__INIT;

    answer.failure = &failure;
    hp_member_tell(asker, id, HP_MESSAGE(ANSWER, answer, &answer));
}

static bool may_ask(const struct hp_member *asker, const struct hp_run *parent, const char *host)
{
    if (!parent || !hp_run_is_sent(parent) || !hp_is_plain_host(host))
        return false;
    return asker->shares_home ||
           (asker->named_relay && hp_matches_any(parent->call->caller->settings.relays, host));
}

/* One serves all of a command's introductions, since it holds the whole environment. */
static struct hp_caller *caller_for(const struct hp_run *parent)
{
    const struct hp_call *earlier = HP_FIRST(&parent->introductions);
    Hp__Request request = *hp_run_request(parent);

    request.kind = HP__REQUEST__KIND__UP;
    request.n_hosts = request.n_ssh_options = 0;
    request.extras = 0;
    return earlier ? earlier->caller : hp_caller_new(&request, &(struct hp_error){ 0 });
}

void hp_introduction_ask(struct hp_member *asker, uint64_t id, const Hp__Ask *ask)
{
    struct hp_run *parent = hp_index_find(&asker->run_index, ask->parent_command);
    struct hp_error error = { 0 };

    if (!may_ask(asker, parent, ask->host)) {
        decline(asker, id, &(struct hp_error){ HP__CODE__DENIED, "this host may not ask for that one" });
        return;
    }
    if (parent->introductions.count >= MOST_INTRODUCTIONS) {
        hp_fail(&error, HP__CODE__DENIED, "one command can ask for at most %d hosts", MOST_INTRODUCTIONS);
        decline(asker, id, &error);
        return;
    }
    struct hp_member *refuser = hp_index_find(&asker->origin->member_index, ask->refused_by);
    if (refuser)
        hp_member_expire(refuser, asker->origin->node->clock);
    struct hp_call *call = hp_call_new(asker->origin, caller_for(parent), &ask->host, 1);
    call->parent = parent;
    call->ask_id = id;
    hp_list_append(&parent->introductions, &call->in_parent, call);
}

bool hp_introduction_is_repeat(const struct hp_run *run)
{
    HP_EACH (struct hp_run, other, &run->member->runs, in_member)
        if (other != run && other->state == HP_RUN_HELD && other->call->parent == run->call->parent)
            return true;
    return false;
}

void hp_introduction_answer(struct hp_run *run)
{
    struct hp_member *asker = run->call->parent->member, *member = run->member;
    Hp__Answer answer = HP__ANSWER__INIT;

    if (!asker)
        return;
    if (!run->failure.code &&
        (hp_is_root(member) || !(member->shares_home ? asker->shares_home : member->named_relay)))
        hp_fail(&run->failure, HP__CODE__DENIED, "that host may not relay");
    if (run->failure.code) {
        decline(asker, run->call->ask_id, &run->failure);
        return;
    }
    hp_run_note(run, HP_TOPIC(TREE, 1), "introduced to %s", asker->host);
    answer.contact = member->contact;
    answer.profile = run->name->answer->profile;
    answer.premises = run->name->answer->premises;
    answer.lifetime = run->name->answer->lifetime;
    answer.shares_home = asker->shares_home && member->shares_home;
    answer.age = run->call->origin->node->clock - run->name->logged_in_at;
    hp_member_tell(asker, run->call->ask_id, HP_MESSAGE(ANSWER, answer, &answer));
}

/* Once another agent has taken its place, it is kept only for the nested commands that it still runs. */
void hp_introductions_release(struct hp_member *member)
{
    if (!hp_member_is_draining(member) || !member->reachable || member->runs.count == 0)
        return;
    HP_EACH (struct hp_run, run, &member->runs, in_member)
        if (run->state != HP_RUN_HELD)
            return;
    if (!member->retired) {
        hp_member_tell(member, 0, HP_MESSAGE(RETIRE, retire, &(Hp__Retire)HP__RETIRE__INIT));
    } else if (!member->busy) {
        HP_EACH (struct hp_run, run, &member->runs, in_member) {
            run->ended = true;
            hp_timer_soon(&run->timer);
        }
    }
}
