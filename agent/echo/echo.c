#include "agent/echo/echo.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "protocol/base/memory.h"

enum {
    MESSAGE_SIZE = 64,
    MOST_ROUND_TRIPS = 101,
    ENOUGH_NANOSECONDS = 250000000,
    RESOLVE_MILLISECONDS = 4000,
    RETRIES = 6, /* Soft-RoCE takes 7 to mean for ever. */
};

struct hp_echo {
    uint8_t message[MESSAGE_SIZE]; /* Nobody reads it, so all connections share it. */
    const Hp__Echoes__Echo *self;
    struct rdma_cm_id *listener;
    struct ibv_mr *region;
};

static int fail_to(struct hp_error *error, const char *deed)
{
    return hp_fail(error, HP__CODE__LINK, "cannot %s: %s", deed, strerror(errno));
}

static int parse_address(const char *address, uint32_t service, struct sockaddr_storage *parsed,
                         struct hp_error *error)
{
    struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
    char digits[12];

    snprintf(digits, sizeof digits, "%u", service);
    if (getaddrinfo(address, digits, &hints, &found) != 0)
        return hp_fail(error, HP__CODE__LINK, "%s is no IP address", address);
    memcpy(parsed, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return 0;
}

static int post_receive(struct rdma_cm_id *id, struct hp_error *error)
{
    struct ibv_mr *region = ((struct hp_echo *)id->context)->region;

    return rdma_post_recv(id, NULL, region->addr, region->length, region) < 0
               ? fail_to(error, "post a receive")
               : 0;
}

static int post_send(struct rdma_cm_id *id, struct hp_error *error)
{
    struct ibv_mr *region = ((struct hp_echo *)id->context)->region;

    return rdma_post_send(id, NULL, region->addr, region->length, region, IBV_SEND_SIGNALED) < 0
               ? fail_to(error, "send")
               : 0;
}

static int complete(int (*await)(struct rdma_cm_id *, struct ibv_wc *), struct rdma_cm_id *id,
                    struct hp_error *error)
{
    struct ibv_wc completion;

    if (await(id, &completion) < 0)
        return fail_to(error, "wait for a message");
    if (completion.status != IBV_WC_SUCCESS)
        return hp_fail(error, HP__CODE__LINK, "it connects, but a message fails: %s",
                       ibv_wc_status_str(completion.status));
    return 0;
}

/* A message may come as soon as the connection stands, so its receive is posted before. */
static int prepare(struct rdma_cm_id *id, struct hp_error *error)
{
    struct ibv_qp_init_attr queues = {
        .qp_type = IBV_QPT_RC,
        .cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
    };

    if (rdma_create_qp(id, NULL, &queues) < 0)
        return fail_to(error, errno == ENOMEM ? "make a queue pair (see `ulimit -l`)" : "make a queue pair");
    return post_receive(id, error);
}

/* The caller reports what goes wrong. */
static void *answer(void *id)
{
    struct hp_error error = { 0 };

    if (prepare(id, &error) < 0)
        rdma_reject(id, NULL, 0);
    else if (rdma_accept(id, &(struct rdma_conn_param){ .retry_count = RETRIES }) == 0)
        while (complete(rdma_get_recv_comp, id, &error) == 0 && post_receive(id, &error) == 0 &&
               post_send(id, &error) == 0 && complete(rdma_get_send_comp, id, &error) == 0)
            continue;
    return NULL;
}

static int start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    errno = pthread_create(&thread, NULL, run, argument);
    return errno ? -1 : pthread_detach(thread);
}

static bool knows_token(const struct rdma_conn_param *call, const uint64_t *token)
{
    return call->private_data_len >= sizeof *token && memcmp(call->private_data, token, sizeof *token) == 0;
}

static void *take_calls(void *context)
{
    const struct hp_echo *echo = context;
    uint64_t token = htobe64(echo->self->token);

    for (struct rdma_cm_id *id; rdma_get_request(echo->listener, &id) == 0;) {
        if (knows_token(&id->event->param.conn, &token) && start_thread(answer, id) == 0)
            continue;
        rdma_reject(id, NULL, 0);
        rdma_destroy_id(id);
    }
    return NULL;
}

