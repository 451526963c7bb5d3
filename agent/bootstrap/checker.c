#include "agent/bootstrap/checker.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/bootstrap/premises.h"
#include "agent/child.h"
#include "agent/link/connection.h"
#include "protocol/base/index.h"
#include "system/os.h"
#include "system/talk.h"

enum { MOST_THREADS = 256, THREAD_STACK = 512 << 10 };

/* ---- In the checker */

static struct {
    pthread_mutex_t reading, writing, remembering, counting;
    struct hp_talk agent;
    size_t threads, idle;
} pool = {
    .reading = PTHREAD_MUTEX_INITIALIZER,
    .writing = PTHREAD_MUTEX_INITIALIZER,
    .remembering = PTHREAD_MUTEX_INITIALIZER,
    .counting = PTHREAD_MUTEX_INITIALIZER,
    .agent.fd = HP_CHILD_FD,
};

static uint64_t hash_texts(uint64_t hash, char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = hp_hash(hash, texts[i], strlen(texts[i]) + 1);
    return hash;
}

/* The hosts of one call mostly have the same, so one look serves all checks that were asked for before it. */
static uint64_t stamp_keys(const Hp__Check *check)
{
    static uint64_t known_key, known_stamp;
    static hp_time known_since;
    const Hp__Premises *premises = check->premises;
    uint64_t key = hash_texts(premises->kerberos != 0, &premises->ssh_agent, 1);

    key = hash_texts(key, check->environment, premises->kerberos ? check->n_environment : 0);
    pthread_mutex_lock(&pool.remembering);
    if (key != known_key || known_since < check->asked_at) {
        known_key = key;
        known_since = hp_clock();
        known_stamp = hp_keys_stamp(check);
    }
    uint64_t stamp = known_stamp;
    pthread_mutex_unlock(&pool.remembering);
    return stamp;
}

static uint64_t stamp_route(const Hp__Check *check)
{
    struct hp_ssh_config config = { 0 };
    struct addrinfo *addresses;

    if (check->n_ask_ssh > 0)
        hp_ssh_config_read_for(&config, check);
    hp_premises_resolve(check->premises, NULL, &addresses);
    uint64_t stamp = hp_route_stamp(check->premises, addresses, &config);
    if (addresses)
        freeaddrinfo(addresses);
    hp_strings_free(&config.lines);
    return stamp;
}

static void *work(void *unused);

/* One thread always waits for the next check, while there may be more. */
static void become_busy(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_mutex_lock(&pool.counting);
    if (--pool.idle == 0 && pool.threads < MOST_THREADS) {
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, THREAD_STACK);
        bool started = pthread_create(&thread, &attributes, work, NULL) == 0;
        pool.threads += started;
        pool.idle += started;
        pthread_attr_destroy(&attributes);
    }
    pthread_mutex_unlock(&pool.counting);
}

static void become_idle(void)
{
    pthread_mutex_lock(&pool.counting);
    pool.idle++;
    pthread_mutex_unlock(&pool.counting);
}

static void *work(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&pool.reading);
        Hp__Message *message = hp_talk_receive_message(&pool.agent, true);
        pthread_mutex_unlock(&pool.reading);
        if (!message)
            _exit(0);
        become_busy();
        Hp__Stamps stamps = HP__STAMPS__INIT;
        stamps.id = message->check->id;
        stamps.credentials = (hp_files_stamp(message->check) + stamp_keys(message->check)) | 1;
        stamps.route = stamp_route(message->check);
        hp_message_free(message);
        become_idle();
        pthread_mutex_lock(&pool.writing);
        hp_talk_send(HP_CHILD_FD, HP_MESSAGE(STAMPS, stamps, &stamps));
        pthread_mutex_unlock(&pool.writing);
    }
    return unused;
}

/* ---- In the agent */

struct check {
    uint64_t id;
    struct hp_name *name;
};

static struct {
    struct hp_link *link;
    struct hp_index checks;
    uint64_t last_id;
} checker;

void hp_check_cancel(void *item)
{
    struct check *check = item;

    hp_index_remove(&checker.checks, &check->id);
    free(check);
}

static void on_frame(void *owner, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path)
{
    struct check *check = hp_index_find(&checker.checks, message->stamps->id);

    (void)owner;
    (void)frame;
    (void)path;
    if (!check)
        return;
    struct hp_name *name = check->name;
    hp_check_cancel(check);
    hp_name_checked(name, message->stamps);
}

/* Its checks run out of time, and the next starts another. */
static void on_closed(void *owner, const struct hp_error *error)
{
    (void)owner;
    (void)error;
    hp_link_free(checker.link);
    checker.link = NULL;
}

static void on_ended(void *item, int wait_status)
{
    (void)item;
    (void)wait_status;
}

static int start_checker(void)
{
    static const struct hp_link_owner callbacks = { .received = on_frame, .closed = on_closed };
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -1;
    pid_t pid = hp_child_fork("hproxy-checker", (int[]){ -1, -1, -1, pair[1] }, on_ended, NULL);
    if (pid == 0) {
        pool.threads = pool.idle = 1;
        work(NULL);
    }
    hp_close(&pair[1]);
    if (pid < 0) {
        hp_close(&pair[0]);
        return -1;
    }
    checker.link = hp_link_new(&callbacks, NULL);
    hp_connection_carry(hp_connection_new(pair[0]), checker.link);
    return 0;
}

void *hp_check_start(void *context, struct hp_name *name, const Hp__Check *order)
{
    Hp__Check numbered = *order;

    (void)context;
    if (!checker.link && start_checker() < 0)
        return NULL;
    struct check *check = hp_alloc(sizeof *check);
    *check = (struct check){ .id = ++checker.last_id, .name = name };
    hp_index_add(&checker.checks, &check->id);
    numbered.id = check->id;
    hp_link_send_message(checker.link, 0, HP_MESSAGE(CHECK, check, &numbered));
    return check;
}
