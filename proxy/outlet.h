/* Our stdout and stderr. Writing never waits, so a slow reader holds up neither stdin nor signals; and the
 * descriptors' own flags, which other processes share, are left alone. */
#pragma once

#include <poll.h>

#include "protocol/frame.h"

void hp_outlet_write(enum hp_stream stream, const void *bytes, size_t length); /* At once, if it can. */
void hp_outlet_queue(enum hp_stream stream, const void *bytes, size_t length); /* At the next flush. */
void hp_outlets_flush(void);
void hp_outlets_drain(void); /* Waits. */

/* Waits until the outlet is not full, or `interruption` is readable. */
void hp_outlet_make_room(enum hp_stream stream, int interruption);

/* Leaves text on stderr's current line, until the next output or call erases it. Accepts NULL. */
void hp_outlet_set_footer(const char *text);

bool hp_outlet_is_full(enum hp_stream stream);
bool hp_outlets_are_swamped(void); /* So far past full that what only informs should be dropped. */
struct pollfd hp_outlet_poll(enum hp_stream stream); /* What to wait for; fd is -1 if nothing. */
/* Whether its writers should be stopped. A full disk under their warnings is no reason for that. */
bool hp_outlet_is_closed(enum hp_stream stream);
int hp_outlet_error(enum hp_stream stream); /* An errno. From then on, output is discarded. */

void hp_outlet_end_stdout(void); /* Closes it once all has been written, so that its reader sees the end. */
