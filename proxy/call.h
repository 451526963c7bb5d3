/* A call through this host's agent, from the request to the last result. */
#pragma once

#include <poll.h>

#include "protocol/frame.h"
#include "proxy/command_line.h"

struct hp_call;
struct hp_saved_trace;
struct hp_supply;

/* What to wait for besides the agent. */
struct hp_wait {
    struct pollfd also; /* Its revents stand at the next `tend`. */
    hp_time deadline;
};

/* Takes the place of the display, for each callback that is set. `host` is an index into line->hosts; a
 * result's is past their end if there are none. */
struct hp_listener {
    void *context;
    void (*output)(void *context, size_t host, enum hp_stream stream, const uint8_t *bytes, size_t length);
    void (*result)(void *context, size_t host, const Hp__Result *result);
    void (*notice)(void *context, const Hp__Event *notice);
    void (*status)(void *context, const Hp__Status *status); /* Never comes when no agent is running. */
    void (*trace)(void *context, const Hp__Trace *trace);    /* Nor does this. */
    void (*event)(void *context, const Hp__Event *event);
    /* Returns whether it has dealt with the signal. If not, it goes to the commands; or, with `result` set,
     * TERM and its like end us at once, and the agents then end the commands. */
    bool (*signal)(void *context, int signal);
    /* Runs before each wait, so after each batch of the others. It alone may use the functions below. */
    void (*tend)(void *context, struct hp_call *call, struct hp_wait *wait);
    struct hp_saved_trace *saved_trace; /* For one that finds failures of its own. The call closes it. */
    struct hp_supply *supply;           /* For HP_COPY: the archive, which is the commands' stdin. */
    bool gives_input; /* The commands read what hp_call_send is given, and our stdin is left alone. */
    /* The commands' stdout is never held up; their stderr waits for the readers of both our streams. */
    bool only_stderr_waits;
};

/* Returns the exit status, to which results that went to a listener add nothing. The listener may be NULL.
 * The ssh form may hand over to ssh instead. */
int hp_call(const struct hp_command_line *line, const struct hp_listener *listener);

/* Every host gets the same input, sent once a link, at most HP_INPUT_WINDOW ahead of the slowest. */
void hp_call_send(struct hp_call *call, const void *bytes, size_t length);
void hp_call_end_input(struct hp_call *call);

void hp_call_signal(struct hp_call *call, int signal); /* Only passes it on, to every command. */
void hp_call_stop(struct hp_call *call);               /* TERM, and KILL after kill-grace. */
void hp_call_leave(struct hp_call *call);              /* At once. The agents end the commands. */
