/* The origin's objects, and who may call what.
 *
 * A client makes a *call*, which has one *run* for each host. A run looks up a *name*; a *login* binds that
 * name to a *member* of the tree; and *legs* are the links and sessions that lead to the member. Each object
 * decides in its own timer callback (see timer.h), and only there is it freed by its own choice. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/origin/origin.h"
#include "protocol/settings.h"
#include "protocol/stream.h"

enum { HP_RELAY_LEVELS = HP_MAX_DEPTH / 2 }; /* The rest is room for subtrees that move. */

/* A request, kept for as long as something may have to log in on its behalf. */
struct hp_caller {
    unsigned holders;
    Hp__Request *request;
    struct hp_settings settings;
    char *identity; /* All but the host of what makes two names the same. */
};

/* The origin's picture of a downlink. */
struct hp_leg {
    uint64_t id;
    struct hp_member *holder; /* The dialling end. */
    struct hp_member *member; /* The other end; NULL while `login` is under way. */
    struct hp_login *login;
    struct hp_entry in_holder, in_member;
    enum hp_transport transport;
    Hp__Report__State state;
    Hp__Report__Health health;
    hp_time made_at, quiet_since;
    bool may_be_missed;   /* Its holder has moved, or been out of reach, since it was ordered to dial. */
    Hp__Traffic *traffic; /* When `status` last asked. */
};

/* How dialling a member by one transport has gone. */
struct hp_way {
    struct hp_leg *dial;
    hp_time dial_at;
    unsigned failures;
    char *trouble;   /* The latest. */
    bool unanswered; /* That trouble was only silence. */
    char *proven_address;
    uint64_t proven_by; /* The incarnation that reached it there. */
};

struct hp_member {
    uint64_t incarnation;
    struct hp_origin *origin;
    struct hp_entry entry;
    struct hp_timer timer;
    char *host;
    struct hp_caller *caller; /* The latest to use it. All of its callers log in alike. */
    Hp__Contact *contact;
    uint64_t seat, epoch;
    uint64_t asked_inquiry, answered_inquiry; /* The latest of each. */
    hp_time clock_echo, clock_heard;
    hp_time made_at, used_at, silence_limit;
    hp_time abandoned_at; /* When it was last told to end a command whose caller no longer waits. */
    uint64_t last_job;    /* As in hp_call_job. */
    struct hp_list names, runs;
    struct hp_index run_index;
    bool shares_home, named_relay, introduced, tcp_only;
    bool welcomed, sync_due, retire_asked, retired, busy, dismissed;
    hp_time dismissed_at;
    struct hp_error gone; /* Set once it is known to be dead. */

    /* Where it hangs */
    struct hp_list legs, held;
    struct hp_leg *uplink;
    struct hp_leg *own_session; /* Of the login that started it, whose PAM session its commands run in. */
    struct hp_leg *session;     /* That, or a later one that has found it again. */
    struct hp_entry in_unmeasured;
    size_t depth;
    bool reachable;
    bool stalled;   /* Out of reach, but a kernel on the way answers. */
    bool own_fault; /* Out of reach because of its own uplink. */
    bool doubted;   /* A Join went unanswered, so it may have left its uplink. */
    hp_time silent_since, cut_since, act_at;

    /* Where it should hang */
    struct hp_member *place;
    struct hp_entry in_place, in_open_places;
    struct hp_list placed;
    size_t promised; /* Places kept for logins that it is making. */
    uint32_t placed_at_fanout;

    /* Getting there */
    uint8_t merit[HP_TRANSPORTS]; /* As in hp_transports. */
    struct hp_way ways[HP_DIALLED_TRANSPORTS];
    struct {
        struct hp_strings addresses;
        bool ports_are_fresh; /* It has confirmed them since the last failure. */
        hp_time not_before;   /* While another link works. */
        unsigned moves;
    } rdma;
    struct hp_leg *joining;
    struct hp_login *login;
    hp_time join_sent_at, login_at;
    unsigned login_failures;
    bool refused; /* Its proven TCP address has since refused that dialler. */
};

/* When a login's premises were last found to hold, and the search for whether they still do. */
struct hp_checks {
    hp_time good_at;   /* When the latest good one began, on the clock. */
    uint64_t good_for; /* All of its caller that mattered to it. */
    Hp__Stamps stamps; /* The first that were found. One that is 0 is not known yet. */
    void *running;
    struct hp_caller *caller;
    hp_time began_at, give_up_at;
};

