#include "tests/sim/fault.h"

#include "tests/sim/network.h"

struct hp_list faults;

static void break_connections(const struct agent *agent, const struct service *service, Hp__Code code)
{
    HP_EACH (struct socket, socket, &agent->sockets, entry)
        if (socket->connection->service == service && !one_in(4))
            connection_break(socket->connection, code);
}

static void strike(const struct fault *fault, struct agent *agent)
{
    if (fault->kind == KILL)
        agent_end(agent);
    else if (fault->kind == FREEZE)
        agent->frozen_until = HP_MAX(agent->frozen_until, now() + fault->length);
    else if (fault->kind == RESET_LINKS)
        break_connections(agent, agent->host->has_rdma && !one_in(3) ? &rdma_service : &tcp_service,
                          HP__CODE__RESET);
    else if (fault->kind == DROP_SESSIONS)
        break_connections(agent, &ssh_service, HP__CODE__HUNG_UP);
    else if (fault->kind == RETIRE || fault->kind == FORCE_OUT)
        agent_retire(agent, fault->kind == FORCE_OUT);
}

static void begin(void *item)
{
    static const char *const names[FAULT_KINDS] = {
        "kill",  "freeze",         "isolate",          "part",   "cut the fabric of", "cut the Ethernet of",
        "delay", "reset links of", "drop sessions of", "retire", "force out",
    };
    const struct fault *fault = item;

    narrate("FAULT: %s %s %s for %g s", names[fault->kind], fault->host ? fault->host->name : "all",
            fault->other ? fault->other->name : "", hp_seconds(fault->length));
    for (size_t i = 0; i < world.host_count && !fault->by_call; i++)
        if (fault_hits(fault, &world.hosts[i]))
            HP_EACH (struct agent, agent, &world.hosts[i].agents, entry)
                strike(fault, agent);
}

struct fault *fault_add(struct fault fault)
{
    struct fault *added = hp_alloc(sizeof *added);

    *added = fault;
    added->timer = timer_for(begin, added);
    hp_timer_by(&added->timer, fault.at);
    hp_list_append(&faults, &added->entry, added);
    return added;
}

bool fault_hits(const struct fault *fault, const struct host *host)
{
    return !fault->host || fault->host == host;
}

bool fault_lies_between(const struct fault *fault, const struct host *a, const struct host *b)
{
    if (fault->kind == PART_PAIR)
        return (fault->host == a && fault->other == b) || (fault->host == b && fault->other == a);
    bool cuts = fault->kind == ISOLATE || fault->kind == CUT_FABRIC || fault->kind == CUT_ETHERNET;
    return cuts && a != b && (fault_hits(fault, a) || fault_hits(fault, b));
}

static bool is_on(const struct fault *fault, hp_time at)
{
    return fault->at <= at && at < fault->at + fault->length;
}

bool fault_parted(const struct host *a, const struct host *b, bool over_rdma, hp_time at)
{
    HP_EACH (struct fault, fault, &faults, entry)
        if (is_on(fault, at) && fault_lies_between(fault, a, b) &&
            fault->kind != (over_rdma ? CUT_ETHERNET : CUT_FABRIC))
            return true;
    return false;
}

bool fault_parts(const struct host *a, const struct host *b, bool over_rdma)
{
    return fault_parted(a, b, over_rdma, now());
}

hp_time fault_delay(const struct host *a, const struct host *b)
{
    HP_EACH (struct fault, fault, &faults, entry)
        if (fault->kind == DELAY && is_on(fault, now()) && a != b &&
            (fault_hits(fault, a) || fault_hits(fault, b)))
            return random_time(0, fault->delay);
    return 0;
}
