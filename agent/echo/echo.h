/* Small messages there and back over RDMA CM. Each connection has a thread, and the library's calls block.
 * Some wait for minutes and cannot be interrupted, so nothing is taken down: the process just ends. */
#pragma once

#include <stdatomic.h>

#include "protocol/error.h"

struct hp_echo;

/* Answers calls at self->address from now on, and fills in self->service. `self` is borrowed for good. */
struct hp_echo *hp_echo_open(Hp__Echoes__Echo *self, struct hp_error *error);

/* Set the first two fields, and zero the rest. */
struct hp_trip {
    const struct hp_echo *from;
    const Hp__Echoes__Echo *to;
    _Atomic(const char *) awaited; /* For a trip that does not end: "an answer to the call". */
    uint64_t nanoseconds;          /* The median, unless there is an error. */
    struct hp_error error;
};

void *hp_trip_make(void *context); /* For pthread_create, with a trip. */