struct hp_name {
    char *key;
    struct hp_origin *origin;
    struct hp_entry entry, in_member;
    struct hp_timer timer;
    char *host;
    struct hp_caller *caller;
    struct hp_list runs;
    struct hp_login *login;
    Hp__Phase phase; /* Of that login. */
    hp_time used_at, renew_at;
    bool was_brought_up;
    bool is_private; /* To callers with one environment and directory, for as long as they have runs. */
    struct hp_error no_agent, denied; /* Verdicts on its last login. */
    hp_time verdicts_until;

    /* Its last good login */
    struct hp_member *member;
    Hp__Answer *answer;
    hp_time asked_at;     /* When the latest login began, on the clock. */
    hp_time logged_in_at; /* On the clock. */
    uint64_t ssh_stamp;
    uint32_t launcher;
    bool expired; /* The agent has said so. */
    struct hp_checks checks;
};

enum hp_run_state { HP_RUN_WAITING, HP_RUN_SENT, HP_RUN_STARTED, HP_RUN_HELD };
enum hp_notice { HP_ANSWERS, HP_SUSPECT, HP_STALLED };

/* What witnesses have said of a run's host since it fell silent. Starts zeroed. */
struct hp_isolation {
    hp_time since, confirmed_at; /* The first and the latest of an unbroken series of failed probes. */
    hp_time asked_at, ask_at;
    uint64_t witness; /* The incarnation whose answer is awaited. */
    unsigned probes;
};

struct hp_run {
    uint64_t id;
    struct hp_call *call;
    size_t index;
    char *host;
    struct hp_timer timer;
    struct hp_name *name;
    struct hp_member *member;
    struct hp_entry in_call, in_queue, in_name, in_member;
    enum hp_run_state state;
    hp_time began_at, waiting_since;
    hp_time ordered_at; /* Of the oldest order to end that is not yet acknowledged; else HP_NEVER. */
    hp_time stop_by;    /* HP_NEVER until it is stopped. A signal alone sets no deadline. */
    bool interrupted;   /* By either, so it must not start any more. */
    hp_time named_at;   /* When it first asked what its name means, on the clock; 0 before. */
    hp_time sent_at;    /* Its latest start, on the clock. */
    uint64_t attempt;
    unsigned late_starts, new_agents;
    bool start_due, through_ssh, input_closed;
    enum hp_notice notice; /* What its caller was last told of the host. */
    struct hp_isolation isolation;

    Hp__Phase phase;
    hp_time phase_since, phases[HP_PHASES]; /* On the clock. */

    bool ended, exited, out_of_memory, killed;
    uint32_t status, signal;
    Hp__Usage *usage;
    struct hp_error failure;

    struct hp_sink outputs[HP_OUTPUTS];
    struct hp_source control;
    struct hp_cursor input_cursor, control_cursor;
    struct hp_list introductions;

    struct hp_feed *feed; /* In a copy, where its input comes from just now. */
    hp_time lag;
    bool lagging;
};

struct hp_feeds {
    struct hp_list open;
    size_t waiting; /* Runs, for a new one. */
    hp_time gathered_at, judged_at;
};

struct hp_call {
    struct hp_origin *origin;
    struct hp_entry entry;
    struct hp_timer timer;
    struct hp_caller *caller;
    struct hp_link *client;
    uint64_t id;
    hp_time answered_at; /* When a command of its last ended. */
    uint32_t window;
    struct hp_list runs;
    struct hp_list queue; /* The runs that wait for their turn. */
    bool aborted;
    hp_time status_due; /* 0 unless it is a `status` that has yet to be answered. */
    struct hp_run **by_index;
    size_t host_count;

    struct hp_source input; /* Of a copy it keeps nothing, and only knows the length. */
    struct hp_feeds feeds;
    bool input_open, input_refused;

    uint64_t launch; /* Its number in traces, which a launcher's calls share; 0 if it is not recorded. */
    struct hp_entry in_followers;
    struct hp_inquiry *inquiry;
    bool trace_due, traced;

    /* An introduction has no client: it answers a member, on behalf of one of its commands. */
    struct hp_run *parent;
    struct hp_entry in_parent;
    uint64_t ask_id;
};

struct hp_origin {
    struct hp_node *node;
    struct hp_timer timer;
    struct hp_buffer for_root; /* Frames to the root seat, which must not run inside our callbacks. */
    struct hp_member root;
    struct hp_list members, names, calls;
    struct hp_index member_index, leg_index;
    struct hp_dictionary name_index;
    uint64_t last_id;
    uint32_t last_leg_id;

    uint32_t fanout;
    struct hp_list open_places[HP_RELAY_LEVELS]; /* Relays with room, by depth. */
    hp_time move_period_end;
    unsigned moves;
    struct hp_list unmeasured; /* Members whose uplink's traffic has been asked for. */

