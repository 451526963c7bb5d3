/* Where `hproxy oob` asks its one question. The socket has no file, so it leaves nothing behind. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/launch/private.h"

struct hp_asker {
    struct hp_channel channel;
    struct hp_local_rank *waits_for;
    bool gathers, answered;
};

static void free_if_done(struct hp_asker *asker)
{
    if (!asker->channel.ended && !(asker->answered && asker->channel.outbox.length == 0))
        return;
    if (asker->waits_for)
        asker->waits_for->waiter = NULL;
    hp_channel_close(&asker->channel);
    free(asker);
}

static void conclude(struct hp_asker *asker, const struct hp_error *error)
{
    Hp__Failure failure = hp_error_pack(error);
    Hp__Refusal refusal = HP__REFUSAL__INIT;

    refusal.failure = &failure;
    hp_wire_add_message(&asker->channel.outbox, failure.code != HP__CODE__NONE
                                                    ? HP_MESSAGE(REFUSAL, refusal, &refusal)
                                                    : HP_BARE(DONE, done));
    asker->answered = true;
    hp_channel_flush(&asker->channel);
}

static void print(struct hp_asker *asker, const void *bytes, size_t length)
{
    hp_wire_add_data(&asker->channel.outbox, HP_STDOUT, 0, bytes, length);
}

void hp_oob_port_release(struct hp_local_rank *rank, const struct hp_error *failure)
{
    struct hp_asker *asker = rank->waiter;
    struct hp_error error = failure ? *failure : (struct hp_error){ 0 };

    if (!asker)
        return;
    rank->waiter = NULL;
    asker->waits_for = NULL;
    const struct hp_buffer *lines =
        !failure && asker->gathers ? hp_space_gathered(hp_crew.space, &error) : NULL;
    if (lines)
        print(asker, lines->bytes, lines->length);
    conclude(asker, &error);
    free_if_done(asker);
}

static void get(struct hp_asker *asker, const struct hp_local_rank *rank, const char *key,
                struct hp_error *error)
{
    const char *value = hp_space_get(hp_crew.space, rank->local, key);

    if (!value) {
        hp_fail(error, HP__CODE__RESOLVE,
                "there is no key \"%.255s\"; other ranks' puts show after a barrier", key);
        return;
    }
    print(asker, value, strlen(value));
    print(asker, "\n", 1);
}

static void wait_at_barrier(struct hp_asker *asker, struct hp_local_rank *rank, const char *value,
                            struct hp_error *error)
{
    if (hp_crew_enter_barrier(rank, value, error) < 0)
        return;
    asker->gathers = value != NULL;
    asker->waits_for = rank;
    rank->waiter = asker;
}

static int compare_numbers(const void *number, const void *rank)
{
    uint32_t a = *(const uint32_t *)number, b = ((const struct hp_local_rank *)rank)->number;

    return HP_ORDER(a, b);
}

static void answer(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct hp_asker *asker = context;
    struct hp_error error = { 0 };

    (void)frame;
    if (!message || message->body_case != HP__MESSAGE__BODY_QUESTION || asker->answered || asker->waits_for)
        return;
    const Hp__Question *question = message->question;
    struct hp_local_rank *rank =
        bsearch(&question->rank, hp_crew.ranks, hp_crew.count, sizeof *rank, compare_numbers);
    if (!rank)
        hp_fail(&error, HP__CODE__USAGE, "HPROXY_RANK is %u, which is no rank of this host", question->rank);
    else if (question->verb == HP__QUESTION__VERB__PUT)
        hp_space_put(hp_crew.space, rank->local, question->key, question->value, &error);
    else if (question->verb == HP__QUESTION__VERB__GET)
        get(asker, rank, question->key, &error);
    else
        wait_at_barrier(asker, rank, question->verb == HP__QUESTION__VERB__GATHER ? question->value : NULL,
                        &error);
    if (!asker->waits_for)
        conclude(asker, &error);
}

static void on_asker(void *item)
{
    struct hp_asker *asker = item;

    asker->channel.ended |= hp_wire_read(&asker->channel.inbox, answer, asker) < 0;
    free_if_done(asker);
}

static void on_connection(int listener, short what, void *item)
{
    int fd = hp_accept(listener, NULL);

    (void)what;
    (void)item;
    if (fd >= 0 && hp_peer_is_us(fd)) {
        struct hp_asker *asker = hp_alloc(sizeof *asker);
        hp_channel_open(&asker->channel, fd, fd, on_asker, asker);
    } else if (fd >= 0) {
        close(fd);
    }
}

char *hp_oob_port_open(struct hp_error *error)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    socklen_t size = sizeof address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    /* Given no name, the kernel picks a free one of five hexadecimal digits. */
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address.sun_family) < 0 ||
        listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        hp_fail(error, HP__CODE__SPAWN, "cannot make a socket: %s", strerror(errno));
        return NULL;
    }
    event_add(hp_event_new(fd, EV_READ, on_connection, NULL), NULL);
    return hp_strdup(address.sun_path + 1);
}
