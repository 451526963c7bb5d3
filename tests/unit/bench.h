/* One real node, facing peers that the test speaks for. */
#pragma once

#include "protocol/node.h"
#include "tests/unit/move.h"
#include "tests/unit/unit.h"

enum { MOST_PEERS = 8, MOST_LOGINS = 16, KINDS = HP__MESSAGE__BODY_FATE + 1 };

struct peer {
    struct hp_link *ours, *nodes; /* The node's is NULL once it has closed it. */
    Hp__Message *latest[KINDS];
    uint64_t latest_id[KINDS];
    size_t counts[KINDS];
    bool deaf; /* It reads nothing for now. */
};

static struct {
    struct hp_node *node;
    struct peer peers[MOST_PEERS];
    size_t peer_count;
    struct hp_downlink *logins[MOST_LOGINS];
    size_t login_count, spawn_count;
    uint64_t last_random;
} bench;

static uint8_t secret[HP_SECRET_SIZE];

#define HEARD(peer, KIND) ((peer)->latest[HP__MESSAGE__BODY_##KIND])
#define COUNT_OF(peer, KIND) ((peer)->counts[HP__MESSAGE__BODY_##KIND])
#define ID_OF(peer, KIND) ((peer)->latest_id[HP__MESSAGE__BODY_##KIND])

static inline void remember(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                            struct hp_path *path)
{
    struct peer *peer = owner;

    (void)path;
    if (!message)
        return;
    hp_message_free(peer->latest[message->body_case]);
    peer->latest[message->body_case] = hp_message_copy(message);
    peer->latest_id[message->body_case] = frame->id;
    peer->counts[message->body_case]++;
}

static inline void ignore(void *item)
{
    (void)item;
}

static inline void on_close(void *carrier)
{
    ((struct peer *)carrier)->nodes = NULL;
}

static inline struct peer *peer_new(struct hp_link *link)
{
    static const struct hp_link_owner owner = { .received = remember };
    static const struct hp_link_carrier carrier = { .wake = ignore, .close = on_close };
    struct peer *peer = &bench.peers[bench.peer_count++];

    peer->ours = hp_link_new(&owner, peer);
    peer->nodes = link;
    hp_link_carry(link, &carrier, peer);
    return peer;
}

static inline void settle(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        hp_node_run(bench.node);
        for (struct peer *peer = bench.peers; peer < bench.peers + bench.peer_count; peer++) {
            moved |= move(peer->ours, peer->nodes, hp_node_now(bench.node));
            moved |= !peer->deaf && move(peer->nodes, peer->ours, hp_node_now(bench.node));
        }
    }
}

/* With a `hop`, the peer claims to pass the message on from that downlink. */
static inline void say(struct peer *peer, uint32_t hop, uint64_t id, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(id, message);

    hp_link_send(peer->ours, &frame, &(struct hp_path){ hop > 0, { hop } });
    settle();
}

static inline uint64_t count_up(void *context)
{
    (void)context;
    return ++bench.last_random;
}

static inline void dial(void *context, struct hp_link *link, const Hp__Dial *order)
{
    (void)context;
    (void)order;
    peer_new(link);
}

static inline void *log_in(void *context, struct hp_downlink *downlink, const Hp__Login *login,
                           struct hp_error *error)
{
    (void)login;
    (void)error;
    bench.logins[bench.login_count++] = downlink;
    return context;
}

static inline void *spawn(void *context, struct hp_command *command, const Hp__Job *job,
                          struct hp_error *error)
{
    (void)context;
    (void)command;
    (void)job;
    bench.spawn_count++;
    hp_fail(error, HP__CODE__SPAWN, "only counted");
    return NULL;
}

static inline int set_up(void **state)
{
    static const struct hp_io io = {
        .context = &bench,
        .random = count_up,
        .retired = ignore,
        .dial = dial,
        .log_in = log_in,
        .log_out = ignore,
        .spawn = spawn,
    };

    (void)state;
    memset(&bench, 0, sizeof bench);
    bench.node = hp_node_new(&io, "here", 1, "socket", 0);
    return 0;
}

static inline int tear_down(void **state)
{
    (void)state;
    hp_node_free(bench.node);
    for (struct peer *peer = bench.peers; peer < bench.peers + bench.peer_count; peer++) {
        hp_link_free(peer->ours);
        for (size_t i = 0; i < KINDS; i++)
            hp_message_free(peer->latest[i]);
    }
    return 0;
}

static inline struct peer *ask_for(const Hp__Request *request)
{
    struct peer *client = peer_new(hp_link_new(NULL, NULL));

    hp_node_serve(bench.node, client->nodes, request);
    settle();
    return client;
}

static inline struct peer *call(char **hosts, size_t count)
{
    Hp__Request request = HP__REQUEST__INIT;

    request.hosts = hosts;
    request.n_hosts = count;
    request.settings = (char *[]){ "verbose=1" };
    request.n_settings = 1;
    request.launcher_daemon = true;
    return ask_for(&request);
}

static inline Hp__Contact contact_of(uint64_t incarnation)
{
    static char *addresses[] = { "address" };
    Hp__Contact contact = HP__CONTACT__INIT;

    contact.incarnation = incarnation;
    contact.secret = (ProtobufCBinaryData){ sizeof secret, secret };
    contact.addresses = addresses;
    contact.n_addresses = HP_COUNT(addresses);
    return contact;
}

static inline void pick_up(struct peer *dialled)
{
    hp_link_opened(dialled->nodes, hp_node_now(bench.node), "address");
    settle();
}

static inline void welcome(struct peer *child)
{
    Hp__Welcome answer = HP__WELCOME__INIT;

    answer.epoch = HEARD(child, JOIN)->join->epoch;
    say(child, 0, 0, HP_MESSAGE(WELCOME, welcome, &answer));
}

/* Answers one of the node's logins, and joins its tree. */
static inline struct peer *become_child(size_t login, bool shares_home)
{
    struct peer *child = &bench.peers[bench.peer_count];
    Hp__Contact contact = contact_of(1000 + login);
    Hp__Answer answer = HP__ANSWER__INIT;

    answer.contact = &contact;
    answer.shares_home = shares_home;
    hp_downlink_answered(bench.logins[login], &answer);
    settle();
    pick_up(child);
    welcome(child);
    return child;
}

static inline void report_exit(struct peer *peer, uint32_t hop, uint64_t id)
{
    Hp__Exit exit = HP__EXIT__INIT;

    exit.lengths = (uint64_t[HP_OUTPUTS]){ 0 };
    exit.n_lengths = HP_OUTPUTS;
    say(peer, hop, id, HP_MESSAGE(EXIT, exit, &exit));
}

#define ON_A_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
