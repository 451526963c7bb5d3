/* No host gains a hold on another. */
#include <sys/resource.h>

#include "agent/bootstrap/diagnosis.h"
#include "agent/bootstrap/greeting.h"
#include "tests/unit/bench.h"

#define LIFETIME (60 * HP_SECOND)
enum { MOST_LEGS = 16 };

/* Logs in to the node, and gives it a seat. */
static struct peer *become_parent(void)
{
    hp_ticket_issue(bench.node, secret);
    hp_ticket_validate(bench.node, &(Hp__Base)HP__BASE__INIT, LIFETIME);
    struct peer *parent = peer_new(hp_ticket_admit(bench.node, HP_PLAIN_TCP));
    say(parent, 0, 0, HP_MESSAGE(JOIN, join, &(Hp__Join)HP__JOIN__INIT));
    return parent;
}

static void order_work(struct peer *peer, uint32_t hop)
{
    Hp__Start start = HP__START__INIT;

    start.deadline = 2 * LIFETIME;
    say(peer, hop, 100, HP_MESSAGE(START, start, &start));
    say(peer, hop, 101, HP_MESSAGE(LOGIN, login, &(Hp__Login)HP__LOGIN__INIT));
}

static void order_everything(struct peer *peer, uint32_t hop)
{
    Hp__Contact contact = contact_of(1);
    Hp__Dial order = HP__DIAL__INIT;

    order.contact = &contact;
    order_work(peer, hop);
    say(peer, hop, 102, HP_MESSAGE(DIAL, dial, &order));
    say(peer, hop, 0, HP_MESSAGE(RETIRE, retire, &(Hp__Retire)HP__RETIRE__INIT));
}

static void expect_success_from(struct peer *child, const struct peer *client, uint64_t index)
{
    assert_null(HEARD(client, RESULT));
    report_exit(child, 0, ID_OF(child, START));
    assert_non_null(HEARD(client, RESULT));
    assert_null(HEARD(client, RESULT)->result->failure);
    assert_int_equal(ID_OF(client, RESULT), index);
}

TEST(the_end_that_dialled_is_obeyed)
{
    order_everything(become_parent(), 0);
    assert_int_equal(bench.spawn_count, 1);
    assert_int_equal(bench.login_count, 1);
    assert_int_equal(bench.peer_count, 2);
    assert_true(hp_node_is_retired(bench.node));
}

TEST(a_child_is_not_obeyed)
{
    call((char *[]){ "child" }, 1);
    struct peer *child = become_child(0, true);

    say(child, 0, 0, HP_MESSAGE(JOIN, join, &(Hp__Join)HP__JOIN__INIT));
    for (uint32_t hop = 0; hop < MOST_LEGS; hop++)
        order_everything(child, hop);
    assert_int_equal(bench.spawn_count, 0);
    assert_int_equal(bench.login_count, 1);
    assert_int_equal(bench.peer_count, 2);
    assert_false(hp_node_is_retired(bench.node));
}

TEST(a_leaf_cannot_speak_for_another_host)
{
    struct peer *client = call((char *[]){ "leaf", "other" }, 2);
    struct peer *leaf = become_child(0, false), *other = become_child(1, true);
    Hp__Report closed = HP__REPORT__INIT;

    closed.state = HP__REPORT__STATE__CLOSED;
    for (uint32_t leg = 1; leg < MOST_LEGS; leg++) {
        report_exit(leaf, leg, ID_OF(other, START));
        say(leaf, 0, leg, HP_MESSAGE(REPORT, report, &closed));
    }
    expect_success_from(other, client, 1);
}

TEST(only_hosts_that_may_relay_are_introduced)
{
    static const struct {
        char *name;
        bool asker_shares_home, host_shares_home;
        uint8_t logins;
        bool introduced;
    } rows[] = {
        { "by-a-relay-for-a-relay", true, true, 2, true },
        { "by-a-relay-for-a-leaf", true, false, 2, false },
        { "by-a-leaf", false, true, 1, false },
        { "-oProxyCommand=x", true, true, 1, false },
        { "root@host", true, true, 1, false },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        call((char *[]){ "asker" }, 1);
        struct peer *asker = become_child(0, rows[i].asker_shares_home);
        Hp__Ask ask = HP__ASK__INIT;
        ask.host = rows[i].name;
        ask.parent_command = ID_OF(asker, START);
        say(asker, 0, 1, HP_MESSAGE(ASK, ask, &ask));
        if (bench.login_count > 1)
            become_child(1, rows[i].host_shares_home);
        const Hp__Message *reply = HEARD(asker, ANSWER);
        if (bench.login_count != rows[i].logins || !reply ||
            (reply->answer->contact != NULL) != rows[i].introduced)
            fail_msg("%s: misjudged", rows[i].name);
        tear_down(state);
        set_up(state);
    }
}

