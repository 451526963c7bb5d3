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
};

static struct {
    struct hp_rendezvous rendezvous;
    char own_name[108];
    ino_t inode;
    char *program;
    uint64_t program_stamp;
    struct event *accepting, *checking;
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

/* Only a login can tell that another host has replaced it. */
static bool is_outdated_by(const Hp__Arrival *login)
{
    return program_was_replaced() ||
           (strcmp(login->program, door.program) == 0 && login->program_stamp != door.program_stamp) ||
           hp_traits_have_other_groups(&hp_agent.traits.message, login->traits);
}

/* Retires, if an agent started by the visitor would serve it better. Returns whether we are retired. */
static bool retire_for(const Hp__Traits *theirs, const Hp__Arrival *login)
{
    if (theirs && (hp_traits_exceed(theirs, &hp_agent.traits.message) || (login && is_outdated_by(login))))
        hp_node_retire(hp_agent.node, false);
    return hp_node_is_retired(hp_agent.node);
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
    const Hp__Request *request = kind == HP__MESSAGE__BODY_REQUEST ? message->request : NULL;
    const Hp__Arrival *arrival = kind == HP__MESSAGE__BODY_ARRIVAL ? message->arrival : NULL;

    (void)frame;
    (void)path;
    if (request ? retire_for(request->traits, NULL)
                : arrival && !arrival->resume && retire_for(arrival->traits, arrival)) {
        send_away(visitor);
    } else if (request) {
        serve(visitor, request);
    } else {
        if (kind == HP__MESSAGE__BODY_OBITUARY)
            hp_node_learn_of_death(hp_agent.node, message->obituary->incarnation);
        else if (arrival && arrival->inherited)
            hp_arrival_greet(arrival, visitor->link, visitor->connection);
        visitor_free(visitor);
    }
}

static void on_closed(void *owner, const struct hp_error *error)
{
    (void)error;
    visitor_free(owner);
}

static void on_connection(int listener, short what, void *item)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    static const struct hp_error full = { HP__CODE__SPAWN, "the agent has run out of file descriptors" };
    Hp__Failure failure = hp_error_pack(&full);
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    (void)what;
    (void)item;
    refusal.failure = &failure;
    int fd = hp_accept(listener, HP_MESSAGE(REFUSAL, refusal, &refusal));
    if (fd < 0 || !hp_peer_is_us(fd)) {
        hp_close(&fd);
        return;
    }
    struct visitor *visitor = hp_alloc(sizeof *visitor);
    visitor->fd = fd;
    visitor->link = hp_link_new(&callbacks, visitor);
    visitor->connection = hp_connection_new(fd);
    hp_list_append(&door.visitors, &visitor->entry, visitor);
    hp_connection_carry(visitor->connection, visitor->link);
    hp_connection_read(visitor->connection);
}

static ino_t inode_at(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 ? found.st_ino : 0;
}

void hp_door_link_ssh_config(const struct hp_rendezvous *rendezvous)
{
    static char file[PATH_MAX]; /* Looked up once, before there is a loop to block. */
    const struct passwd *account = door.accepting ? NULL : getpwuid(geteuid());
    char *name = hp_format("%s/" HP_SSH_CONFIG_LINK, rendezvous->folder), old[PATH_MAX] = "";

    if (account)
        snprintf(file, sizeof file, "%s/.ssh/config", account->pw_dir);
    if (readlink(name, old, sizeof old - 1) > 0 && strcmp(old, file) != 0)
        unlink(name);
    (void)!symlink(file, name); /* Without it, clients go by $HOME. */
    free(name);
}

static void listen_on(int listener, const char *path)
{
    hp_event_close(&door.accepting);
    door.accepting = hp_event_new(listener, EV_READ, on_connection, NULL);
    door.inode = inode_at(path);
    event_add(door.accepting, NULL);
}

/* Cleaners of /tmp remove sockets that are in use. If another agent has come meanwhile, we make way. */
static void restore_names(void)
{
    const char *shared_name = door.rendezvous.socket;
    struct hp_error error = { 0 };

    if (inode_at(door.own_name) == 0 && hp_rendezvous_make_folder(&door.rendezvous, &error) == 0) {
        int listener = hp_listen_at(door.own_name);
        if (listener >= 0)
            listen_on(listener, door.own_name);
        hp_door_link_ssh_config(&door.rendezvous);
    }
    if (hp_node_is_retired(hp_agent.node))
        return;
    ino_t shared = inode_at(shared_name);
    if (shared == 0 ? link(door.own_name, shared_name) < 0 && errno == EEXIST : shared != door.inode)
        hp_node_retire(hp_agent.node, false);
}

static void on_check(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    hp_agent_now();
    restore_names();
    if (program_was_replaced())
        hp_node_retire(hp_agent.node, false);
    hp_event_after(door.checking, CHECK_EVERY);
}

static void remove_if_killed(const char *name, pid_t pid, bool lives)
{
    if (!lives || pid == getpid())
        unlink(name);
}

void hp_door_open(int listener, const struct hp_rendezvous *rendezvous)
{
    door.rendezvous = *rendezvous;
    door.program = hp_program_path(0);
    door.program_stamp = hp_stamp_file(0, "/proc/self/exe");
    snprintf(door.own_name, sizeof door.own_name, "%s.%d", rendezvous->socket, getpid());
    hp_rendezvous_each(rendezvous, remove_if_killed);
    listen_on(listener, link(rendezvous->socket, door.own_name) == 0 ? door.own_name : rendezvous->socket);
    door.checking = hp_event_new(-1, 0, on_check, NULL);
    hp_event_after(door.checking, CHECK_EVERY);
}

void hp_door_retire(void *context)
{
    (void)context;
    if (inode_at(door.rendezvous.socket) == door.inode)
        unlink(door.rendezvous.socket);
}

void hp_door_close(void)
{
    unlink(door.own_name);
    hp_event_close(&door.accepting);
    hp_event_free(&door.checking);
    HP_EACH (struct visitor, visitor, &door.visitors, entry)
        send_away(visitor);
}

const struct hp_rendezvous *hp_door_rendezvous(void)
{
    return &door.rendezvous;
}
