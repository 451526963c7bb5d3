#include "tests/fuzz/targets/frames/bench.h"

#include <string.h>

#include "tests/unit/move.h"

enum { MOST_ROUNDS = 16 };

struct bench bench;

static uint8_t secret[HP_SECRET_SIZE];
static Hp__Base base = HP__BASE__INIT;

static Hp__Contact *new_contact(void)
{
    static char *addresses[] = { "address" };
    static Hp__RdmaPorts ports = HP__RDMA_PORTS__INIT;
    static Hp__Contact contact = HP__CONTACT__INIT;

    contact.incarnation = ++bench.last_number;
    contact.secret = (ProtobufCBinaryData){ sizeof secret, secret };
    contact.addresses = ports.addresses = addresses;
    contact.n_addresses = ports.n_addresses = HP_COUNT(addresses);
    contact.rdma = contact.incarnation % 2 ? &ports : NULL;
    return &contact;
}

static void reply(struct peer *peer, uint64_t id, const Hp__Message *message, const struct hp_path *path)
{
    struct hp_frame frame = hp_message_frame(id, message);

    hp_link_send(peer->ours, &frame, path);
}

static void oblige(struct peer *peer, uint64_t id, const Hp__Message *order, const struct hp_path *path)
{
    Hp__Welcome welcome = HP__WELCOME__INIT;
    Hp__Answer answer = HP__ANSWER__INIT;
    Hp__Report report = HP__REPORT__INIT;

    if (order->body_case == HP__MESSAGE__BODY_JOIN) {
        welcome.epoch = order->join->epoch;
        reply(peer, id, HP_MESSAGE(WELCOME, welcome, &welcome), path);
    } else if (order->body_case == HP__MESSAGE__BODY_LOGIN) {
        answer.contact = new_contact();
        answer.shares_home = true;
        reply(peer, id, HP_MESSAGE(ANSWER, answer, &answer), path);
    } else if (order->body_case == HP__MESSAGE__BODY_DIAL) {
        report.state = HP__REPORT__STATE__OPEN;
        reply(peer, id, HP_MESSAGE(REPORT, report, &report), path);
    }
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *unused,
                     struct hp_path *path)
{
    struct peer *peer = owner;
    Hp__Message *message = hp_message_parse(frame);

    (void)unused;
    if (!message)
        return;
    size_t place = peer->heard_count++ % REMEMBERED;
    peer->heard[place].id = frame->id;
    peer->heard[place].offset = frame->offset;
    peer->heard[place].path = *path;
    if (bench.obliging)
        oblige(peer, frame->id, message, path);
    hp_message_free(message);
}

static void ignore(void *item)
{
    (void)item;
}

static void on_junk(void *owner, const struct hp_error *error) /* A relay passes on what it is given. */
{
    struct peer *peer = owner;

    (void)error;
    hp_link_free(peer->ours);
    peer->ours = NULL;
}

static void on_close(void *carrier)
{
    ((struct peer *)carrier)->nodes = NULL;
}

static bool kernel_answers(void *carrier)
{
    return ((struct peer *)carrier - bench.peers) % 2;
}

static struct peer *peer_new(struct hp_link *link)
{
    static const struct hp_link_owner owner = { .received = on_frame, .closed = on_junk };
    static const struct hp_link_carrier carrier = { ignore, on_close, kernel_answers };
    struct peer *peer = &bench.peers[bench.peer_count++];

    peer->ours = hp_link_new(&owner, peer);
    peer->nodes = link;
    hp_link_carry(link, &carrier, peer);
    return peer;
}

static uint64_t count_up(void *context)
{
    (void)context;
    return ++bench.last_number;
}

static void open_channel(void *session, struct hp_link *link)
{
    (void)session;
    if (bench_has_room()) /* Else it never opens. */
        peer_new(link)->opening = true;
}

static void dial(void *context, struct hp_link *link, const Hp__Dial *order)
{
    (void)order;
    open_channel(context, link);
}

static Hp__RdmaPorts *listen_for_rdma(void *context, const Hp__Listen *order)
{
    (void)context;
    (void)order;
    return hp_message_copy(&(Hp__RdmaPorts)HP__RDMA_PORTS__INIT);
}

