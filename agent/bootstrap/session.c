#include "agent/bootstrap/session.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/bootstrap/base.h"
#include "agent/bootstrap/greeting.h"
#include "agent/bootstrap/home.h"
#include "agent/child.h"
#include "protocol/base/text.h"
#include "protocol/settings.h"
#include "system/agent_socket.h"
#include "system/os.h"
#include "system/talk.h"

#define NO_EARLIER_AGENT "new"
enum { RENEWED_WITHIN_SECONDS = 2 };

/* Sends the arrival on `fd`, and closes that. Returns the agent's greeting, with the channel's socket in
 * `channel`; or NULL. */
static Hp__Greeting *arrive(int fd, Hp__Arrival *arrival, int *channel)
{
    struct hp_talk agent = { .fd = fd };

    hp_talk_send(agent.fd, HP_MESSAGE(ARRIVAL, arrival, arrival));
    Hp__Message *reply = hp_talk_receive_message(&agent, true);
    bool greeted = reply && reply->body_case == HP__MESSAGE__BODY_GREETING;
    Hp__Greeting *greeting = greeted ? hp_message_copy(reply->greeting) : NULL;
    *channel = agent.passed.count > 0 ? agent.passed.at[0] : -1;
    hp_message_free(reply);
    hp_talk_close(&agent);
    return greeting;
}

static Hp__Greeting *start_agent(Hp__Arrival *arrival, const struct hp_settings *settings, int *channel,
                                 struct hp_error *error)
{
    struct hp_rendezvous rendezvous;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        hp_fail(error, HP__CODE__SPAWN, "cannot make a socket: %s", strerror(errno));
        return NULL;
    }
    hp_rendezvous_init(&rendezvous, settings->runtime_dir, settings->job);
    hp_agent_start(pair[1], &rendezvous, true, error);
    hp_close(&pair[1]);
    Hp__Greeting *greeting = arrive(pair[0], arrival, channel);
    if (!greeting)
        hp_fail(error, HP__CODE__LOCAL, "its agent ends as soon as it has started");
    return greeting;
}

char *hp_session_place(const char *ssh_connection)
{
    char address[64] = "";

    sscanf(ssh_connection, "%*s %*s %63s", address);
    return hp_format("%s/%s/%u", hp_host_name(), address, geteuid());
}

/* A name may have come to mean another machine or user, where an agent's absence proves nothing. */
static Hp__Greeting *resume(Hp__Arrival *arrival, const char *socket, const char *machine, int *channel,
                            struct hp_error *error)
{
    int fd = hp_agent_socket_connect(socket);
    bool is_gone = fd < 0 && errno == ECONNREFUSED;
    Hp__Greeting *greeting = arrive(fd, arrival, channel);
    char *place = hp_session_place(arrival->connection);

    if (is_gone && strcmp(machine, place) == 0)
        hp_fail(error, HP__CODE__DEAD, "a new login finds it gone");
    else if (is_gone)
        hp_fail(error, HP__CODE__LINK, "its name now leads to %s, and its agent is on %s", place, machine);
    else if (!greeting)
        hp_fail(error, HP__CODE__LINK, "its agent takes no connection");
    free(place);
    return greeting;
}

/* NULL if that agent is gone or stopped, or would not give commands what this login does. */
static Hp__Greeting *renew(Hp__Arrival *arrival, const char *socket, int *channel)
{
    int fd = hp_agent_socket_connect(socket);

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = RENEWED_WITHIN_SECONDS },
               sizeof(struct timeval));
    return arrive(fd, arrival, channel);
}

/* `earlier` is NO_EARLIER_AGENT, SOCKET or SOCKET@MACHINE. */
static Hp__Greeting *find_agent(Hp__Arrival *arrival, const struct hp_settings *settings, char *earlier,
                                int *channel, struct hp_error *error)
{
    char *machine = strchr(earlier, '@');
    Hp__Greeting *greeting = NULL;

    if (machine) {
        *machine++ = '\0';
        arrival->resume = true;
        return resume(arrival, earlier, machine, channel, error);
    }
    if (strcmp(earlier, NO_EARLIER_AGENT) != 0)
        greeting = renew(arrival, earlier, channel);
    return greeting ? greeting : start_agent(arrival, settings, channel, error);
}

