/* What the user sees of a call: the hosts' output, in the form asked for, and how each host fared. */
#pragma once

#include "protocol/frame.h"
#include "proxy/command_line.h"
#include "proxy/copy/supply.h"
#include "proxy/display/spool.h"

/* Set `line` and `supply`, and zero the rest. */
struct hp_display {
    const struct hp_command_line *line;
    const struct hp_supply *supply; /* For a copy. */
    struct hp_shown_host {
        struct hp_spool kept[HP_OUTPUTS]; /* An unfinished line; or all, for -b and --json. */
        Hp__Result *trouble;              /* Its result, unless that was success. */
        bool finished, killed;
    } * hosts;
    size_t finished, troubles, troubles_told;
    int status;      /* The largest so far. */
    int signal;      /* The one that ended the only command, if one did. */
    int interrupted; /* The signal that we were sent, and need not report. */
    bool failed;     /* hproxy itself did. */
};

HP_PRINTF(1) void hp_say(const char *format, ...); /* One line on stderr, in order with the output. */

void hp_display_begin(struct hp_display *display);
void hp_display_end(struct hp_display *display);
bool hp_display_is_direct(const struct hp_display *display); /* Whether output passes through unchanged. */

void hp_display_output(struct hp_display *display, size_t host, enum hp_stream stream, const uint8_t *bytes,
                       size_t length);
void hp_display_result(struct hp_display *display, size_t host, const Hp__Result *result);

/* Shows which hosts are awaited, if that is due. Returns when it is due next. */
hp_time hp_display_progress(const struct hp_display *display);