    struct hp_list waiting_logins, asking_logins;
    size_t sessions_here, logins_here, renewals, budding, home_relays;
    bool relays_cannot_log_in;

    struct {
        uint32_t launcher;
        uint64_t launch;
        hp_time at;
    } last_left; /* Of launchers' calls: a quick one can end before the next has begun. */
    size_t verbose_calls;
    struct hp_list followers; /* Calls that are shown every event. */
    struct hp_index inquiries;
    hp_time traced_at;
    unsigned traces_in_burst;
};

static inline hp_time hp_now(const struct hp_origin *origin)
{
    return origin->node->timers.now;
}

static inline bool hp_is_root(const struct hp_member *member)
{
    return member == &member->origin->root;
}

static inline bool hp_leg_is_session(const struct hp_leg *leg)
{
    return leg->transport == HP_SSH;
}

static inline bool hp_leg_is_dial(const struct hp_leg *leg)
{
    return !hp_leg_is_session(leg) && leg->member && leg->member->ways[leg->transport].dial == leg;
}

static inline bool hp_is_copy(const struct hp_call *call)
{
    return call->caller->request->archive_size > 0;
}

/* The same for all of a launcher's calls. */
static inline uint64_t hp_call_job(const struct hp_call *call)
{
    return call->launch != 0 ? call->launch : call->id;
}

static inline const struct hp_settings *hp_run_settings(const struct hp_run *run)
{
    return &run->call->caller->settings;
}

static inline const Hp__Request *hp_run_request(const struct hp_run *run)
{
    return run->call->caller->request;
}

/* origin.c */
struct hp_timer hp_origin_timer(struct hp_origin *origin, void (*callback)(void *item), void *item);
/* Frames to a member that is out of reach are dropped; the Sync on its return makes up for them. */
void hp_member_send(struct hp_member *member, const struct hp_frame *frame);
void hp_member_tell(struct hp_member *member, uint64_t id, const Hp__Message *message);
void hp_leg_tell_far_end(struct hp_leg *leg, const Hp__Message *message);

/* events.c: records an event, and shows it to the verbose callers among `runs`, which may be NULL. */
HP_PRINTF(5)
void hp_note_about(struct hp_origin *origin, const char *host, const struct hp_list *runs,
                   struct hp_topic topic, const char *format, ...);
#define hp_member_note(member, topic, ...) \
    hp_note_about((member)->origin, (member)->host, &(member)->runs, topic, __VA_ARGS__)
HP_PRINTF(3) void hp_run_note(const struct hp_run *run, struct hp_topic topic, const char *format, ...);
void hp_run_note_end(struct hp_run *run, const Hp__Result *result);
void hp_run_show_remote(const struct hp_run *run, const Hp__Event *remote);
uint32_t hp_run_levels(const struct hp_run *run); /* At least those at which someone listens to it. */
void hp_run_enter(struct hp_run *run, Hp__Phase phase);
/* Valid until the next call. `result` is NULL if it has none yet. */
Hp__Event *hp_run_summarize(struct hp_run *run, const Hp__Result *result);
void hp_call_show_past(const struct hp_call *call);

/* inquiry.c */
/* Returns false while a trace that is due is being gathered. */
bool hp_inquiry_advance(struct hp_call *call);
void hp_inquiry_answered(struct hp_member *member, uint64_t id, const Hp__Trace *answer);
void hp_inquiry_repeat(struct hp_member *member); /* After a Sync. */
void hp_inquiry_free(struct hp_call *call);

/* status.c */
Hp__Status hp_status_of(const struct hp_origin *origin); /* Borrows its strings. */
void hp_status_free(Hp__Status *status);
void hp_status_begin(struct hp_call *call);
void hp_status_measured(struct hp_leg *leg, const Hp__Traffic *traffic);
bool hp_status_send(struct hp_call *call); /* Returns false, and sets the call's timer, if it is too soon. */

/* caller.c */
struct hp_caller *hp_caller_new(const Hp__Request *request, struct hp_error *error);
void hp_caller_set(struct hp_caller **holder, struct hp_caller *caller);        /* NULL only lets go. */
uint64_t hp_caller_hash(const struct hp_caller *caller, bool with_environment); /* And its directory. */
bool hp_callers_log_in_alike(const struct hp_caller *a, const struct hp_caller *b);

/* call.c */
struct hp_call *hp_call_new(struct hp_origin *origin, struct hp_caller *caller, char *const *hosts,
                            size_t count);
