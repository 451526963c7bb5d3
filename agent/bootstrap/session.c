#include "agent/bootstrap/session.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bootstrap/base.h"
#include "agent/bootstrap/greeting.h"
#include "agent/bootstrap/home.h"
#include "agent/child.h"
#include "protocol/base/text.h"
#include "protocol/settings.h"
#include "system/os.h"
#include "system/talk.h"

#define SOCKET_RETURNS_WITHIN (3 * HP_SECOND)
enum { MOST_TRIES = 10, TLS_HANDSHAKE_RECORD = 22 };

static int find_agent(struct hp_rendezvous *rendezvous, pid_t pid, struct hp_error *error)
{
    if (pid == 0)
        return hp_rendezvous_join(rendezvous, hp_agent_start, rendezvous, error);

    /* An agent without its socket is about to exit, or to make a new one, which refuses until it listens. */
    bool was_missing = false;
    for (hp_time deadline = hp_clock() + SOCKET_RETURNS_WITHIN; hp_clock() < deadline; poll(NULL, 0, 10)) {
        int fd = hp_rendezvous_connect(rendezvous, pid);
        if (fd >= 0)
            return fd;
        was_missing |= errno == ENOENT;
        if ((errno == ECONNREFUSED && !was_missing) || !hp_process_is_named(pid, "hproxy-agent"))
            return hp_fail(error, HP__CODE__DEAD, "a new login finds it gone");
    }
    return hp_fail(error, HP__CODE__LINK, "its agent's socket has been removed");
}

/* Returns the agent's greeting, with the channel's socket in `channel`; or NULL. */
static Hp__Greeting *arrive(Hp__Arrival *arrival, const struct hp_settings *settings, pid_t pid,
                            struct hp_rendezvous *rendezvous, int *channel, struct hp_error *error)
{
    Hp__Greeting *greeting = NULL;

    for (int tries = 0; !greeting && error->code == HP__CODE__NONE; tries++) {
        if (tries == MOST_TRIES)
            hp_fail(error, HP__CODE__LOCAL, "each agent there ends as soon as it has started");
        if (error->code != HP__CODE__NONE ||
            hp_rendezvous_open(rendezvous, settings->runtime_dir, settings->job, error) < 0)
            break;
        struct hp_talk agent = { .fd = find_agent(rendezvous, pid, error) };
        hp_talk_send(agent.fd, HP_MESSAGE(ARRIVAL, arrival, arrival));
        Hp__Message *reply = hp_talk_receive_message(&agent, true);
        if (reply && reply->body_case == HP__MESSAGE__BODY_GREETING)
            greeting = hp_message_copy(reply->greeting);
        else if (reply && reply->body_case == HP__MESSAGE__BODY_REFUSAL)
            *error = hp_error_unpack(reply->refusal->failure);
        *channel = agent.passed.count > 0 ? agent.passed.at[0] : -1;
        hp_message_free(reply);
        hp_talk_close(&agent);
    }
    return greeting;
}

static int print_to_stdout(const char *line)
{
    return hp_write_all(STDOUT_FILENO, line, strlen(line));
}

static int print_greeting(Hp__Greeting greeting, const char *connection, hp_greeting_printer *print)
{
    struct hp_token token, proof;

    if (greeting.contact && hp_token_read(&token, false)) {
        proof = hp_token_prove(&token, greeting.contact->secret);
        greeting.home_proof = (ProtobufCBinaryData){ .data = proof.bytes, .len = sizeof proof.bytes };
    }
    greeting.connection = (char *)connection;
    char *line = hp_greeting_line(&greeting);
    int result = print(line);
    free(line);
    return result;
}

