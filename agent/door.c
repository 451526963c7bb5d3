#include "agent/door.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bootstrap/arrival.h"
#include "agent/link/connection.h"
#include "agent/scope.h"
#include "protocol/base/list.h"
#include "system/os.h"

#define CHECK_EVERY (2 * HP_SECOND)

/* A connection that has not yet said what it wants. */
struct visitor {
    struct hp_entry entry;
    struct hp_link *link;
    struct hp_connection *connection;
    int fd;
    bool came_by_rendezvous;
};

static struct {
    struct hp_rendezvous rendezvous;
    struct hp_agent_socket own;
    int first_fd, own_fd;
    ino_t inode; /* Of our socket at the rendezvous. */
    char *program;
    struct event *at_rendezvous, *at_own_socket, *checking;
    struct hp_list visitors;
} door;

static void visitor_free(struct visitor *visitor)
{
    hp_list_remove(&visitor->entry);
    hp_link_free(visitor->link);
    free(visitor);
}

static void send_away(struct visitor *visitor)
{
    hp_link_send_message(visitor->link, 0, HP_BARE(RETRY, retry));
    visitor_free(visitor);
}

/* Its path then gains " (deleted)", or NFS renames it. The file itself may be on a server that hangs. */
static bool program_was_replaced(void)
{
    char *path = hp_program_path(0);
    bool replaced = strcmp(path, door.program) != 0;

    free(path);
    return replaced;
}

/* The rendezvous has sorted its callers. A nested call comes to its command's agent whatever it has changed.
 */
static bool may_serve(const struct visitor *visitor, const Hp__Request *request)
{
    bool is_alike = visitor->came_by_rendezvous || !request->traits ||
                    (request->context == door.rendezvous.context &&
                     !hp_traits_exceed(request->traits, &hp_agent.traits.message));

    return is_alike && hp_node_takes(hp_agent.node, request);
}

static void serve(struct visitor *visitor, const Hp__Request *request)
{
    /* A caller that gave up while we were stopped must not have its command start now. */
    if (poll(&(struct pollfd){ .fd = visitor->fd, .events = POLLRDHUP }, 1, 0) == 0) {
        hp_scope_add_leader((pid_t)request->job_leader, visitor->fd);
        hp_node_serve(hp_agent.node, visitor->link, request);
        visitor->link = NULL;
    }
    visitor_free(visitor);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct visitor *visitor = owner;
    Hp__Message__BodyCase kind = message ? message->body_case : HP__MESSAGE__BODY__NOT_SET;

    (void)frame;
    (void)path;
    if (kind == HP__MESSAGE__BODY_REQUEST) {
        if (may_serve(visitor, message->request))
            serve(visitor, message->request);
        else
            send_away(visitor);
        return;
    }
    if (kind == HP__MESSAGE__BODY_OBITUARY)
        hp_node_learn_of_death(hp_agent.node, message->obituary->incarnation);
    else if (kind == HP__MESSAGE__BODY_ARRIVAL && door.own.is_logins && message->arrival->inherited)
        hp_arrival_greet(message->arrival, visitor->link, visitor->connection);
    visitor_free(visitor);
}

static void on_closed(void *owner, const struct hp_error *error)
{
    (void)error;
    visitor_free(owner);
}

static void admit(int fd, bool came_by_rendezvous)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    struct visitor *visitor = hp_alloc(sizeof *visitor);

    visitor->fd = fd;
    visitor->came_by_rendezvous = came_by_rendezvous;
    visitor->link = hp_link_new(&callbacks, visitor);
    visitor->connection = hp_connection_new(fd);
    hp_list_append(&door.visitors, &visitor->entry, visitor);
    hp_connection_carry(visitor->connection, visitor->link);
    hp_connection_read(visitor->connection);
}

static void on_connection(int listener, short what, void *item)
{
    static const struct hp_error full = { HP__CODE__SPAWN, "the agent has run out of file descriptors" };
    Hp__Failure failure = hp_error_pack(&full);
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    (void)what;
    (void)item;
    refusal.failure = &failure;
    int fd = hp_accept(listener, HP_MESSAGE(REFUSAL, refusal, &refusal));
    if (fd >= 0 && hp_peer_is_us(fd))
        admit(fd, listener != door.own_fd);
    else
        hp_close(&fd);
}

