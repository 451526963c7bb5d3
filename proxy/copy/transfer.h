/* The calls of one `hproxy copy`, in either direction, and what the user sees of them. There is one call,
 * unless a host has a doubt (system/copy/guard.h) that another attempt can settle. */
#pragma once

#include "protocol/copy.pb-c.h"
#include "proxy/command_line.h"
#include "proxy/copy/supply.h"

struct hp_transfer;

/* `host` is an index into the line's hosts, in every call. Nothing comes for a host that is concluded. */
struct hp_transfer_listener {
    void *context;
    void (*output)(void *context, size_t host, const uint8_t *bytes, size_t length); /* Its stdout. */
    /* Must conclude the host, or have it tried again. */
    void (*result)(void *context, size_t host, const Hp__Result *result);
};

struct hp_transfer *hp_transfer_new(const struct hp_command_line *line, struct hp_transfer_listener listener);
/* Sums up, and returns the exit status. If a signal has cut the copy short, it ends the process by that. */
int hp_transfer_end(struct hp_transfer *transfer);

bool hp_transfer_wants_call(const struct hp_transfer *transfer);
/* Makes the call that `line` describes, to the hosts that are not concluded. `supply` may be NULL. */
void hp_transfer_call(struct hp_transfer *transfer, struct hp_command_line line, struct hp_supply *supply);
void hp_transfer_abandon(struct hp_transfer *transfer, const char *why); /* A failure that is no host's. */

/* Shows the host's stderr and its result; or a failure that we found on its behalf. */
void hp_transfer_conclude(struct hp_transfer *transfer, size_t host, const Hp__Result *result);
void hp_transfer_fail(struct hp_transfer *transfer, size_t host, const char *why);
/* Leaves the host for the next call, and keeps its doubt. Returns false if it has had all its attempts. */
bool hp_transfer_try_again(struct hp_transfer *transfer, size_t host, const Hp__Copy__Doubt *doubt);
/* The doubts from the calls before the current or next one. They stay valid until that has ended. */
Hp__Copy__Doubt **hp_transfer_doubts(const struct hp_transfer *transfer, size_t *count);

/* A path on the hosts, where tasks start in the home directory and no shell reads "~/". The caller frees. */
char *hp_remote_path(const char *word);
