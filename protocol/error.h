/* An error travels up, over the wire if need be, and hproxy prints it once. */
#pragma once

#include <stdbool.h>

#include "protocol/base/memory.h"
#include "protocol/hproxy.pb-c.h"

/* Starts zeroed. */
struct hp_error {
    Hp__Code code;
    char why[512];
};

/* Records the cause, unless there is an earlier one. Returns -1. */
HP_PRINTF(3) int hp_fail(struct hp_error *error, Hp__Code code, const char *format, ...);

/* Whether the host lets us in but runs no agent, so that plain ssh may still serve a call. */
bool hp_error_leaves_ssh(const struct hp_error *error);

/* The wire form, which borrows from `error`, and back. A missing failure reads as a broken link. */
Hp__Failure hp_error_pack(const struct hp_error *error);
struct hp_error hp_error_unpack(const Hp__Failure *failure);

/* One line for the user: what failed on which host, why, the outcome and what to do. The caller frees. */
char *hp_error_describe(const struct hp_error *error, const char *host, Hp__Outcome outcome);
/* Its first part, which the caller frees, and its last. */
char *hp_error_summarize(const struct hp_error *error, const char *host);
const char *hp_error_advice(const struct hp_error *error);
const char *hp_outcome_name(Hp__Outcome outcome);

#define HP_KILLED_FOR_MEMORY \
    "was killed by SIGKILL as the out-of-memory killer struck there; use less memory, or ask for more"
