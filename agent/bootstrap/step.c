#include "agent/bootstrap/step.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/bootstrap/greeting.h"
#include "agent/bootstrap/seal.h"
#include "agent/bootstrap/session.h"
#include "agent/bootstrap/step_task.h"
#include "agent/child.h"
#include "protocol/base/index.h"
#include "protocol/base/list.h"
#include "protocol/settings.h"
#include "system/os.h"

#define FIRST_TASK_WITHIN (60 * HP_SECOND)
#define FAILURE_REMEMBERED (60 * HP_SECOND) /* A busy controller is not helped by an srun for each host. */
enum { READ_SIZE = 64 << 10, MOST_ERRORS = 4 << 10 };
enum { TASKS, STDERR, TOKEN, SOCKETS };

/* One for each name that a node of the step goes by. */
struct node {
    char *key, *slurm_name;
    struct hp_entry entry;
    bool has_agent;
};

struct hp_step_login {
    uint64_t id;
    struct hp_entry in_step, in_waiting;
    const Hp__Login *order;
    const struct hp_step_owner *owner;
    void *item;
    struct event *timer;
    struct hp_buffer greeting;
    enum { WAITING_FOR_NODE, ASKED, GREETED, ORPHANED } state;
};

static struct {
    bool running;
    struct event *sockets[SOCKETS], *writable;
    struct hp_buffer requests, replies, errors;
    struct hp_dictionary node_index;
    struct hp_index login_index;
    struct hp_list nodes, logins, waiting;
    uint64_t last_id;
    unsigned long tasks, tasks_heard;
    hp_time heard_at, retry_at;
    struct hp_token token;
    bool has_token;
    char trouble[256];
} step;