static int print_to_stdout(Hp__Greeting *greeting)
{
    char *line = hp_greeting_line(greeting);
    int result = hp_write_all(STDOUT_FILENO, line, strlen(line));

    free(line);
    return result;
}

static int print_greeting(Hp__Greeting greeting, const char *connection, hp_greeting_printer *print)
{
    struct hp_token token, proof;

    if (greeting.contact && hp_token_read(&token, false)) {
        proof = hp_token_prove(&token, greeting.contact->secret);
        greeting.home_proof = (ProtobufCBinaryData){ .data = proof.bytes, .len = sizeof proof.bytes };
    }
    greeting.connection = (char *)connection;
    return print(&greeting);
}

/* Returns true if it ends with an obituary. Each side always reads, so waiting in a write cannot deadlock. */
static bool bridge(int channel, Hp__Obituary *obituary)
{
    static uint8_t bytes[HP_CHUNK];
    struct pollfd from[] = { { .fd = STDIN_FILENO, .events = POLLIN }, { .fd = channel, .events = POLLIN } };
    const int to[] = { channel, STDOUT_FILENO };
    struct hp_obituary_reader reader = { 0 };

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
            if (hp_write_all(to[i], bytes, (size_t)got) < 0)
                return false;
        }
    }
    return false;
}

static void carry(int channel, const char *socket)
{
    Hp__Obituary obituary = HP__OBITUARY__INIT;

    if (!bridge(channel, &obituary))
        return;
    int agent = hp_agent_socket_connect(socket);
    hp_talk_send(agent, HP_MESSAGE(OBITUARY, obituary, &obituary));
    hp_close(&agent);
}

static bool caller_has_gone(void)
{
    return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLRDHUP }, 1, 0) > 0;
}

static void serve_login(char *earlier, const struct hp_strings *assignments, hp_greeting_printer *print)
{
    struct hp_error error = { 0 };
    struct hp_settings settings;
    Hp__Arrival arrival = HP__ARRIVAL__INIT;
    Hp__Greeting *greeting = NULL;
    bool is_in_step = print != print_to_stdout;
    int channel = -1;

    hp_settings_parse(&settings, assignments->at, assignments->count, &error);
    bool has_shell = !is_in_step && settings.bootstrap != HP_BOOTSTRAP_LOCAL;
    arrival.inherited = has_shell ? hp_base_from_login() : hp_base_from_passwd();
    arrival.fingerprint = hp_base_fingerprint(arrival.inherited);
    arrival.lifetime = is_in_step ? HP_LIFETIME_IN_A_JOB : settings.login_lifetime;
    arrival.settings = assignments->at;
    arrival.n_settings = assignments->count;
    const char *connection =
        hp_variable(arrival.inherited->environment, arrival.inherited->n_environment, "SSH_CONNECTION");
    arrival.connection = (char *)connection;
    if (error.code == HP__CODE__NONE)
        greeting = find_agent(&arrival, &settings, earlier, &channel, &error);

    Hp__Greeting apology = HP__GREETING__INIT;
    if (error.code == HP__CODE__LOCAL)
        error.code = HP__CODE__NO_AGENT;
    Hp__Failure failure = hp_error_pack(&error);
    apology.failure = &failure;
    if (print_greeting(greeting ? *greeting : apology, connection, print) == 0 && greeting &&
        greeting->contact && channel >= 0 && chdir("/") == 0)
        carry(channel, greeting->contact->socket);
    hp_message_free(greeting);
    hp_message_free(arrival.inherited);
}

char *hp_session_word_for(const Hp__Login *order)
{
    if (*order->resumes_on)
        return hp_format("%s@%s", order->agent, order->resumes_on);
    return hp_strdup(*order->agent ? order->agent : NO_EARLIER_AGENT);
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
    char *earlier = hp_strdup(words[0]); /* The title overwrites the arguments. */

    hp_strings_add_all(&assignments, words + 1, count - 1);
    hp_title_set("hproxy-session");
    serve_login(earlier, &assignments, print);
    free(earlier);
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
