#include "agent/bootstrap/login.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/bootstrap/connector.h"
#include "agent/bootstrap/diagnosis.h"
#include "agent/bootstrap/finder.h"
#include "agent/bootstrap/forced.h"
#include "agent/bootstrap/greeting.h"
#include "agent/bootstrap/home.h"
#include "agent/bootstrap/step.h"
#include "agent/bootstrap/watchdog.h"
#include "agent/child.h"
#include "agent/link/dial.h"
#include "agent/link/tls.h"
#include "protocol/base/text.h"
#include "protocol/launch/wire.h"
#include "protocol/settings.h"
#include "system/os.h"
#include "system/talk.h"

#define LAST_WORDS_WITHIN (2 * HP_SECOND)
#define REFUSAL_COUNTS_FOR (60 * HP_SECOND)
#define FIRST_PATIENCE (10 * HP_SECOND)
#define MOST_SHARED_PATIENCE (60 * HP_SECOND)
#define ANSWER_TO_AN_END_WITHIN HP_SECOND
enum { READ_SIZE = 64 << 10, STDERR_KEPT = 4096 };
enum { CHANNEL, STDERR, PROGRESS, SOCKETS };

struct login {
    struct hp_downlink *downlink; /* NULL once logged out. */
    pid_t connector;              /* 0 once it has ended. */
    struct event *sockets[SOCKETS], *timer;
    struct hp_buffer output, errors, progress;
    hp_time connect_timeout;     /* The one that `timer` keeps. */
    hp_time ssh_connect_timeout; /* ssh's own, which does not count the resolver's time; or 0. */
    Hp__Phase phase;
    struct hp_error failure;
    Hp__Progress *facts; /* The one with the profile. */
    Hp__Premises *premises;
    Hp__Greeting *greeting;
    bool channel_opened;
    char *why_ssh, *forced_note;
    enum hp_login_stage stage;
    bool user_took_part;
    Hp__Login *order;              /* Until the greeting. */
    struct hp_step_login *in_step; /* Where Slurm is tried first. */

    /* A session in which our command has not begun may have slow rc files, or run something else that waits
     * for input. Only the end of its stdin tells which. If ours does begin then, the login is made again. */
    hp_time patience, opened_at, input_ended_at;
    bool begins_again, waited_for_input;
};

/* Since OpenSSH 9.8, sshd shuts out a host after a few refused connections, even if ssh got in after each. */
static hp_time libssh2_rests_until;
/* It grows to fit the site's rc files, so that later logins are made only once. */
static hp_time usual_patience = FIRST_PATIENCE;

static void login_free(struct login *login)
{
    hp_event_free(&login->timer);
    hp_buffer_free(&login->output);
    hp_buffer_free(&login->errors);
    hp_buffer_free(&login->progress);
    hp_message_free(login->facts);
    hp_message_free(login->premises);
    hp_message_free(login->greeting);
    hp_step_log_out(login->in_step);
    hp_message_free(login->order);
    free(login->why_ssh);
    free(login->forced_note);
    free(login);
}

static void kill_connector(const struct login *login)
{
    kill(login->connector, SIGKILL);
    killpg(login->connector, SIGKILL);
}

void hp_log_out(void *item)
{
    struct login *login = item;

    login->downlink = NULL;
    if (login->sockets[CHANNEL])
        shutdown(event_get_fd(login->sockets[CHANNEL]), SHUT_RDWR);
    for (size_t i = 0; i < SOCKETS; i++)
        hp_event_close(&login->sockets[i]);
    if (login->connector == 0)
        login_free(login);
    else if (login->greeting) /* It ends by itself, after it has passed on what we last sent. */
        hp_event_after(login->timer, LAST_WORDS_WITHIN);
    else
        kill_connector(login);
}