void hp_call_free(struct hp_call *call);
void hp_call_run_failed(struct hp_call *call, const struct hp_run *failed);
void hp_call_open_input(struct hp_call *call);

/* feed.c */
bool hp_feed_next(struct hp_run *run, struct hp_frame *frame); /* Like hp_source_next. */
void hp_feeds_take(struct hp_call *call, const struct hp_frame *frame);
void hp_feeds_advance(struct hp_call *call);
void hp_feeds_free(struct hp_call *call);

/* introduction.c */
void hp_introduction_ask(struct hp_member *asker, uint64_t id, const Hp__Ask *ask);
void hp_introductions_release(struct hp_member *member);
void hp_introduction_answer(struct hp_run *run);
bool hp_introduction_is_repeat(const struct hp_run *run); /* Another already keeps its host in our tree. */

/* run.c */
void hp_run_new(struct hp_call *call, size_t index, const char *host,
                struct hp_member *member); /* May be NULL. */
void hp_run_free(struct hp_run *run);
void hp_run_fail(struct hp_run *run, const struct hp_error *error);
void hp_run_stop(struct hp_run *run, const struct hp_error *why);
void hp_run_control(struct hp_run *run, uint8_t order);
void hp_run_lose_member(struct hp_run *run, const struct hp_error *error);
/* Starts over from the name, after its agent turned out to be unusable. */
void hp_run_find_another_agent(struct hp_run *run, const struct hp_error *error);
void hp_run_repeat(struct hp_run *run);     /* After a Sync. */
bool hp_run_send_input(struct hp_run *run); /* One frame, if there is one. */
bool hp_run_takes_input(const struct hp_run *run);
bool hp_run_is_sent(const struct hp_run *run);

/* reply.c */
void hp_run_receive(struct hp_run *run, const struct hp_frame *frame, const Hp__Message *message);

/* result.c */
void hp_run_finish(struct hp_run *run);  /* Sends its result, and frees it. */
void hp_run_abandon(struct hp_run *run); /* Records that its caller has gone. */

/* watch.c: these set the run's timer for what is not due yet. */
void hp_watch_deadlines(struct hp_run *run);
void hp_watch_suspect(struct hp_run *run);
hp_time hp_watch_connect_timeout(const struct hp_run *run);
void hp_watch_send_notice(const struct hp_run *run, Hp__Event *notice);

/* isolation.c */
void hp_isolation_watch(struct hp_run *run); /* Sets the run's timer too. */
void hp_isolation_take_result(const struct hp_member *witness, uint64_t id, const Hp__ProbeResult *result);

/* start.c */
void hp_start_send(struct hp_run *run);

/* through_ssh.c: for a host that has no agent. The caller frees both. */
struct hp_strings hp_through_ssh_arguments(const Hp__Request *request, const char *host);
char *hp_through_ssh_first_input(const Hp__Request *request);

/* name.c */
struct hp_name *hp_name_find(struct hp_origin *origin, const char *host, struct hp_caller *caller);
/* The member of the run's name, if its login holds for that caller now. Otherwise checks it or logs in, and
 * wakes the name's runs afterwards. */
struct hp_member *hp_name_resolve(struct hp_run *run);
void hp_name_log_in(struct hp_name *name, struct hp_caller *caller); /* Unless a login is under way. */
const Hp__Profile *hp_name_profile(const struct hp_name *name);      /* Accepts NULL, and never returns it. */
bool hp_name_needs_prompt(const struct hp_name *name, const struct hp_caller *caller);
void hp_name_bind(struct hp_name *name, struct hp_member *member, const Hp__Answer *answer,
                  struct hp_caller *caller);
void hp_name_wake(struct hp_name *name);     /* And its runs. */
void hp_name_spare_wait(struct hp_run *run); /* May give it another name. */
void hp_name_unbind(struct hp_name *name);
void hp_name_login_failed(struct hp_name *name, const struct hp_caller *caller, const struct hp_error *error);
void hp_name_free(struct hp_name *name);

/* check.c */
void hp_checks_start_over(struct hp_name *name, struct hp_caller *caller,
                          bool is_renewal);    /* After a login. */
bool hp_checks_pass(const struct hp_run *run); /* Whether one that is recent enough holds for its caller. */
void hp_checks_repeat(struct hp_name *name, struct hp_caller *caller); /* Or logs in, where none can tell. */
void hp_checks_watch(struct hp_name *name);
bool hp_checks_are_recent(const struct hp_name *name);
void hp_checks_cancel(struct hp_name *name);