/* Returns true if it ends with an obituary. Each side always reads, so waiting in a write cannot deadlock. */
static bool bridge(int channel, Hp__Obituary *obituary)
{
    static uint8_t bytes[HP_CHUNK];
    struct pollfd from[] = { { .fd = STDIN_FILENO, .events = POLLIN }, { .fd = channel, .events = POLLIN } };
    const int to[] = { channel, STDOUT_FILENO };
    struct hp_obituary_reader reader = { 0 };
    bool tls_began = false;

    while (poll(from, HP_COUNT(from), -1) > 0 || errno == EINTR) {
        for (size_t i = 0; i < HP_COUNT(from); i++) {
            ssize_t got = from[i].revents ? read(from[i].fd, bytes, sizeof bytes) : -1;
            if (got < 0 && (!from[i].revents || errno == EAGAIN))
                continue;
            if (got <= 0)
                return false;
            if (from[i].fd == STDIN_FILENO &&
                hp_obituary_read(&reader, bytes, (size_t)got, &obituary->incarnation))
                return true;
            const uint8_t *start = tls_began ? bytes : memchr(bytes, TLS_HANDSHAKE_RECORD, (size_t)got);
            tls_began = start != NULL;
            if (start && hp_write_all(to[i], start, (size_t)(bytes + got - start)) < 0)
                return false;
        }
    }
    return false;
}

static void carry(int channel, struct hp_rendezvous *rendezvous, pid_t pid)
{
    Hp__Obituary obituary = HP__OBITUARY__INIT;

    if (!bridge(channel, &obituary))
        return;
    int agent = find_agent(rendezvous, pid, &(struct hp_error){ 0 });
    hp_talk_send(agent, HP_MESSAGE(OBITUARY, obituary, &obituary));
    hp_close(&agent);
}

static bool caller_has_gone(void)
{
    return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLRDHUP }, 1, 0) > 0;
}

static void serve_login(pid_t pid, const struct hp_strings *assignments, hp_greeting_printer *print)
{
    struct hp_error error = { 0 };
    struct hp_settings settings;
    struct hp_rendezvous rendezvous;
    struct hp_traits traits;
    Hp__Arrival arrival = HP__ARRIVAL__INIT;
    int channel = -1;

    hp_settings_parse(&settings, assignments->at, assignments->count, &error);
    hp_traits_read_own(&traits);
    bool has_shell = print == print_to_stdout && settings.bootstrap != HP_BOOTSTRAP_LOCAL;
    arrival.inherited = has_shell ? hp_base_from_login() : hp_base_from_passwd();
    arrival.traits = &traits.message;
    arrival.settings = assignments->at;
    arrival.n_settings = assignments->count;
    const char *connection =
        hp_variable(arrival.inherited->environment, arrival.inherited->n_environment, "SSH_CONNECTION");
    arrival.connection = (char *)connection;
    arrival.resume = pid != 0;
    arrival.program = hp_program_path(0);
    arrival.program_stamp = hp_stamp_file(0, "/proc/self/exe");
    Hp__Greeting *greeting = arrive(&arrival, &settings, pid, &rendezvous, &channel, &error);

    Hp__Greeting apology = HP__GREETING__INIT;
    if (error.code == HP__CODE__LOCAL)
        error.code = HP__CODE__NO_AGENT;
    Hp__Failure failure = hp_error_pack(&error);
    apology.failure = &failure;
    if (print_greeting(greeting ? *greeting : apology, connection, print) == 0 && greeting &&
        greeting->contact && channel >= 0 && chdir("/") == 0)
        carry(channel, &rendezvous, (pid_t)greeting->contact->pid);
    hp_message_free(greeting);
    hp_message_free(arrival.inherited);
    free(arrival.program);
}

bool hp_session_speaks(const char *version)
{
    if (strtol(version, NULL, 10) == HP_WIRE_VERSION)
        return true;
    fprintf(stderr, "hproxy-agent there is version %s, and the caller's is %s\n", HP_LOGIN_VERSION, version);
    return false;
}

void hp_session_serve(char **words, size_t count, hp_greeting_printer *print)
{
    struct hp_strings assignments = { 0 };
    pid_t pid = (pid_t)strtol(words[0], NULL, 10);

    hp_strings_add_all(&assignments, words + 1, count - 1);
    hp_title_set("hproxy-session");
    serve_login(pid, &assignments, print);
    hp_strings_free(&assignments);
}

int hp_session_main(char **words, size_t count)
{
    if (!hp_session_speaks(words[0]) || count < 2)
        return HP_WRONG_VERSION;
    if (!caller_has_gone()) /* Else it gave up on slow rc files, and wants no agent now. */
        hp_session_serve(words + 1, count - 1, print_to_stdout);
    return 0;
}