static int listen_at(struct hp_echo *echo, const char *address, struct hp_error *error)
{
    struct sockaddr_storage own;

    if (parse_address(address, 0, &own, error) < 0)
        return -1;
    if (rdma_create_id(NULL, &echo->listener, echo, RDMA_PS_TCP) < 0)
        return fail_to(error, "use RDMA CM (is rdma_ucm loaded, and the device's verbs provider installed?)");
    if (rdma_bind_addr(echo->listener, (struct sockaddr *)&own) < 0 || rdma_listen(echo->listener, 0) < 0)
        return fail_to(error, "listen");
    if (!(echo->region = rdma_reg_msgs(echo->listener, echo->message, MESSAGE_SIZE)))
        return fail_to(error, "lock a page of memory (see `ulimit -l`)");
    return 0;
}

struct hp_echo *hp_echo_open(Hp__Echoes__Echo *self, struct hp_error *error)
{
    struct hp_echo *echo = hp_alloc(sizeof *echo);

    echo->self = self;
    if (listen_at(echo, self->address, error) == 0) {
        self->service = be16toh(rdma_get_src_port(echo->listener));
        if (start_thread(take_calls, echo) == 0)
            return echo;
        fail_to(error, "start a thread");
    }
    free(echo);
    return NULL;
}

static int call(struct hp_trip *trip, struct rdma_cm_id **id)
{
    struct sockaddr_storage own, peer;
    struct hp_error *error = &trip->error;
    uint64_t token = htobe64(trip->to->token);
    struct rdma_conn_param greeting = { .private_data = &token,
                                        .private_data_len = sizeof token,
                                        .retry_count = RETRIES };

    if (parse_address(trip->from->self->address, 0, &own, error) < 0 ||
        parse_address(trip->to->address, trip->to->service, &peer, error) < 0)
        return -1;
    if (rdma_create_id(NULL, id, (void *)trip->from, RDMA_PS_TCP) < 0)
        return fail_to(error, "use RDMA CM");
    trip->awaited = "a route";
    if (rdma_resolve_addr(*id, (struct sockaddr *)&own, (struct sockaddr *)&peer, RESOLVE_MILLISECONDS) < 0)
        return fail_to(error, "resolve the address");
    if (rdma_resolve_route(*id, RESOLVE_MILLISECONDS) < 0)
        return fail_to(error, "find a route");
    if (prepare(*id, error) < 0)
        return -1;
    trip->awaited = "an answer to the call";
    return rdma_connect(*id, &greeting) < 0 ? fail_to(error, "connect") : 0;
}

static uint64_t nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int time_round_trip(struct rdma_cm_id *id, uint64_t *time, struct hp_error *error)
{
    struct hp_error receiving = { 0 };
    uint64_t start = nanoseconds();

    if (post_send(id, error) < 0)
        return -1;
    int received = complete(rdma_get_recv_comp, id, &receiving);
    *time = nanoseconds() - start;
    /* A failed send fails the receive too, and has the better reason. */
    if (complete(rdma_get_send_comp, id, error) < 0)
        return -1;
    return received < 0 ? hp_fail(error, receiving.code, "%s", receiving.why) : post_receive(id, error);
}

static int compare_times(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

    return HP_ORDER(first, second);
}

void *hp_trip_make(void *context)
{
    struct hp_trip *trip = context;
    struct rdma_cm_id *id;
    uint64_t times[MOST_ROUND_TRIPS], spent = 0;
    size_t count = 0;

    if (call(trip, &id) < 0)
        return NULL;
    trip->awaited = "a message to come back";
    for (; count < MOST_ROUND_TRIPS && spent < ENOUGH_NANOSECONDS; spent += times[count++])
        if (time_round_trip(id, &times[count], &trip->error) < 0)
            return NULL;
    qsort(times, count, sizeof *times, compare_times);
    trip->nanoseconds = times[count / 2];
    return NULL;
}