TEST(an_expired_ticket_starts_nothing)
{
    struct peer *parent = become_parent();

    hp_node_set_time(bench.node, LIFETIME);
    order_work(parent, 0);
    assert_int_equal(bench.spawn_count + bench.login_count, 0);
    assert_int_equal(HEARD(parent, REFUSAL)->refusal->failure->code, HP__CODE__RELOGIN);
}

TEST(junk_costs_only_its_own_link)
{
    static const char no_frame[] = "GET / HTTP/1.1\r\nHost: here\r\n\r\n";
    static const struct hp_frame no_message = { .payload = (const uint8_t *)"\xff", .length = 1 };
    struct peer *client = call((char *[]){ "babbler", "other" }, 2);
    struct peer *babbler = become_child(0, true), *other = become_child(1, true), *parent = become_parent();

    hp_buffer_add_text(hp_link_inbox(babbler->nodes), no_frame);
    hp_link_received(babbler->nodes, 0);
    hp_link_send(parent->ours, &no_message, NULL);
    settle();
    assert_null(babbler->nodes);
    assert_null(parent->nodes);
    expect_success_from(other, client, 1);
}

/* Valid until the next call. */
static Hp__Event *event_of_size(size_t size)
{
    static char text[(1 << 20) + 1];
    static Hp__Event event = HP__EVENT__INIT;

    memset(text, 'x', size);
    text[size] = '\0';
    event.text = text;
    return &event;
}

TEST(a_flood_of_events_or_notices_does_not_pile_up_for_a_slow_caller)
{
    enum { SIZE = 32 << 10, FITTING = HP_SPARE_BACKLOG / SIZE };
    struct peer *client = call((char *[]){ "flooder" }, 1), *flooder = become_child(0, true);
    size_t events_before = COUNT_OF(client, EVENT);
    Hp__Event *event = event_of_size(SIZE);

    client->deaf = true;
    for (size_t i = 0; i < FITTING; i++) {
        event->text[0] = (char)('A' + i % 2); /* Equal frames would merge. */
        say(flooder, 0, ID_OF(flooder, START), HP_MESSAGE(REMOTE_EVENT, remote_event, event));
        say(flooder, 0, ID_OF(flooder, START), HP_MESSAGE(NOTICE, notice, event));
    }
    client->deaf = false;
    settle();
    assert_in_range(COUNT_OF(client, EVENT) - events_before + COUNT_OF(client, NOTICE), FITTING * 99 / 100,
                    FITTING);
    expect_success_from(flooder, client, 0);
}

TEST(a_child_that_asks_but_does_not_read_loses_its_link)
{
    call((char *[]){ "child" }, 1);
    struct peer *child = become_child(0, true);
    const Hp__Message *ask = HP_MESSAGE(ASK, ask, &(Hp__Ask)HP__ASK__INIT);
    struct hp_frame answers = { .payload = (uint8_t *)event_of_size(1 << 20)->text, .length = 1 << 20 };

    child->deaf = true;
    say(child, 0, 1, ask);
    assert_non_null(child->nodes);
    for (; answers.id < 256; answers.id++) /* These stand for millions. */
        hp_link_send(child->nodes, &answers, NULL);
    say(child, 0, 2, ask);
    assert_null(child->nodes);
}

__attribute__((weak)) void
__asan_init(void); /* NOLINT(bugprone-reserved-identifier): the runtime's own name */

/* ASan needs terabytes of addresses, so it goes without. */
static void cap_memory(rlim_t bytes)
{
    struct rlimit limit;

    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = __asan_init ? limit.rlim_max : HP_MIN(bytes, limit.rlim_max);
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
}

TEST(introductions_are_counted_and_share_the_callers_environment)
{
    Hp__Request request = HP__REQUEST__INIT;

    request.hosts = (char *[]){ "asker" };
    request.environment = &event_of_size(100 << 10)->text;
    request.n_hosts = request.n_environment = 1;
    ask_for(&request);
    struct peer *asker = become_child(0, true);
    Hp__Ask ask = HP__ASK__INIT;

    ask.host = "other";
    ask.parent_command = ID_OF(asker, START);
    cap_memory(128 << 20);
    for (uint64_t id = 1; id <= 16384; id++)
        hp_link_send_message(asker->ours, id, HP_MESSAGE(ASK, ask, &ask));
    say(asker, 0, 0, HP_MESSAGE(ASK, ask, &ask));
    cap_memory(RLIM_INFINITY);
    assert_int_equal(COUNT_OF(asker, ANSWER), 1);
    assert_non_null(strstr(HEARD(asker, ANSWER)->answer->failure->why, "at most 16384"));
}

