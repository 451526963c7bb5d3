/* The traces that failures leave: in ~/.local/state/hproxy/traces, or else beside the agent's socket. */
#pragma once

#include "protocol/hproxy.pb-c.h"
#include "proxy/command_line.h"

/* One call's. Starts zeroed. */
struct hp_saved_trace {
    char *path, *error;
    Hp__Trace *own; /* What the caller knows, for when its agent can tell nothing. */
    bool written, blames_rank;
    uint32_t rank;
};

/* For the call's first failure, makes the file and returns its path. Otherwise returns NULL. */
char *hp_saved_trace_add(struct hp_saved_trace *saved, const struct hp_command_line *line, const char *host,
                         const Hp__Result *result);
/* Makes the file if need be, and gives it this as its failure. Returns its path, or NULL if there is none. */
const char *hp_saved_trace_blame(struct hp_saved_trace *saved, const struct hp_command_line *line,
                                 const char *error);
void hp_saved_trace_write(struct hp_saved_trace *saved, const struct hp_command_line *line,
                          const Hp__Trace *trace);
void hp_saved_trace_close(struct hp_saved_trace *saved, const struct hp_command_line *line);

struct hp_strings hp_saved_traces(const struct hp_settings *settings); /* Their paths, the oldest first. */