/* Returns whether there may be more at once. */
static bool receive(struct login *login, size_t which, struct hp_buffer *buffer)
{
    if (!login->sockets[which])
        return false;
    ssize_t got = recv(event_get_fd(login->sockets[which]), hp_buffer_reserve(buffer, READ_SIZE), READ_SIZE,
                       MSG_DONTWAIT);
    buffer->length += (size_t)HP_MAX(got, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        hp_event_close(&login->sockets[which]);
    return got == READ_SIZE;
}

/* The phases that connect-timeout bounds. What comes before, such as ssh's `Match exec`, may be slow. */
static bool is_connecting(Hp__Phase phase)
{
    return phase == HP__PHASE__IN_RESOLVE || phase == HP__PHASE__IN_CONNECT;
}

static void set_timer(struct login *login, Hp__Phase phase)
{
    bool sshs_time_begins = phase == HP__PHASE__IN_CONNECT && login->ssh_connect_timeout > 0;

    login->connect_timeout = sshs_time_begins ? login->ssh_connect_timeout
                                              : HP_MAX(login->connect_timeout, login->ssh_connect_timeout);
    if (sshs_time_begins || !event_pending(login->timer, EV_TIMEOUT, NULL))
        hp_event_after(login->timer, login->connect_timeout);
}

static void note_session(struct login *login)
{
    if (login->stage != HP_BEFORE_SESSION)
        return;
    login->stage = HP_IN_SESSION;
    login->opened_at = hp_clock();
    event_del(login->timer);
    if (!login->user_took_part) /* A second login would ask again. */
        hp_event_after(login->timer, login->patience);
}

static void take_progress(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct login *login = context;
    const Hp__Progress *progress = message->progress;

    (void)frame;
    if (*progress->text)
        hp_downlink_note(login->downlink, progress->phase, progress->level, progress->text);
    if (*progress->why_ssh && !login->why_ssh)
        login->why_ssh = hp_strdup(progress->why_ssh);
    if (progress->keys_refused)
        libssh2_rests_until = hp_clock() + REFUSAL_COUNTS_FOR;
    login->user_took_part |= progress->user_took_part;
    if (progress->session_opened)
        note_session(login);
    if (*progress->forced_note && !login->forced_note)
        login->forced_note = hp_strdup(progress->forced_note);
    if (progress->connect_timeout > 0)
        login->ssh_connect_timeout = progress->connect_timeout;
    if (is_connecting(progress->phase))
        set_timer(login, progress->phase);
    if (progress->phase != HP__PHASE__IN_WAIT)
        login->phase = progress->phase;
    if (progress->failure && login->failure.code == HP__CODE__NONE)
        login->failure = hp_error_unpack(progress->failure);
    if (progress->premises) {
        hp_message_free(login->premises);
        login->premises = hp_message_copy(progress->premises);
    }
    if (progress->profile && !login->facts)
        login->facts = hp_message_copy(progress);
}

static void read_progress(struct login *login)
{
    while (receive(login, PROGRESS, &login->progress))
        continue;
    hp_wire_read(&login->progress, take_progress, login);
    hp_buffer_shrink(&login->progress);
}

static bool read_errors(struct login *login)
{
    bool more = receive(login, STDERR, &login->errors);

    hp_buffer_drop(&login->errors,
                   login->errors.length - HP_MIN(login->errors.length, login->greeting ? 0 : STDERR_KEPT));
    hp_buffer_shrink(&login->errors);
    return more;
}

static void answer(struct login *login)
{
    const Hp__Progress *facts = login->facts;
    const Hp__Greeting *greeting = login->greeting;
    Hp__Answer answer = HP__ANSWER__INIT;
    struct hp_token token;

    answer.profile = facts ? facts->profile : NULL;
    answer.premises = login->premises;
    answer.own_host = !greeting;
    answer.lifetime = login->user_took_part ? HP_LIFETIME_AFTER_A_PROMPT : 0;
    answer.contact = greeting ? greeting->contact : NULL;
    if (greeting && facts && facts->home_token.len == sizeof token.bytes) {
        memcpy(token.bytes, facts->home_token.data, sizeof token.bytes);
        answer.shares_home = hp_token_verify(&token, greeting->contact->secret, greeting->home_proof);
    }
    if (greeting && login->sockets[CHANNEL])
        hp_watchdog_add(event_get_fd(login->sockets[CHANNEL]));
    hp_message_free(login->order); /* It holds the caller's whole environment. */
    login->order = NULL;
    hp_downlink_answered(login->downlink, &answer);
}

/* This session can no longer carry a link. Once could be chance, but rc files that twice go on just as their
 * input ends have been reading it. */
static void take_late_beginning(struct login *login)
{
    hp_time now = hp_clock();
    bool at_once = now - login->input_ended_at < ANSWER_TO_AN_END_WITHIN;

    if (at_once && login->waited_for_input)
        hp_fail(&login->failure, HP__CODE__NO_AGENT, "an rc file waits for input");
    else
        login->begins_again = true;
    login->waited_for_input = at_once;
    login->patience = (now - login->opened_at) * 3 / 2;
    if (!at_once)
        usual_patience = HP_MAX(usual_patience, HP_MIN(login->patience, MOST_SHARED_PATIENCE));
    hp_event_close(&login->sockets[CHANNEL]);
    if (login->connector > 0)
        kill_connector(login);
}

static bool read_channel(struct login *login)
{
    bool more = receive(login, CHANNEL, &login->output);

    if (login->stage != HP_IN_OUR_COMMAND && login->output.length > 0 &&
        memmem(login->output.bytes, login->output.length, HP_FINDER_HAS_BEGUN, strlen(HP_FINDER_HAS_BEGUN))) {
        login->stage = HP_IN_OUR_COMMAND;
        if (login->input_ended_at > 0)
            take_late_beginning(login);
    }
    if (login->input_ended_at > 0 && login->stage == HP_IN_OUR_COMMAND)
        return false;
    if (!login->greeting && (login->greeting = hp_greeting_find(&login->output))) {
        read_progress(login);
        if (login->greeting->contact)
            answer(login);
        else
            login->failure = hp_error_unpack(login->greeting->failure);
    }
    if (login->greeting)
        hp_buffer_free(&login->output);
    return more;
}

static void on_readable(int fd, short what, void *item)
{
    struct login *login = item;

    (void)what;
    hp_agent_now();
    if (login->sockets[CHANNEL] && fd == event_get_fd(login->sockets[CHANNEL]))
        read_channel(login);
    else if (login->sockets[STDERR] && fd == event_get_fd(login->sockets[STDERR]))
        read_errors(login);
    else
        read_progress(login);
}

static void fail(struct login *login, const struct hp_error *cause)
{
    struct hp_error error = { 0 };

    if (login->why_ssh)
        hp_fail(&error, cause->code, "%s (by ssh, since %s)", cause->why, login->why_ssh);
    hp_downlink_ended(login->downlink, login->why_ssh ? &error : cause);
}

static int connect_to_host(struct login *login, struct hp_error *error);

static void begin_again(struct login *login)
{
    struct hp_error error = { 0 };

    hp_downlink_note(login->downlink, HP__PHASE__IN_WAIT, 1, "its rc files are slow; logging in again");
    for (size_t i = 0; i < SOCKETS; i++)
        hp_event_close(&login->sockets[i]);
    hp_buffer_free(&login->output);
    hp_buffer_free(&login->errors);
    hp_buffer_free(&login->progress);
    login->begins_again = false;
    login->input_ended_at = 0;
    login->failure = error;
    if (connect_to_host(login, &error) < 0)
        fail(login, &error);
}

static void on_connector_ended(void *item, int wait_status)
{
    struct login *login = item;

    login->connector = 0;
    if (!login->downlink) {
        login_free(login);
        return;
    }
    if (login->channel_opened) /* The link reports the end, once it has read all that came before. */
        return;
    read_progress(login);
    while (read_channel(login) || read_errors(login))
        continue;
    if (login->facts && login->facts->own_host) {
        answer(login);
        return;
    }
    if (login->begins_again) {
        begin_again(login);
        return;
    }
    struct hp_error error = login->failure;
    if (login->greeting)
        hp_fail(&error, HP__CODE__LINK, "the session has ended");
    hp_diagnose_login(login->stage, wait_status, &login->output, &login->errors, &error);
    if (error.code == HP__CODE__SHELL && login->forced_note)
        hp_forced_remember(login->forced_note, error.why);
    fail(login, &error);
}

static void on_timer(int fd, short what, void *item)
{
    struct login *login = item;
    struct hp_error error = { 0 };

    (void)fd;
    (void)what;
    hp_agent_now();
    if (!login->downlink) {
        kill_connector(login);
        return;
    }
    read_progress(login);
    if (event_pending(login->timer, EV_TIMEOUT, NULL))
        return;
    if (login->stage == HP_IN_SESSION && !login->user_took_part && login->sockets[CHANNEL]) {
        login->input_ended_at = hp_clock();
        shutdown(event_get_fd(login->sockets[CHANNEL]), SHUT_WR);
    }
    if (!is_connecting(login->phase))
        return;
    bool resolving = login->phase == HP__PHASE__IN_RESOLVE;
    hp_fail(&error, resolving ? HP__CODE__RESOLVE : HP__CODE__CONNECT, "no answer from %s within %g s",
            resolving ? "the resolver" : "sshd", hp_seconds(login->connect_timeout));
    fail(login, &error);
}

void hp_open_channel(void *item, struct hp_link *link)
{
    struct login *login = item;
    int fd = login->sockets[CHANNEL] ? event_get_fd(login->sockets[CHANNEL]) : -1;

    if (fd < 0 || !login->greeting) /* The connector is ending, and that will be reported. */
        return;
    hp_event_free(&login->sockets[CHANNEL]);
    login->channel_opened = true;
    hp_dial_channel(link, login->greeting->contact, fd, login->greeting->connection);
}

static int start_connector(struct login *login, const Hp__Login *order)
{
    int fds[SOCKETS];
    pid_t pid = hp_child_fork_connected("hproxy-login", fds, on_connector_ended, login);

    if (pid == 0)
        hp_connector_main(order, hp_clock() >= libssh2_rests_until);
    for (size_t i = 0; pid > 0 && i < SOCKETS; i++) {
        login->sockets[i] = hp_event_new(fds[i], EV_READ, on_readable, login);
        event_add(login->sockets[i], NULL);
    }
    login->connector = HP_MAX(pid, 0);
    return pid;
}

static enum hp_login_stage first_stage(const Hp__Login *order)
{
    struct hp_settings settings;

    hp_settings_parse(&settings, order->settings, order->n_settings, &(struct hp_error){ 0 });
    return settings.bootstrap == HP_BOOTSTRAP_COMMAND ? HP_IN_BOOTSTRAP_COMMAND : HP_BEFORE_SESSION;
}

static int connect_to_host(struct login *login, struct hp_error *error)
{
    login->stage = first_stage(login->order);
    if (start_connector(login, login->order) < 0)
        return hp_fail(error, HP__CODE__LOCAL, "cannot start a login: %s", strerror(errno));
    return 0;
}

static void on_step_greeted(void *item, Hp__Greeting *greeting, const struct hp_token *token)
{
    struct login *login = item;
    Hp__Answer answer = HP__ANSWER__INIT;

    login->greeting = greeting;
    if (!greeting->contact) {
        struct hp_error error = hp_error_unpack(greeting->failure);
        fail(login, &error);
        return;
    }
    answer.contact = greeting->contact;
    answer.shares_home = token && hp_token_verify(token, greeting->contact->secret, greeting->home_proof);
    answer.without_channel = true;
    answer.lifetime = HP_LIFETIME_IN_A_JOB;
    hp_downlink_answered(login->downlink, &answer);
}

static void on_step_ended(void *item, const char *why)
{
    struct login *login = item;
    struct hp_error error = { 0 };

    hp_step_log_out(login->in_step);
    login->in_step = NULL;
    if (login->greeting) {
        hp_fail(&error, HP__CODE__LINK, "%s", why);
    } else {
        login->why_ssh = hp_strdup(why);
        hp_downlink_note(login->downlink, HP__PHASE__IN_WAIT, 1, why);
        connect_to_host(login, &error);
    }
    if (error.code != HP__CODE__NONE)
        fail(login, &error);
}

/* Outside a job, srun would ask for one. Another user or port means something only to ssh. */
static bool is_for_slurm(const Hp__Login *order)
{
    struct hp_settings settings;

    return hp_settings_parse(&settings, order->settings, order->n_settings, &(struct hp_error){ 0 }) == 0 &&
           settings.bootstrap == HP_BOOTSTRAP_SLURM && *settings.job &&
           hp_variable(order->environment, order->n_environment, "SLURM_JOB_ID") &&
           order->n_ssh_options == 0 && !hp_login_is_to_own_host(order);
}

void *hp_log_in(void *context, struct hp_downlink *downlink, const Hp__Login *order, struct hp_error *error)
{
    static const struct hp_step_owner callbacks = { on_step_greeted, on_step_ended };
    struct login *login = hp_alloc(sizeof *login);

    (void)context;
    login->downlink = downlink;
    login->connect_timeout = order->connect_timeout;
    login->timer = hp_event_new(-1, 0, on_timer, login);
    login->patience = usual_patience;
    login->order = hp_message_copy(order);
    if (is_for_slurm(order)) {
        login->in_step = hp_step_log_in(login->order, &callbacks, login);
    } else if (connect_to_host(login, error) < 0) {
        hp_log_out(login);
        return NULL;
    }
    hp_tls_warm_up();
    return login;
}
