/* What the user sees of a call: the hosts' output, labelled if there are several, and hproxy's own lines. */
#pragma once

#include "protocol/frame.h"
#include "proxy/command_line.h"

/* Set `line`, and zero the rest. */
struct hp_display {
    const struct hp_command_line *line;
    struct hp_buffer *unfinished; /* A line for each host and stream. */
    size_t held;
    int status;      /* The largest so far. */
    int signal;      /* The one that ended the only command, if one did. */
    int interrupted; /* The signal that we were sent, and need not report. */
    bool failed;     /* hproxy itself did. */
};

HP_PRINTF(1) void hp_say(const char *format, ...); /* One line on stderr, in order with the output. */

void hp_display_output(struct hp_display *display, size_t host, enum hp_stream stream, const uint8_t *bytes,
                       size_t length);
void hp_display_event(const Hp__Event *event);
void hp_display_result(struct hp_display *display, size_t host, const Hp__Result *result);
