/* Gathers a trace for a caller: our own events, and those of every agent in reach. */
#include <stdlib.h>

#include "protocol/origin/private.h"

#define ANSWERED_WITHIN HP_SECOND /* Of the latest answer: a large tree takes longer. */
#define GATHERED_WITHIN (2 * HP_SECOND)
#define BURST_ENDS_AFTER (5 * HP_SECOND)
enum { LARGEST_TRACE = 32 << 20, WHOLE_TRACES_IN_A_BURST = 8 };

struct hp_inquiry {
    uint64_t id;
    struct hp_call *call;
    Hp__Query query;
    Hp__Trace *trace;
    size_t size;
    hp_time began_at, heard_at;
};

static void add(struct hp_inquiry *inquiry, const Hp__Event *event)
{
    inquiry->size += hp__event__get_packed_size(event);
    if (inquiry->size <= LARGEST_TRACE)
        hp_trace_take(inquiry->trace, hp_message_copy(event));
}

/* Returns whether there is one. Unless a launch is asked for by number, all are of interest. */
static bool add_unfinished(struct hp_inquiry *inquiry, uint64_t launch)
{
    bool found = false;

    HP_EACH (struct hp_call, call, &inquiry->call->origin->calls, entry) {
        if (call->launch == 0 || (launch != 0 && call->launch != launch))
            continue;
        HP_EACH (struct hp_run, run, &call->runs, in_call)
            add(inquiry, hp_run_summarize(run, NULL));
        found |= call->runs.count > 0;
    }
    return found;
}

/* When all of a launcher's calls fail, a whole trace for each would cost the square of their number. */
static bool is_one_of_many_failures(const struct hp_call *call)
{
    struct hp_origin *origin = call->origin;

    if (hp_now(origin) - origin->traced_at > BURST_ENDS_AFTER)
        origin->traces_in_burst = 0;
    origin->traced_at = hp_now(origin);
    return ++origin->traces_in_burst > WHOLE_TRACES_IN_A_BURST;
}

static void ask_members(struct hp_inquiry *inquiry)
{
    HP_EACH (struct hp_member, member, &inquiry->call->origin->members, entry) {
        if (!member->reachable)
            continue;
        inquiry->trace->unanswered++;
        member->asked_inquiry = inquiry->id;
        hp_member_tell(member, inquiry->id, HP_MESSAGE(QUERY, query, &inquiry->query));
    }
}

void hp_inquiry_repeat(struct hp_member *member)
{
    struct hp_inquiry *inquiry = hp_index_find(&member->origin->inquiries, member->asked_inquiry);

    if (inquiry && inquiry->id > member->answered_inquiry)
        hp_member_tell(member, inquiry->id, HP_MESSAGE(QUERY, query, &inquiry->query));
}

static void begin(struct hp_call *call)
{
    struct hp_origin *origin = call->origin;
    const Hp__Request *request = call->caller->request;
    uint64_t launch = request->kind == HP__REQUEST__KIND__TRACE ? request->launch : call->launch;
    struct hp_inquiry *inquiry = call->inquiry = hp_alloc(sizeof *inquiry);
    Hp__Query *query = &inquiry->query;

    *inquiry =
        (struct hp_inquiry){ .id = ++origin->last_id,
                             .call = call,
                             .query = hp_recorder_query(&origin->node->recorder, launch, request->latest),
                             .trace = hp_trace_new(),
                             .began_at = hp_now(origin),
                             .heard_at = hp_now(origin) };
    hp_index_add(&origin->inquiries, &inquiry->id);
    if (request->n_hosts == 1 && is_one_of_many_failures(call))
        query->host = request->hosts[0];
    if (*query->host || add_unfinished(inquiry, launch) || launch == 0 || launch == call->launch)
        query->until = HP_NEVER / 2;
    hp_recorder_find(&origin->node->recorder, 0, query, inquiry->trace);
    if (!*query->host)
        ask_members(inquiry);
}

void hp_inquiry_answered(struct hp_member *member, uint64_t id, const Hp__Trace *answer)
{
    struct hp_inquiry *inquiry = hp_index_find(&member->origin->inquiries, id);

    if (!inquiry || inquiry->trace->unanswered == 0 || id <= member->answered_inquiry)
        return;
    member->answered_inquiry = id;
    for (size_t i = 0; i < answer->n_events; i++) {
        Hp__Event event = *answer->events[i]; /* No host speaks for another. */
        event.host = member->host;
        event.seat = member->seat;
        event.remote = true;
        event.summary = NULL;
        add(inquiry, &event);
    }
    inquiry->heard_at = hp_now(member->origin);
    if (--inquiry->trace->unanswered == 0)
        hp_timer_soon(&inquiry->call->timer);
}

void hp_inquiry_free(struct hp_call *call)
{
    struct hp_inquiry *inquiry = call->inquiry;

    if (!inquiry)
        return;
    hp_index_remove(&call->origin->inquiries, &inquiry->id);
    hp_message_free(inquiry->trace);
    free(inquiry);
    call->inquiry = NULL;
}

/* Returns false if it is too soon. */
static bool deliver(struct hp_call *call)
{
    const struct hp_inquiry *inquiry = call->inquiry;
    hp_time due = HP_MIN(inquiry->heard_at + ANSWERED_WITHIN, inquiry->began_at + GATHERED_WITHIN);

    if (inquiry->trace->unanswered > 0 && !hp_timer_reached(&call->timer, due))
        return false;
    Hp__Status status = hp_status_of(call->origin);
    Hp__Trace trace = *inquiry->trace;
    trace.tree = &status;
    hp_link_send_trailer(call->client, 0, HP_MESSAGE(TRACE, trace, &trace));
    hp_status_free(&status);
    hp_inquiry_free(call);
    call->traced = true;
    return true;
}

/* A call's first failure is traced at once, and the later ones together at its end. */
bool hp_inquiry_advance(struct hp_call *call)
{
    if (call->inquiry && !deliver(call))
        return false;
    if (!call->trace_due || (call->traced && call->runs.count > 0))
        return true;
    call->trace_due = false;
    begin(call);
    return deliver(call);
}
