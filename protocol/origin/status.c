/* The tree, as `hproxy status` shows it. */
#include <stdlib.h>

#include "protocol/origin/private.h"

static const char *state_of(const struct hp_member *member)
{
    if (member->retired || member->dismissed)
        return "retired";
    if (!member->welcomed)
        return "joining";
    if (member->reachable ||
        hp_now(member->origin) < hp_reach_suspect_at(member, member->caller->settings.suspect_after))
        return "up";
    return member->stalled && member->own_fault ? "stalled" : "suspect";
}

static void add_subtree(Hp__Status *status, const struct hp_member *member, int32_t parent)
{
    int32_t index = hp_is_root(member) ? -1 : (int32_t)status->n_hosts;

    if (!hp_is_root(member)) {
        Hp__Status__Host *host = status->hosts[status->n_hosts++] = hp_alloc(sizeof *host);
        hp__status__host__init(host);
        host->host = member->host;
        host->parent = parent;
        host->transport = !member->uplink ? "none" : member->uplink->is_session ? "ssh" : "tcp";
        host->state = (char *)state_of(member);
        host->relay = member->shares_home || member->named_relay;
        host->login_by = member->session ? member->session->holder->host : "";
        host->pid = member->contact->pid;
        HP_EACH (struct hp_run, run, &member->runs, in_member)
            host->commands += hp_run_is_sent(run);
    }
    HP_EACH (struct hp_leg, leg, &member->held, in_holder)
        if (leg->member && leg->member->uplink == leg)
            add_subtree(status, leg->member, index);
}

void hp_status_send(const struct hp_call *call)
{
    const struct hp_origin *origin = call->origin;
    Hp__Status status = HP__STATUS__INIT;

    status.host = origin->node->host;
    status.pid = origin->node->pid;
    status.hosts = hp_alloc(origin->members.count * sizeof(Hp__Status__Host *));
    add_subtree(&status, &origin->root, -1);
    HP_EACH (struct hp_member, member, &origin->members, entry)
        if (!member->uplink)
            add_subtree(&status, member, -1);
    hp_link_send_trailer(call->client, 0, HP_MESSAGE(STATUS, status, &status));
    for (size_t i = 0; i < status.n_hosts; i++)
        free(status.hosts[i]);
    free(status.hosts);
}
