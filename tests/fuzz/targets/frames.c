/* A node whose parents and children send it anything, while callers, logins, commands and time go on.
 * Each step is a letter of the table below, and the bytes from which it draws its choices. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/targets/frames/bench.h"
#include "tests/fuzz/targets/frames/draw.h"

static struct hp_error draw_error(void)
{
    return (struct hp_error){ (Hp__Code)(1 + draw(HP__CODE__TRANSPORT)), "why" };
}

/* NULL if the one drawn cannot speak. */
static struct peer *draw_peer(void)
{
    struct peer *peer = &bench.peers[draw(HP_MAX(bench.peer_count, 1))];

    return peer->nodes && peer->ours && !peer->opening ? peer : NULL;
}

static void call(void)
{
    static char *hosts[] = { "a", "b", "c", "d", "e", "a" };
    static char *settings[] = { "transport=ssh", "lost-after=2", "fanout=2",  "direct-logins=1",
                                "verbose=3",     "relays=*",     "timeout=3", "idle-timeout=1" };
    Hp__Request request = HP__REQUEST__INIT;
    size_t first = draw(HP_COUNT(settings));
    int flags = (int)draw(256);

    request.settings = settings + first;
    request.n_settings = draw(HP_COUNT(settings) - first + 1);
    request.kind = draw(2) ? (Hp__Request__Kind)draw(HP__REQUEST__KIND__FOLLOW + 1) : HP__REQUEST__KIND__RUN;
    request.hosts = hosts;
    request.n_hosts = request.kind <= HP__REQUEST__KIND__DOWN ? draw(HP_COUNT(hosts) + 1) : 0;
    request.program = "program";
    request.ssh_path = "ssh";
    request.saves_trace = request.wants_usage = flags & 1;
    request.has_stdin = flags & 2;
    request.launcher_daemon = flags & 4;
    request.fail_fast = request.force = flags & 8;
    request.at_once = flags & 16 ? 2 : 0;
    request.archive_size = flags & 128 && request.kind == HP__REQUEST__KIND__RUN ? 8 : 0;
    request.unheard = flags & 32;
    request.parent_seat = request.parent_command = flags & 64 ? 1 : 0;
    if (bench_has_room())
        bench_add_client(&request);
}

static void be_dialled(void)
{
    if (bench_has_room())
        bench_add_parent(draw(2));
}

static void send_from(struct peer *peer, struct hp_frame *frame)
{
    size_t place = draw(REMEMBERED);
    struct hp_path path = peer->heard[place].path;

    frame->id = draw(2) ? draw_number() : peer->heard[place].id;
    frame->offset = draw(2) ? draw_number() % (INT64_MAX / 2 + 1) : peer->heard[place].offset;
    for (size_t hops = draw(4); hops > 1 && path.depth < HP_MAX_DEPTH; hops--)
        path.hops[path.depth++] = (uint32_t)draw_number();
    hp_link_send(peer->ours, frame, &path);
}

static void send_message(void)
{
    struct peer *peer = draw_peer();
    struct hp_buffer packed = { 0 };

    draw_message(&packed, &hp__message__descriptor);
    if (peer && !peer->is_client)
        send_from(peer, &(struct hp_frame){ .payload = packed.bytes, .length = packed.length });
    hp_buffer_free(&packed);
}

static void send_frame(void)
{
    struct peer *peer = draw_peer();
    struct hp_frame frame = { 0 };

    frame.type = (enum hp_frame_type)draw(HP_FRAME_BEAT + 1);
    frame.stream = (enum hp_stream)draw(HP_CONTROL + 1);
    frame.payload = draw_bytes(&frame.length);
    if (peer)
        send_from(peer, &frame);
}

static void send_bytes(void)
{
    struct peer *peer = draw_peer();
    size_t length;
    const uint8_t *bytes = draw_bytes(&length);

    if (!peer)
        return;
    hp_buffer_add(hp_link_inbox(peer->nodes), bytes, length);
    hp_link_received(peer->nodes, hp_node_now(bench.node));
}

static void hang_up(void)
{
    struct peer *peer = &bench.peers[draw(HP_MAX(bench.peer_count, 1))];
    struct hp_link *link = peer->nodes;
    struct hp_error error = draw_error();

    peer->nodes = NULL;
    if (link)
        hp_link_closed(link, &error);
}

static void advance_login(void)
{
    struct session *session = &bench.sessions[draw(HP_MAX(bench.session_count, 1))];
    struct hp_error error = draw_error();
    Hp__Answer answer = HP__ANSWER__INIT;
    int flags = (int)draw(16);

    answer.shares_home = flags & 1;
    answer.own_host = flags & 2;
    answer.without_channel = flags & 4;
    if (session->downlink && flags & 8)
        hp_downlink_ended(session->downlink, &error);
    else
        bench_answer(session, answer);
}

static void advance_command(void)
{
    struct process *process = &bench.processes[draw(HP_MAX(bench.process_count, 1))];
    struct hp_command *command = process->command;
    size_t event = draw(6);
    bool ended;

    if (!command)
        return;
    if (event == 4 && !process->started) {
        hp_command_refused(command, &(struct hp_error){ HP__CODE__SPAWN, "why" });
        return;
    }
    process->started = true;
    hp_command_started(command);
    hp_command_read(command, hp_command_input(command, &ended)->length);
    if (event <= HP_STDERR && !process->output_ended && hp_command_room(command, (enum hp_stream)event) > 0) {
        hp_buffer_add_text(hp_command_output(command, (enum hp_stream)event), "x");
        hp_command_wrote(command);
    } else if (event == 2) {
        process->output_ended = true;
        hp_command_output_ended(command);
    } else if (event == 5) {
        hp_command_input_closed(command);
    } else {
        hp_command_exited(command, (uint32_t)draw(2), 0);
    }
}

static void wait_a_while(void)
{
    for (size_t steps = 1 + draw(8); steps > 0; steps--) {
        hp_node_set_time(bench.node, bench.clock += HP_BEAT_INTERVAL * 3 / 4);
        bench_settle();
    }
}

static void change_mood(void)
{
    bench.obliging = !bench.obliging;
}

static const struct {
    char letter;
    void (*take)(void);
} steps[] = {
    { 'c', call },         { 'd', be_dialled },  { 'm', send_message },  { 'f', send_frame },
    { 'b', send_bytes },   { 'h', hang_up },     { 'l', advance_login }, { 'p', advance_command },
    { 'w', wait_a_while }, { 'o', change_mood },
};

void fuzz(char *input, size_t length)
{
    draw_from(input, length);
    bench_open();
    while (can_draw()) {
        size_t byte = draw(256), step = byte % HP_COUNT(steps);
        for (size_t i = 0; i < HP_COUNT(steps); i++)
            step = byte == (size_t)steps[i].letter ? i : step;
        steps[step].take();
        bench_settle();
    }
    bench_close();
}
