/* Moves, stalls, renewals and logins, at moments too narrow or too late for a test with real agents. */
#include "protocol/stream.h"
#include "tests/unit/bench.h"

static Hp__Request request_for(Hp__Request__Kind kind, char **host)
{
    static char *settings[] = { "direct-logins=1" };
    Hp__Request request = HP__REQUEST__INIT;

    request.kind = kind;
    request.hosts = host;
    request.n_hosts = host != NULL;
    request.settings = settings;
    request.n_settings = HP_COUNT(settings);
    request.program = "program";
    return request;
}

static struct peer *ask(Hp__Request__Kind kind, char *host)
{
    Hp__Request request = request_for(kind, host ? &host : NULL);

    return ask_for(&request);
}

static struct peer *bring_up_child(void)
{
    ask(HP__REQUEST__KIND__UP, "child");
    return become_child(0, true);
}

/* Returns its new link, over RDMA. Until the welcome there, orders still take the old one, and are lost. */
static struct peer *begin_move(struct peer *child)
{
    struct peer *moved = &bench.peers[bench.peer_count];
    Hp__RdmaPorts ports = HP__RDMA_PORTS__INIT;

    ports.addresses = (char *[]){ "address" };
    ports.n_addresses = 1;
    hp_node_set_time(bench.node, HP_SECOND); /* RDMA is not tried at once. */
    say(child, 0, 0, HP_MESSAGE(RDMA_PORTS, rdma_ports, &ports));
    pick_up(moved);
    return moved;
}

/* What a seat says when a Sync lists a downlink that it has never heard of. */
static void deny_knowing(struct peer *relay, uint64_t downlink)
{
    Hp__Failure failure = HP__FAILURE__INIT;
    Hp__Report report = HP__REPORT__INIT;

    assert_int_equal(HEARD(relay, SYNC)->sync->downlinks[HEARD(relay, SYNC)->sync->n_downlinks - 1],
                     downlink);
    failure.code = HP__CODE__LINK;
    report.state = HP__REPORT__STATE__CLOSED;
    report.failure = &failure;
    say(relay, 0, downlink, HP_MESSAGE(REPORT, report, &report));
}

/* The child beats, so its link stays well. */
static void pass_seconds(struct peer *child, int count)
{
    while (count-- > 0) {
        hp_node_set_time(bench.node, hp_node_now(bench.node) + HP_SECOND);
        hp_link_send(child->ours, &(struct hp_frame){ .type = HP_FRAME_BEAT }, NULL);
        move(child->ours, child->nodes, hp_node_now(bench.node));
        settle();
    }
}

static void end_latest_login(Hp__Code cause)
{
    hp_downlink_ended(bench.logins[bench.login_count - 1], &(struct hp_error){ .code = cause });
    settle();
}

static struct peer *keep_child_busy(void)
{
    ask(HP__REQUEST__KIND__RUN, "child");
    struct peer *child = become_child(0, true);
    say(child, 0, ID_OF(child, START), HP_BARE(STARTED, started));
    return child;
}

TEST(a_relay_that_missed_a_login_is_asked_again)
{
    struct peer *relay = bring_up_child(), *moved = begin_move(relay);

    ask(HP__REQUEST__KIND__UP, "grandchild");
    welcome(moved);
    deny_knowing(moved, ID_OF(relay, LOGIN));
    assert_int_equal(COUNT_OF(moved, LOGIN), 1);
    assert_int_equal(bench.login_count, 1);
}

TEST(a_relay_that_missed_a_dial_is_asked_again)
{
    struct peer *relay = bring_up_child();
    Hp__Contact contact = contact_of(2000);
    Hp__Answer answer = HP__ANSWER__INIT;

    ask(HP__REQUEST__KIND__UP, "grandchild");
    struct peer *moved = begin_move(relay);
    answer.contact = &contact;
    answer.shares_home = true;
    say(relay, 0, ID_OF(relay, LOGIN), HP_MESSAGE(ANSWER, answer, &answer));
    welcome(moved);
    deny_knowing(moved, ID_OF(relay, DIAL));
    assert_int_equal(COUNT_OF(moved, DIAL), 1);
}

TEST(a_missed_goodbye_is_said_again)
{
    struct peer *child = bring_up_child(), *moved = begin_move(child);

    say(child, 0, 0, HP_MESSAGE(LEAVING, leaving, &(Hp__Leaving)HP__LEAVING__INIT));
    assert_int_equal(COUNT_OF(child, GOODBYE), 1);
    welcome(moved);
    assert_int_equal(COUNT_OF(moved, GOODBYE), 1);
}

TEST(a_missed_query_is_sent_again)
{
    struct peer *child = bring_up_child(), *moved = begin_move(child);
    struct peer *client = ask(HP__REQUEST__KIND__TRACE, NULL);

    welcome(moved);
    assert_int_equal(COUNT_OF(moved, QUERY), 1);
    say(moved, 0, ID_OF(moved, QUERY), HP_MESSAGE(TRACE, trace, &(Hp__Trace)HP__TRACE__INIT));
    assert_non_null(HEARD(client, TRACE));
    assert_int_equal(HEARD(client, TRACE)->trace->unanswered, 0);
}

