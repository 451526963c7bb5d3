/* Calls, and the commands that they run. Each byte is known beforehand, so both ends check what they get. */
#pragma once

#include "protocol/stream.h"
#include "tests/sim/world.h"

/* Only a call that completes has commands that end by themselves. */
enum ending { COMPLETES, IS_INTERRUPTED, TIMES_OUT, VANISHES };

struct plan {
    Hp__Request__Kind kind;
    struct host *from;
    size_t first, count; /* Of its hosts, which wrap round. */
    hp_time at, duration;
    hp_time pace;     /* Between a command's writes. */
    hp_time ack_pace; /* Between a slow client's reads; 0 for a quick one. */
    enum ending ending;
    hp_time checkpoint; /* How long a command may work on after the caller's TERM. */
    size_t lengths[HP_OUTPUTS], signals;
    size_t input_length; /* If not 0, stdout is an echo of stdin. */
    bool is_copy;        /* The origin fetches that input, and it has no end but its length. */
    bool closes_input;   /* Half way. */
    bool by_alias, ssh_form, force, same_output, spawns_may_fail;
    bool nests; /* Its first command makes a call of its own. */
};

/* One host of a call, as both ends have seen it. */
struct trial {
    struct call *call;
    struct host *host;

    bool ran, refused, running, stopped;
    hp_time stopped_at;
    bool sent_back; /* Once, for a new login. */
    size_t written[HP_OUTPUTS];
    uint32_t status, signal;

    size_t received[HP_OUTPUTS], acked[HP_OUTPUTS];
    bool output_ended[HP_OUTPUTS];
    hp_time named_at, last_output_at, resumed_at; /* `resumed_at` ends the latest pause in its output. */
    hp_time reported_at;                          /* 0 until its result has come. */
    Hp__Outcome outcome;
};

struct call {
    uint64_t id;
    struct plan plan;
    struct hp_entry entry;
    struct hp_timer timer;
    struct trial *trials;
    struct trial *parent;
    uint64_t parent_seat, parent_command;
    uint32_t parent_agent;  /* Its pid, until it has turned the call down. */
    struct fault *as_fault; /* Of a `down`. */

    struct hp_link *link;
    bool served, input_open, input_ended, interrupted, ended;
    struct hp_buffer fetches; /* Answered at the next step, as if from a slow disk. */
    size_t input_sent, input_acked, signals_sent;
    hp_time read_at, ended_at;
};

extern struct hp_list calls;

/* client.c */
struct call *call_add(struct plan plan);
struct trial *trial_of(const char *command, const struct host *host);
void call_end(struct call *call);

/* process.c */
void *process_spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error);
void process_wake(void *item);
void process_control(void *item, uint8_t order);
void process_release(void *item);

/* content.c */
void content_init(void);
void content_add(struct hp_buffer *out, const struct trial *trial, enum hp_stream stream, size_t offset,
                 size_t length);
void content_check(const struct trial *trial, enum hp_stream stream, size_t offset, const uint8_t *bytes,
                   size_t length);
uint8_t content_signal(const struct call *call, size_t number);

/* verdict.c */
HP_PRINTF(2) _Noreturn void trial_violation(const struct trial *trial, const char *format, ...);
void judge_start(const struct trial *trial);
void judge_stop(const struct trial *trial);
void judge_release(const struct trial *trial);
void judge_result(const struct trial *trial, const Hp__Result *result);
void judge_hang_up(const struct call *call);
void judge_remains(void);

/* excuse.c: whether the faults so far allow a call to fail. */
bool failure_is_excused(const struct trial *trial, const Hp__Result *result);
bool agent_was_ended(const struct host *host, hp_time since);
hp_time silence_limit(void); /* For how long silence alone is waited out. */
bool was_cut_off_for_too_long(const struct trial *trial);
bool any_agent_was_frozen(hp_time since);
bool link_may_have_broken(hp_time since);
hp_time time_for_news(hp_time since); /* The longest that the faults felt since then can hold up a frame. */
