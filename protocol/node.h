/* All that one agent decides, with no I/O: events and time come in here, and effects go out through hp_io.
 *
 * A node is the origin of its own clients' calls (origin/), and has a seat in the tree of each origin that
 * uses it (seat/). Before a batch of events call hp_node_set_time, and after it hp_node_run. */
#pragma once

#include "protocol/link.h"

enum { HP_SECRET_SIZE = 32 };

struct hp_node;
struct hp_name;
struct hp_downlink;
struct hp_command;

/* None of these may call back into the node before it returns. */
struct hp_io {
    void *context;
    hp_time clock_to_day; /* Added to the clock, gives the time of day. */
    uint64_t (*random)(void *context);
    void (*retired)(void *context); /* New callers must now find no agent. */

    /* Carries `link`, and later reports it opened or closed. */
    void (*dial)(void *context, struct hp_link *link, const Hp__Dial *dial);
    /* Opens RDMA CM ports, if it has none. The caller frees the answer. */
    Hp__RdmaPorts *(*listen)(void *context, const Hp__Listen *listen);

    /* Begins to connect to ADDRESS:PORT. Returns a probe, or NULL if this host lacks the means to try. */
    void *(*probe)(void *context, const char *address);
    bool (*end_probe)(void *probe); /* Returns whether the kernel there has answered. */

    /* Returns a session, which reports through hp_downlink_*, or NULL with `error` filled in. */
    void *(*log_in)(void *context, struct hp_downlink *downlink, const Hp__Login *login,
                    struct hp_error *error);
    void (*open_channel)(void *session, struct hp_link *link); /* Like dial, over the session. */
    void (*log_out)(void *session);

    /* Finds what a login's premises are now. Returns a check, which reports by hp_name_checked, or NULL. */
    void *(*check)(void *context, struct hp_name *name, const Hp__Check *check);
    void (*cancel_check)(void *check);

    /* Returns a process, which reports through hp_command_*, or NULL with `error` filled in. */
    void *(*spawn)(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error);
    void (*wake)(void *process); /* There is new input, or new room for output. */
    void (*control)(void *process, uint8_t order);
    void (*release)(void *process); /* Whatever it has left running may stay, unless a stop was ordered. */
};

/* Copies `io` and the strings. `socket` is where processes on this host find the agent. */
struct hp_node *hp_node_new(const struct hp_io *io, const char *host, uint32_t pid, const char *socket,
                            hp_time clock);
void hp_node_free(struct hp_node *node);

void hp_node_set_time(struct hp_node *node, hp_time clock);
hp_time hp_node_now(const struct hp_node *node); /* For links: the clock, less the time spent stopped. */
hp_time hp_node_run(struct hp_node *node);       /* Returns how soon to run again. */

uint64_t hp_node_incarnation(const struct hp_node *node);
/* That agent has ended, so the commands that it started here as their origin are to end too. */
void hp_node_learn_of_death(struct hp_node *node, uint64_t incarnation);

/* Takes no new commands. With `force`, ends the running ones too. */
void hp_node_retire(struct hp_node *node, bool force);
bool hp_node_serves_others(const struct hp_node *node); /* It is in another's tree, or about to be. */
bool hp_node_has_calls(const struct hp_node *node);
bool hp_node_is_retired(const struct hp_node *node);
bool hp_node_is_done(const struct hp_node *node);

/* A retired node still serves the calls that its own commands make, and questions about its tree. */
bool hp_node_takes(const struct hp_node *node, const Hp__Request *request);
/* Takes over a local client's link, and answers the request on it. */
void hp_node_serve(struct hp_node *node, struct hp_link *client, const Hp__Request *request);

/* ---- Being dialled. A node that a login has started has that login's ticket, whose secret opens links and
 * whose base starts commands. When the login's session ends, retire the node. */

void hp_ticket_issue(struct hp_node *node, const uint8_t *secret);
/* Lets the ticket start commands from now on, for that long. Copies the base. */
void hp_ticket_validate(struct hp_node *node, const Hp__Base *base, hp_time lifetime);
/* Borrows its secret and strings, and has no addresses yet. Its `ticket` is 0 if the node has none. */
Hp__Contact hp_ticket_contact(struct hp_node *node);

/* What lies between us and the dialler. Only on plain TCP is a link closed by the dialler's own kernel. */
enum hp_medium { HP_PLAIN_TCP, HP_SSH_CHANNEL, HP_OTHER_MEDIUM /* RDMA, NAT or a proxy */ };

/* A link to be carried to a peer that has proved the ticket's secret. */
struct hp_link *hp_ticket_admit(struct hp_node *node, enum hp_medium medium);

/* ---- What a check reports */

void hp_name_checked(struct hp_name *name, const Hp__Stamps *stamps); /* NULL if it has failed. */

/* ---- What a session reports */

void hp_downlink_note(struct hp_downlink *downlink, Hp__Phase phase, uint32_t level, const char *text);
void hp_downlink_answered(struct hp_downlink *downlink, const Hp__Answer *answer);
void hp_downlink_ended(struct hp_downlink *downlink, const struct hp_error *error); /* Calls log_out. */

/* ---- What a process reports */

void hp_command_refused(struct hp_command *command, const struct hp_error *error); /* Calls release. */
void hp_command_started(struct hp_command *command);
void hp_command_measured(struct hp_command *command, const Hp__Fate *fate);
void hp_command_exited(struct hp_command *command, uint32_t status, uint32_t signal);
/* Its status will not count. */
void hp_command_failed(struct hp_command *command, const struct hp_error *error);

/* Output: add at most `room` bytes to the buffer, then call hp_command_wrote. */
size_t hp_command_room(const struct hp_command *command, enum hp_stream stream);
struct hp_buffer *hp_command_output(struct hp_command *command, enum hp_stream stream);
void hp_command_wrote(struct hp_command *command);
void hp_command_output_ended(struct hp_command *command); /* Both streams. */

const struct hp_buffer *hp_command_input(const struct hp_command *command, bool *ended);
void hp_command_read(struct hp_command *command, size_t length);
void hp_command_input_closed(struct hp_command *command);
