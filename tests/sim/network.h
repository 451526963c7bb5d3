/* Connections as kernels keep them, and the services that agents reach over them. */
#pragma once

#include "tests/sim/world.h"

struct socket {
    struct connection *connection;
    struct socket *peer;
    struct host *host;
    struct hp_entry entry;
    struct task task;        /* Its owner reads and writes. */
    struct hp_timer transit; /* Its kernel sends. */
    hp_time back_off;        /* Between retransmissions; 0 while packets get through. */
    struct hp_buffer unsent, unread;
    Hp__Code said, heard; /* How this end has closed, and how the other has. */
    struct hp_link *link;
    bool flowing; /* The handshake is over, and the bytes are the link's. */
};

/* A handshake is played as single bytes, so that it suffers from faults as all else does. */
struct service {
    Hp__Code (*accept)(struct connection *connection); /* Gives the far end to an agent, or says why not. */
    void (*greeted)(struct socket *socket);
    void (*failed)(struct socket *socket, const struct hp_error *error); /* Without a link. Optional. */
    void (*closing)(struct socket *socket);                              /* Optional. */
};

struct connection {
    struct socket near, far;
    const struct service *service;
    void *state; /* The service's, freed with the connection. */
    enum { CONNECTING, SETTING_UP, ACCEPTED } stage;
    bool filtered;
    hp_time connect_by, set_up_time;
};

/* socket.c. A new connection has its first greeting on the way. */
struct connection *connection_new(const struct service *service, void *state, struct host *from,
                                  struct host *to);
void connection_break(struct connection *connection, Hp__Code code); /* Both ends hear it. */
void socket_give(struct socket *socket, struct agent *agent);
void socket_greet(struct socket *socket);
void socket_carry(struct socket *socket, struct hp_link *link);
void socket_close(struct socket *socket); /* May be repeated within one event. */

/* client.c */
Hp__Code client_accept(struct connection *connection);

/* tcp.c */
extern const struct service tcp_service, rdma_service;
Hp__RdmaPorts *rdma_listen(void *context, const Hp__Listen *order);
void tcp_dial(void *context, struct hp_link *link, const Hp__Dial *order);
void *tcp_probe(void *context, const char *address);
bool tcp_end_probe(void *item);
void tcp_shake_hands(struct socket *socket, uint64_t ticket_id, const char *address);

/* ssh.c */
extern const struct service ssh_service;
void *ssh_log_in(void *context, struct hp_downlink *downlink, const Hp__Login *login, struct hp_error *error);
void ssh_open_channel(void *session, struct hp_link *link);
void ssh_log_out(void *session);
void *ssh_check(void *context, struct hp_name *name, const Hp__Check *order);
void ssh_cancel_check(void *item);