TEST(a_start_is_not_sent_again_for_ever)
{
    struct peer *client = call((char *[]){ "child" }, 1), *child = become_child(0, true);
    Hp__Failure failure = HP__FAILURE__INIT;
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    failure.code = HP__CODE__LATE;
    refusal.failure = &failure;
    for (size_t i = 0; i < 100; i++) {
        struct hp_frame frame = hp_message_frame(ID_OF(child, START), HP_MESSAGE(REFUSAL, refusal, &refusal));
        frame.offset = COUNT_OF(child, START);
        hp_link_send(child->ours, &frame, NULL);
        settle();
    }
    assert_int_equal(COUNT_OF(child, START), 65);
    assert_int_equal(HEARD(client, RESULT)->result->outcome, HP__OUTCOME__NOT_STARTED);
}

/* The origin would pass the address on in a Dial, which is a little longer. */
TEST(a_message_that_fills_a_frame_harms_no_call)
{
    enum { LENGTH = HP_MAX_PAYLOAD - 16 };
    struct peer *client = call((char *[]){ "babbler", "other" }, 2);
    struct peer *babbler = become_child(0, false), *other = become_child(1, true);
    char *address = memset(hp_alloc(LENGTH + 1), 'x', LENGTH);
    Hp__RdmaPorts ports = HP__RDMA_PORTS__INIT;

    ports.addresses = &address;
    ports.n_addresses = 1;
    hp_node_set_time(bench.node, HP_SECOND); /* RDMA is not tried at once. */
    say(babbler, 0, 0, HP_MESSAGE(RDMA_PORTS, rdma_ports, &ports));
    free(address);
    expect_success_from(other, client, 1);
}

TEST(a_host_cannot_close_a_trace_before_another_has_answered)
{
    Hp__Request request = HP__REQUEST__INIT;
    Hp__Trace answer = HP__TRACE__INIT;

    call((char *[]){ "hasty", "other" }, 2);
    struct peer *hasty = become_child(0, false), *other = become_child(1, true);
    request.kind = HP__REQUEST__KIND__TRACE;
    struct peer *client = ask_for(&request);
    for (int i = 0; i < 2; i++)
        say(hasty, 0, ID_OF(hasty, QUERY), HP_MESSAGE(TRACE, trace, &answer));
    assert_null(HEARD(client, TRACE));
    say(other, 0, ID_OF(other, QUERY), HP_MESSAGE(TRACE, trace, &answer));
    assert_non_null(HEARD(client, TRACE));
}

/* The error is shown, and saved in a trace. */
TEST(a_failed_login_quotes_no_part_of_a_greeting)
{
    Hp__Contact contact = contact_of(1);
    Hp__Greeting greeting = HP__GREETING__INIT;

    contact.secret = (ProtobufCBinaryData){ HP_SECRET_SIZE, memset((uint8_t[HP_SECRET_SIZE]){ 0 }, 0xab, 8) };
    greeting.contact = &contact;
    char *line = hp_greeting_line(&greeting);
    for (size_t length = 0; length < strlen(line); length++) {
        for (int stream = 0; stream < HP_OUTPUTS; stream++) {
            struct hp_buffer received[HP_OUTPUTS] = { 0 };
            struct hp_error error = { 0 };
            hp_buffer_add(&received[stream], line, length);
            assert_null(hp_greeting_find(&received[HP_STDOUT]));
            hp_diagnose_login(HP_IN_OUR_COMMAND, 0, &received[HP_STDOUT], &received[HP_STDERR], &error);
            if (strstr(error.why, "abab"))
                fail_msg("%s", error.why);
            hp_buffer_free(&received[HP_STDOUT]);
            hp_buffer_free(&received[HP_STDERR]);
        }
    }
    free(line);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_BENCH(the_end_that_dialled_is_obeyed),
        ON_A_BENCH(a_child_is_not_obeyed),
        ON_A_BENCH(a_leaf_cannot_speak_for_another_host),
        ON_A_BENCH(only_hosts_that_may_relay_are_introduced),
        ON_A_BENCH(an_expired_ticket_starts_nothing),
        ON_A_BENCH(junk_costs_only_its_own_link),
        ON_A_BENCH(a_flood_of_events_or_notices_does_not_pile_up_for_a_slow_caller),
        ON_A_BENCH(a_child_that_asks_but_does_not_read_loses_its_link),
        ON_A_BENCH(introductions_are_counted_and_share_the_callers_environment),
        ON_A_BENCH(a_start_is_not_sent_again_for_ever),
        ON_A_BENCH(a_host_cannot_close_a_trace_before_another_has_answered),
        cmocka_unit_test(a_failed_login_quotes_no_part_of_a_greeting),
        ON_A_BENCH(a_message_that_fills_a_frame_harms_no_call),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
