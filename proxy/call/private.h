/* What the two halves of a call share: loop.c waits and sends, and receive.c takes what comes. */
#pragma once

#include "protocol/stream.h"
#include "proxy/call.h"
#include "proxy/copy/supply.h"
#include "proxy/display.h"
#include "proxy/inlet.h"
#include "proxy/trace/saved.h"

struct hp_call_host {
    struct hp_sink outputs[HP_OUTPUTS];
    bool finished;
};

struct hp_call {
    const struct hp_command_line *line;
    struct hp_listener listener;
    struct hp_wait wait;
    struct hp_display display;
    struct hp_inlet inlet;
    struct hp_saved_trace *trace;
    struct hp_call_host *hosts;
    uint32_t window;
    bool acks_owed[HP_OUTPUTS], output_closed[HP_OUTPUTS];

    int fd;
    struct hp_link *agent;
    size_t read_size;
    hp_time accept_by, acknowledge_by, stop_by, timeout_by;
    hp_time interrupted_at; /* By the first signal that asks for an end; 0 until then. */
    hp_time explain_wait_at;
    bool heard, ordered, unsent, done, retry, hydra_told;
    bool may_have_started; /* On some host, going by the results. */
};

struct hp_link *hp_call_link_new(struct hp_call *call);
bool hp_call_is_held_up(const struct hp_call *call, enum hp_stream stream); /* By a slow reader of ours. */
void hp_call_acknowledge(struct hp_call *call, size_t host, enum hp_stream stream); /* Or owes it. */
/* Ends the call from our side, with a result for each host that has none. */
void hp_call_give_up(struct hp_call *call, const struct hp_error *error, Hp__Outcome outcome);
