/* The tree, as `hproxy status` shows it. */
#include <stdlib.h>

#include "protocol/origin/private.h"

#define MEASURED_WITHIN (200 * HP_MILLISECOND)

static const char *state_of(const struct hp_member *member)
{
    if (hp_member_is_draining(member))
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
        host->transport = member->uplink ? (char *)hp_transport_name(member->uplink->transport) : "none";
        host->has_rdma = member->contact->rdma != NULL;
        host->no_rdma = (char *)hp_way_why_no_rdma(member);
        host->state = (char *)state_of(member);
        host->relay = member->shares_home || member->named_relay;
        host->shares_home = member->shares_home;
        host->login_by = member->session ? member->session->holder->host : "";
        host->traffic = member->reachable && member->uplink ? member->uplink->traffic : NULL;
        host->pid = member->contact->pid;
        HP_EACH (struct hp_run, run, &member->runs, in_member)
            host->commands += hp_run_is_sent(run);
    }
    HP_EACH (struct hp_leg, leg, &member->held, in_holder)
        if (leg->member && leg->member->uplink == leg)
            add_subtree(status, leg->member, index);
}

void hp_status_begin(struct hp_call *call)
{
    struct hp_origin *origin = call->origin;

    if (call->caller->request->patience > 0) { /* A glance wants only the names. */
        call->status_due = hp_now(origin);
        return;
    }
    call->status_due = hp_now(origin) + MEASURED_WITHIN;
    HP_EACH (struct hp_member, member, &origin->members, entry) {
        hp_list_remove(&member->in_unmeasured);
        if (!member->reachable)
            continue;
        hp_list_append(&origin->unmeasured, &member->in_unmeasured, member);
        hp_member_tell(member->uplink->holder, member->uplink->id, HP_BARE(MEASURE, measure));
    }
}

void hp_status_measured(struct hp_leg *leg, const Hp__Traffic *traffic)
{
    struct hp_origin *origin = leg->member->origin;

    hp_message_free(leg->traffic);
    leg->traffic = hp_message_copy(traffic);
    hp_list_remove(&leg->member->in_unmeasured);
    if (origin->unmeasured.count == 0)
        HP_EACH (struct hp_call, call, &origin->calls, entry)
            if (call->status_due)
                hp_timer_soon(&call->timer);
}

Hp__Status hp_status_of(const struct hp_origin *origin)
{
    Hp__Status status = HP__STATUS__INIT;

    status.host = origin->node->host;
    status.pid = origin->node->pid;
    status.retired = origin->node->retired;
    status.busy = hp_node_count_commands(origin->node) > 0;
    status.hosts = hp_alloc(origin->members.count * sizeof(Hp__Status__Host *));
    add_subtree(&status, &origin->root, -1);
    HP_EACH (struct hp_member, member, &origin->members, entry)
        if (!member->uplink)
            add_subtree(&status, member, -1);
    status.launchers = hp_alloc(origin->calls.count * sizeof *status.launchers);
    status.launches = hp_alloc(origin->calls.count * sizeof *status.launches);
    HP_EACH (struct hp_call, call, &origin->calls, entry) {
        status.busy |= call->launch != 0 && call->runs.count > 0;
        if (call->caller->request->launcher) {
            status.launchers[status.n_launchers++] = call->caller->request->launcher;
            status.launches[status.n_launches++] = call->launch;
        }
    }
    return status;
}

void hp_status_free(Hp__Status *status)
{
    for (size_t i = 0; i < status->n_hosts; i++)
        free(status->hosts[i]);
    free(status->hosts);
    free(status->launchers);
    free(status->launches);
}

bool hp_status_send(struct hp_call *call)
{
    if (call->origin->unmeasured.count > 0 && !hp_timer_reached(&call->timer, call->status_due))
        return false;
    call->status_due = 0;
    Hp__Status status = hp_status_of(call->origin);
    hp_link_send_trailer(call->client, 0, HP_MESSAGE(STATUS, status, &status));
    hp_status_free(&status);
    if (call->caller->request->wants_past)
        hp_call_show_past(call);
    return true;
}