/* login.c: a login is for a name, or to find a member again. It clears its owner's pointer when it ends. */
struct hp_login *hp_login_new(struct hp_origin *origin, struct hp_name *name, struct hp_member *member);
void hp_login_free(struct hp_login *login); /* Accepts NULL. */
void hp_login_count_as_renewal(struct hp_login *login);
bool hp_login_waits_for_a_person(const struct hp_login *login); /* Accepts NULL. */
void hp_login_wake(struct hp_login *login);
void hp_login_note(struct hp_login *login, const Hp__Event *event);
void hp_login_answered(struct hp_login *login, const Hp__Answer *answer);
void hp_login_failed(struct hp_login *login, const struct hp_error *error); /* Its leg has closed. */
void hp_logins_resume(struct hp_origin *origin);

/* member.c */
struct hp_member *hp_member_new(struct hp_origin *origin, const char *host, uint64_t incarnation);
void hp_member_free(struct hp_member *member, const struct hp_error *why);
void hp_member_use(struct hp_member *member, struct hp_caller *caller);
void hp_member_logged_in(struct hp_member *member, const Hp__Answer *answer, struct hp_leg *session);
bool hp_member_is_draining(const struct hp_member *member); /* It gets no new commands. */
void hp_member_wake(struct hp_member *member);              /* And its runs, and those placed below it. */
void hp_member_drain(struct hp_member *member);
void hp_member_expire(struct hp_member *member, hp_time before); /* Its logins up to then, by the clock. */
void hp_member_leaving(struct hp_member *member, bool busy);
void hp_member_sync(struct hp_member *member); /* If one is due. */
bool hp_member_may_have_missed_stop(const struct hp_member *member);
/* How long a member may be cut off before we report its commands. It has given them up by then. */
hp_time hp_member_lost_after(hp_time silence_limit, const struct hp_settings *settings);

/* leg.c */
struct hp_leg *hp_leg_new(struct hp_member *holder, const Hp__Message *order);
void hp_leg_lead_to(struct hp_leg *leg, struct hp_member *member);
void hp_leg_drop(struct hp_leg *leg);
void hp_leg_closed(struct hp_leg *leg, const struct hp_error *error);
void hp_leg_receive(struct hp_leg *leg, const Hp__Message *message);

/* way.c */
void hp_ways_try_afresh(struct hp_member *member);
/* Whether it is no use waiting for any of the transports that it may use. */
bool hp_ways_are_shut(const struct hp_member *member, bool out_of_time, struct hp_error *error);
void hp_ways_free(struct hp_member *member);
bool hp_way_is_wanted(struct hp_member *member, enum hp_transport transport); /* In place of its uplink. */
bool hp_way_exists(const struct hp_member *member, enum hp_transport transport);
char **hp_way_addresses(const struct hp_member *member, enum hp_transport transport, size_t *count);
void hp_way_taken(struct hp_member *member, enum hp_transport transport);
/* The first is for a link that has ended, and the second for a try. A LOCAL error is the dialler's. */
void hp_way_blame(struct hp_member *member, enum hp_transport transport, const struct hp_member *dialler,
                  const struct hp_error *error);
void hp_way_failed(struct hp_member *member, enum hp_transport transport, const struct hp_member *dialler,
                   const struct hp_error *error);
void hp_way_ask_for_rdma_ports(struct hp_member *member);                          /* If it is time to. */
void hp_way_take_rdma_ports(struct hp_member *member, const Hp__RdmaPorts *ports); /* Accepts NULL. */
/* NULL if it is in use, or still to be tried. */
const char *hp_way_why_no_rdma(const struct hp_member *member);

/* reach.c */
void hp_reach_assess(struct hp_member *member, bool path_changed);
bool hp_reach_passes(const struct hp_member *member, const struct hp_member *ancestor);
hp_time hp_reach_suspect_at(const struct hp_member *member, hp_time suspect_after);

/* heal.c */
void hp_heal(struct hp_member *member);
void hp_heal_welcomed(struct hp_member *member, const Hp__Welcome *welcome);
void hp_heal_login_failed(struct hp_member *member, const struct hp_error *error);
void hp_heal_repeat(struct hp_leg *leg); /* Its holder may have missed an order. */

/* place.c */
void hp_place_offer(struct hp_member *relay); /* It may have room now. */
void hp_place_set(struct hp_member *member, struct hp_member *place);
void hp_place_check(struct hp_member *member); /* Finds it a place, unless it has a good one. */
void hp_place_narrow(struct hp_member *member, uint32_t fanout);
struct hp_member *hp_place_find_detour(struct hp_member *member);
struct hp_member *hp_place_find_delegate(struct hp_origin *origin, uint32_t fanout);