static void acknowledge_input(struct peer *child, uint64_t id, uint64_t offset)
{
    hp_link_send(child->ours,
                 &(struct hp_frame){ .type = HP_FRAME_ACK, .stream = HP_STDIN, .id = id, .offset = offset },
                 NULL);
    settle();
}

/* As after a stall: the host has had a window already, and says so while the client is still reading it anew.
 */
TEST(a_copy_goes_on_when_an_acknowledgement_overtakes_the_fetched_bytes)
{
    static const uint8_t chunk[HP_CHUNK];
    Hp__Request request = request_for(HP__REQUEST__KIND__RUN, (char *[]){ "child" });

    request.has_stdin = true;
    request.archive_size = (uint64_t)2 * HP_INPUT_WINDOW;
    struct peer *client = ask_for(&request), *child = become_child(0, true);
    struct hp_frame frame = { HP_FRAME_DATA, HP_STDIN, ID_OF(client, FETCH), 0, chunk, sizeof chunk };
    acknowledge_input(child, ID_OF(child, START), HP_INPUT_WINDOW);
    for (; frame.offset < HP_INPUT_WINDOW; frame.offset += frame.length)
        hp_link_send(client->ours, &frame, NULL);
    settle();
    assert_int_equal(HEARD(client, FETCH)->fetch->to, request.archive_size);
}

TEST(a_renewal_that_fails_leaves_the_old_login_in_use_unless_it_is_refused)
{
    static const Hp__Code causes[] = { HP__CODE__CONNECT, HP__CODE__DENIED, HP__CODE__NO_AGENT };
    Hp__Request request = request_for(HP__REQUEST__KIND__RUN, (char *[]){ "child" });

    request.settings = (char *[]){ "login-lifetime=2" };
    for (size_t i = 0; i < HP_COUNT(causes); i++) {
        ask_for(&request);
        struct peer *child = become_child(0, true);
        hp_node_set_time(bench.node, HP_SECOND);
        ask_for(&request);
        hp_node_set_time(bench.node, 1600 * HP_MILLISECOND);
        settle();
        assert_int_equal(bench.login_count, 2);
        end_latest_login(causes[i]);
        ask_for(&request);
        bool is_refused = causes[i] == HP__CODE__DENIED;
        assert_int_equal(COUNT_OF(child, START), is_refused ? 2 : 3);
        assert_int_equal(bench.login_count, is_refused ? 3 : 2);
        tear_down(state);
        set_up(state);
    }
}

TEST(a_refused_login_is_not_repeated_while_sshd_holds_it_against_us)
{
    struct peer *child = keep_child_busy();

    end_latest_login(HP__CODE__LINK);
    end_latest_login(HP__CODE__DENIED);
    pass_seconds(child, 9);
    assert_int_equal(bench.login_count, 2);
    pass_seconds(child, 1);
    assert_int_equal(bench.login_count, 3);
}

TEST(a_session_that_has_lasted_is_replaced_at_once_however_often)
{
    struct peer *child = keep_child_busy();
    Hp__Contact contact = contact_of(1000);
    Hp__Answer answer = HP__ANSWER__INIT;

    answer.contact = &contact;
    while (bench.login_count < MOST_LOGINS) {
        size_t before = bench.login_count;
        pass_seconds(child, 60);
        end_latest_login(HP__CODE__LINK);
        assert_int_equal(bench.login_count, before + 1);
        hp_downlink_answered(bench.logins[before], &answer);
    }
}

TEST(a_launchers_call_that_follows_a_finished_one_is_of_the_same_launch)
{
    Hp__Request request = request_for(HP__REQUEST__KIND__RUN, (char *[]){ "child" });
    struct peer *child = bring_up_child();

    request.launcher = 42;
    struct peer *client = ask_for(&request);
    uint64_t launch = HEARD(child, START)->start->launch;
    report_exit(child, 0, ID_OF(child, START));
    hp_link_closed(client->nodes, &(struct hp_error){ .code = HP__CODE__HUNG_UP });
    client->nodes = NULL;
    ask_for(&request);
    assert_int_equal(COUNT_OF(child, START), 2);
    assert_int_equal(HEARD(child, START)->start->launch, launch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_BENCH(a_relay_that_missed_a_login_is_asked_again),
        ON_A_BENCH(a_relay_that_missed_a_dial_is_asked_again),
        ON_A_BENCH(a_missed_goodbye_is_said_again),
        ON_A_BENCH(a_missed_query_is_sent_again),
        ON_A_BENCH(a_copy_goes_on_when_an_acknowledgement_overtakes_the_fetched_bytes),
        ON_A_BENCH(a_renewal_that_fails_leaves_the_old_login_in_use_unless_it_is_refused),
        ON_A_BENCH(a_refused_login_is_not_repeated_while_sshd_holds_it_against_us),
        ON_A_BENCH(a_session_that_has_lasted_is_replaced_at_once_however_often),
        ON_A_BENCH(a_launchers_call_that_follows_a_finished_one_is_of_the_same_launch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