static ino_t inode_at(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 ? found.st_ino : 0;
}

void hp_door_link_ssh_config(const struct hp_rendezvous *rendezvous)
{
    static char file[PATH_MAX]; /* Looked up once, before there is a loop to block. */
    const struct passwd *account = door.checking ? NULL : getpwuid(geteuid());
    char *name = hp_format("%s/" HP_SSH_CONFIG_LINK, rendezvous->directory), old[PATH_MAX] = "";

    if (account)
        snprintf(file, sizeof file, "%s/.ssh/config", account->pw_dir);
    if (readlink(name, old, sizeof old - 1) > 0 && strcmp(old, file) != 0)
        unlink(name);
    (void)!symlink(file, name); /* Without it, clients go by $HOME. */
    free(name);
}

static void listen_at_rendezvous(int listener)
{
    hp_event_close(&door.at_rendezvous);
    door.at_rendezvous = hp_event_new(listener, EV_READ, on_connection, NULL);
    door.inode = inode_at(door.rendezvous.socket);
    event_add(door.at_rendezvous, NULL);
}

/* Cleaners of /tmp remove sockets that are in use. If another agent has come meanwhile, we make way: a link
 * never replaces a name, as a bind after an unlink could. */
static void restore_rendezvous(void)
{
    const char *name = door.rendezvous.socket;

    if (inode_at(name) == 0 && hp_rendezvous_open(&door.rendezvous, &(struct hp_error){ 0 }) == 0) {
        char *draft = hp_format("%s/%d", door.rendezvous.directory, getpid());
        int listener = hp_listen_at(draft);
        if (listener >= 0 && link(draft, name) == 0)
            listen_at_rendezvous(listener);
        else
            hp_close(&listener);
        unlink(draft);
        free(draft);
        hp_door_link_ssh_config(&door.rendezvous);
    }
    ino_t found = inode_at(name);
    if (found != 0 && found != door.inode)
        hp_node_retire(hp_agent.node, false);
}

static void on_check(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_agent_now();
    if (door.at_rendezvous && !hp_node_is_retired(hp_agent.node))
        restore_rendezvous();
    if (program_was_replaced())
        hp_node_retire(hp_agent.node, false);
    hp_event_after(door.checking, CHECK_EVERY);
}

int hp_door_prepare(int fd, const struct hp_rendezvous *rendezvous, bool is_logins)
{
    uint64_t random;

    hp_random_bytes(&random, sizeof random);
    door.rendezvous = *rendezvous;
    door.first_fd = fd;
    door.program = hp_program_path(0);
    door.own_fd = hp_agent_socket_listen(&door.own, rendezvous, is_logins, random);
    return door.own_fd < 0 ? -1 : 0;
}

void hp_door_open(void)
{
    door.at_own_socket = hp_event_new(door.own_fd, EV_READ, on_connection, NULL);
    event_add(door.at_own_socket, NULL);
    door.checking = hp_event_new(-1, 0, on_check, NULL);
    hp_event_after(door.checking, CHECK_EVERY);
    if (door.own.is_logins)
        admit(door.first_fd, false);
    else
        listen_at_rendezvous(door.first_fd);
}

void hp_door_retire(void *context)
{
    (void)context;
    if (door.at_rendezvous && inode_at(door.rendezvous.socket) == door.inode)
        unlink(door.rendezvous.socket);
}

void hp_door_close(void)
{
    hp_event_close(&door.at_rendezvous);
    hp_event_close(&door.at_own_socket);
    hp_event_free(&door.checking);
    HP_EACH (struct visitor, visitor, &door.visitors, entry)
        send_away(visitor);
}

const struct hp_rendezvous *hp_door_rendezvous(void)
{
    return &door.rendezvous;
}

const struct hp_agent_socket *hp_door_socket(void)
{
    return &door.own;
}