static char *key_of(const char *host, size_t length)
{
    char *key = hp_strndup(host, length);

    for (char *at = key; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return key;
}

static struct node *find_node(const char *host, size_t length)
{
    char *key = key_of(host, length);
    struct node *node = hp_dictionary_find(&step.node_index, key);

    free(key);
    return node;
}

static struct node *node_of(const struct hp_step_login *login)
{
    return find_node(login->order->host, strlen(login->order->host));
}

static void add_name(const char *host, size_t length, const char *slurm_name)
{
    if (find_node(host, length))
        return;
    struct node *node = hp_alloc(sizeof *node);
    node->key = key_of(host, length);
    node->slurm_name = hp_strdup(slurm_name);
    hp_dictionary_add(&step.node_index, &node->key);
    hp_list_append(&step.nodes, &node->entry, node);
}

static void take_node(const char *tasks, const char *slurm_name, const char *host_name)
{
    if (step.tasks_heard++ == 0 && step.sockets[TOKEN])
        step.has_token = recv(event_get_fd(step.sockets[TOKEN]), step.token.bytes, sizeof step.token.bytes,
                              MSG_DONTWAIT) == sizeof step.token.bytes;
    step.tasks = strtoul(tasks, NULL, 10);
    step.heard_at = hp_node_now(hp_agent.node);
    add_name(slurm_name, strlen(slurm_name), slurm_name);
    add_name(host_name, strlen(host_name), slurm_name);
    add_name(host_name, strcspn(host_name, "."), slurm_name);
}

static void take_piece(struct hp_step_login *login, const char *piece)
{
    hp_buffer_add_text(&login->greeting, piece ? piece : "\n");
    Hp__Greeting *greeting = piece ? NULL : hp_greeting_find(&login->greeting);
    if (!greeting)
        return;
    hp_buffer_free(&login->greeting);
    if (greeting->contact && !hp_seal_open(greeting->contact)) {
        hp_message_free(greeting);
        login->owner->ended(login->item, "the ticket from its task in the Slurm step cannot be decrypted");
        return;
    }
    node_of(login)->has_agent = true;
    login->state = GREETED;
    event_del(login->timer);
    login->owner->greeted(login->item, greeting, step.has_token ? &step.token : NULL);
}

/* A site's prolog may print too, so what is not understood is passed over. */
static void take_reply(const char *line)
{
    struct hp_strings words = { 0 };

    hp_strings_split(&words, line, "\t");
    struct hp_step_login *login =
        words.count >= 2 ? hp_index_find(&step.login_index, strtoull(words.at[1], NULL, 10)) : NULL;
    if (words.count == 4 && strcmp(words.at[0], "node") == 0)
        take_node(words.at[1], words.at[2], words.at[3]);
    else if (login && login->state == ASKED && strcmp(words.at[0], "said") == 0)
        take_piece(login, words.at[2]);
    else if (login && strcmp(words.at[0], "ended") == 0)
        login->owner->ended(login->item, "its session in the Slurm step has ended");
    hp_strings_free(&words);
}

static bool receive(size_t which, struct hp_buffer *buffer)
{
    ssize_t got = recv(event_get_fd(step.sockets[which]), hp_buffer_reserve(buffer, READ_SIZE), READ_SIZE,
                       MSG_DONTWAIT);

    buffer->length += (size_t)HP_MAX(got, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        event_del(step.sockets[which]);
    return got > 0;
}

static void on_replies(int fd, short what, void *item)
{
    unsigned long heard = step.tasks_heard;

    (void)fd;
    (void)what;
    (void)item;
    hp_agent_now();
    receive(TASKS, &step.replies);
    for (uint8_t *end; (end = memchr(step.replies.bytes, '\n', step.replies.length));) {
        *end = '\0';
        take_reply((char *)step.replies.bytes);
        hp_buffer_drop(&step.replies, (size_t)(end + 1 - step.replies.bytes));
    }
    if (step.tasks_heard != heard)
        HP_EACH (struct hp_step_login, login, &step.waiting, in_waiting)
            hp_event_after(login->timer, 0);
}

/* Keeps the first words, which have the cause. */
static void on_errors(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    receive(STDERR, &step.errors);
    step.errors.length = HP_MIN(step.errors.length, MOST_ERRORS);
}

static void on_writable(int fd, short what, void *item)
{
    ssize_t sent = send(fd, step.requests.bytes, step.requests.length, MSG_DONTWAIT | MSG_NOSIGNAL);

    (void)what;
    (void)item;
    if (sent >= 0 || errno != EAGAIN)
        hp_buffer_drop(&step.requests, sent < 0 ? step.requests.length : (size_t)sent);
    hp_event_want(step.writable, step.requests.length > 0);
}

static void forget_step(void)
{
    hp_event_free(&step.writable);
    for (size_t i = 0; i < SOCKETS; i++)
        hp_event_close(&step.sockets[i]);
    hp_buffer_free(&step.requests);
    hp_buffer_free(&step.replies);
    hp_buffer_free(&step.errors);
    HP_EACH (struct node, node, &step.nodes, entry) {
        hp_dictionary_remove(&step.node_index, &node->key);
        hp_list_remove(&node->entry);
        free(node->key);
        free(node->slurm_name);
        free(node);
    }
    step.running = false;
    step.tasks = step.tasks_heard = 0;
}

static void on_srun_ended(void *item, int wait_status)
{
    (void)item;
    (void)wait_status;
    on_errors(-1, 0, NULL);
    const char *all = hp_buffer_text(&step.errors), *error = strstr(all, "srun: error:");
    const char *said = error ? error : all; /* Notices may come first. */
    if (step.tasks_heard > 0 || !*said)
        said = "the Slurm step has ended";
    snprintf(step.trouble, sizeof step.trouble, "%.*s", (int)strcspn(said, "\n"), said);
    if (step.tasks_heard == 0)
        step.retry_at = hp_node_now(hp_agent.node) + FAILURE_REMEMBERED;
    forget_step();
    HP_EACH (struct hp_step_login, login, &step.logins, in_step) {
        login->state = ORPHANED;
        hp_event_after(login->timer, 0);
    }
}

/* The home directory may hang, so it is the child that reads the token. */
static _Noreturn void run_srun(const Hp__Login *order)
{
    const char *home = hp_variable(order->environment, order->n_environment, "HOME");
    struct hp_token token;

    if (home && setenv("HOME", home, 1) == 0 && hp_token_read(&token, true))
        hp_write_all(HP_CHILD_FD, token.bytes, sizeof token.bytes);
    umask(hp_agent.traits.message.umask); /* The job's, which srun passes on. */
    hp_step_become_srun(order, hp_seal_public_key());
}

static void start_step(const Hp__Login *order)
{
    int fds[SOCKETS];

    if (!hp_seal_public_key()) {
        snprintf(step.trouble, sizeof step.trouble, "OpenSSL cannot make a key for the Slurm step");
        return;
    }
    pid_t pid = hp_child_fork_connected("hproxy-login", fds, on_srun_ended, NULL);
    if (pid == 0)
        run_srun(order);
    if (pid < 0) {
        snprintf(step.trouble, sizeof step.trouble, "cannot start srun: %s", strerror(errno));
        return;
    }
    for (size_t i = 0; i < SOCKETS; i++) {
        step.sockets[i] = hp_event_new(fds[i], EV_READ, i == TASKS ? on_replies : on_errors, NULL);
        hp_event_want(step.sockets[i], i != TOKEN);
    }
    step.running = true;
    step.heard_at = hp_node_now(hp_agent.node);
    step.writable = hp_event_new(fds[TASKS], EV_WRITE, on_writable, NULL);
}

/* The caller frees. */
static char *as_field(const char *text)
{
    char *field = hp_strdup(text);

    for (char *at = field; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    return field;
}

static void ask(struct hp_step_login *login, const struct node *node)
{
    const Hp__Login *order = login->order;
    struct hp_strings words = { 0 };
    char *earlier = hp_session_word_for(order);

    hp_strings_take(&words, hp_format("%s\t%" PRIu64, node->slurm_name, login->id));
    hp_strings_take(&words, as_field(earlier));
    free(earlier);
    for (size_t i = 0; i < order->n_settings; i++)
        if (hp_assignment_has(order->settings[i], HP_SETTING_REMOTE))
            hp_strings_take(&words, as_field(order->settings[i]));
    char *line = hp_join(words.at, words.count, "\t");
    hp_buffer_add_text(&step.requests, line);
    hp_buffer_add_text(&step.requests, "\n");
    hp_event_want(step.writable, true);
    free(line);
    hp_strings_free(&words);

    login->state = ASKED;
    hp_list_remove(&login->in_waiting);
    if (!*order->resumes_on) /* Else only the step can find that agent: ssh would take it for dead. */
        hp_event_after(login->timer, order->connect_timeout);
}

/* Moves a login on, or returns why the step cannot serve it. */
static const char *advance(struct hp_step_login *login)
{
    const struct node *node = node_of(login);
    hp_time patience = step.tasks_heard > 0 ? login->order->connect_timeout : FIRST_TASK_WITHIN;
    hp_time left = step.heard_at + patience - hp_node_now(hp_agent.node);

    if (login->state == ORPHANED)
        return step.trouble;
    if (login->state == ASKED)
        return "its task in the Slurm step does not answer";
    if (*login->order->resumes_on && !(node && node->has_agent))
        return "its agent is not in the Slurm step";
    if (!step.running)
        return step.trouble;
    if (node)
        ask(login, node);
    else if (step.tasks_heard > 0 && step.tasks_heard >= step.tasks)
        return "it is not a node of this Slurm job";
    else if (left <= 0)
        return "srun has started no task there";
    else
        hp_event_after(login->timer, left);
    return NULL;
}

static void on_timer(int fd, short what, void *item)
{
    struct hp_step_login *login = item;

    (void)fd;
    (void)what;
    hp_agent_now();
    const char *why = advance(login);
    if (why)
        login->owner->ended(login->item, why);
}

struct hp_step_login *hp_step_log_in(const Hp__Login *order, const struct hp_step_owner *owner, void *item)
{
    struct hp_step_login *login = hp_alloc(sizeof *login);

    *login = (struct hp_step_login){ .id = ++step.last_id, .order = order, .owner = owner, .item = item };
    login->timer = hp_event_new(-1, 0, on_timer, login);
    hp_index_add(&step.login_index, &login->id);
    hp_list_append(&step.logins, &login->in_step, login);
    hp_list_append(&step.waiting, &login->in_waiting, login);
    if (!step.running && !*order->resumes_on && hp_node_now(hp_agent.node) >= step.retry_at)
        start_step(order);
    hp_event_after(login->timer, 0);
    return login;
}

void hp_step_log_out(struct hp_step_login *login)
{
    if (!login)
        return;
    hp_index_remove(&step.login_index, &login->id);
    hp_list_remove(&login->in_step);
    hp_list_remove(&login->in_waiting);
    hp_event_free(&login->timer);
    hp_buffer_free(&login->greeting);
    free(login);
}