static void *probe(void *context, const char *address)
{
    (void)context;
    return *address ? &bench : NULL;
}

static bool end_probe(void *item)
{
    (void)item;
    return bench.obliging;
}

static void *check(void *context, struct hp_name *name, const Hp__Check *order)
{
    (void)context;
    (void)name;
    (void)order;
    return NULL;
}

static void *log_in(void *context, struct hp_downlink *downlink, const Hp__Login *login,
                    struct hp_error *error)
{
    (void)context;
    (void)login;
    if (bench.session_count == MOST) {
        hp_fail(error, HP__CODE__CONNECT, "the bench is full");
        return NULL;
    }
    bench.sessions[bench.session_count].downlink = downlink;
    return &bench.sessions[bench.session_count++];
}

static void log_out(void *session)
{
    ((struct session *)session)->downlink = NULL;
}

static void *spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error)
{
    (void)context;
    (void)job;
    if (bench.process_count == MOST) {
        hp_fail(error, HP__CODE__SPAWN, "the bench is full");
        return NULL;
    }
    bench.processes[bench.process_count].command = command;
    return &bench.processes[bench.process_count++];
}

static void control(void *process, uint8_t order)
{
    (void)process;
    (void)order;
}

static void release(void *process)
{
    ((struct process *)process)->command = NULL;
}

void bench_open(void)
{
    static const struct hp_io io = {
        .random = count_up,
        .retired = ignore,
        .dial = dial,
        .listen = listen_for_rdma,
        .probe = probe,
        .end_probe = end_probe,
        .log_in = log_in,
        .open_channel = open_channel,
        .log_out = log_out,
        .check = check,
        .spawn = spawn,
        .wake = ignore,
        .control = control,
        .release = release,
    };

    memset(&bench, 0, sizeof bench);
    bench.obliging = true;
    bench.node = hp_node_new(&io, "here", 1, "socket", 0);
}

void bench_close(void)
{
    hp_node_free(bench.node);
    for (size_t i = 0; i < bench.peer_count; i++)
        hp_link_free(bench.peers[i].ours);
}

static bool carry(struct peer *peer)
{
    if (!peer->opening)
        return move(peer->ours, peer->nodes, hp_node_now(bench.node)) ||
               move(peer->nodes, peer->ours, hp_node_now(bench.node));
    if (!bench.obliging || !peer->nodes)
        return false;
    peer->opening = false;
    hp_link_opened(peer->nodes, hp_node_now(bench.node), "address");
    return true;
}

void bench_answer(struct session *session, Hp__Answer answer)
{
    if (!session->downlink || session->answered)
        return;
    session->answered = true;
    answer.contact = new_contact();
    hp_downlink_answered(session->downlink, &answer);
}

void bench_settle(void)
{
    Hp__Answer answer = HP__ANSWER__INIT;
    bool moved = true;

    answer.shares_home = true;
    for (size_t round = 0; moved && round < MOST_ROUNDS; round++) {
        moved = false;
        hp_node_run(bench.node);
        for (size_t i = 0; bench.obliging && i < bench.session_count; i++)
            bench_answer(&bench.sessions[i], answer);
        hp_node_run(bench.node);
        for (size_t i = 0; i < bench.peer_count; i++)
            moved |= carry(&bench.peers[i]);
    }
}

bool bench_has_room(void)
{
    return bench.peer_count < HP_COUNT(bench.peers);
}

void bench_add_client(const Hp__Request *request)
{
    struct peer *client = peer_new(hp_link_new(NULL, NULL));

    client->is_client = true;
    hp_node_serve(bench.node, client->nodes, request);
}

void bench_add_parent(bool over_ssh)
{
    Hp__Join join = HP__JOIN__INIT;

    hp_ticket_issue(bench.node, secret);
    hp_ticket_validate(bench.node, &base, 60 * HP_SECOND);
    join.seat = 1;
    reply(peer_new(hp_ticket_admit(bench.node, over_ssh ? HP_SSH_CHANNEL : HP_PLAIN_TCP)), 0,
          HP_MESSAGE(JOIN, join, &join), NULL);
}
