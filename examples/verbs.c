/* Ranks find each other through a launch's out-of-band space, and greet each other in pairs over a queue
 * pair of their own, on InfiniBand or RoCE.
 *
 *     cc -o verbs verbs.c -libverbs
 *     hproxy launch --hosts n1,n2 --ppn 1 ./verbs
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 64 };

struct port {
    char device[IBV_SYSFS_NAME_MAX];
    uint8_t number, gid_index;
    uint16_t lid;
    union ibv_gid gid;
};

struct messages {
    char out[LONGEST_MESSAGE], in[LONGEST_MESSAGE];
};

/* Runs `hproxy oob ...`, and returns its line of output, which is valid until the next call. */
__attribute__((format(printf, 1, 2))) static const char *oob(const char *format, ...)
{
    static char answer[4096];
    char command[256] = "hproxy oob ";
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(command + strlen(command), sizeof command - strlen(command), format, arguments);
    va_end(arguments);
    FILE *output = popen(command, "r");
    if (!output || !fgets(answer, sizeof answer, output))
        *answer = '\0';
    if (!output || pclose(output) != 0)
        errx(1, "%s has failed", command);
    return answer;
}

/* The first NAME=VALUE of that name in a list with commas. Valid until the next call. */
static const char *field(const char *list, const char *name)
{
    static char value[IBV_SYSFS_NAME_MAX];
    const char *found = strstr(list, name);

    if (!found)
        errx(1, "there is no %s in %s", name, list);
    found += strlen(name);
    snprintf(value, sizeof value, "%.*s", (int)strcspn(found, ",;\n"), found);
    return value;
}

static unsigned number(const char *text)
{
    if (!text)
        errx(1, "start this with hproxy launch");
    return (unsigned)strtoul(text, NULL, 10);
}

static struct port first_port_of(unsigned host)
{
    const char *ports = oob("get node.%u.fabric", host);
    struct port port;

    snprintf(port.device, sizeof port.device, "%s", field(ports, "device="));
    port.number = (uint8_t)number(field(ports, ",port="));
    port.gid_index = (uint8_t)number(field(ports, ",gid_index="));
    port.lid = (uint16_t)number(field(ports, ",lid="));
    inet_pton(AF_INET6, field(ports, ",gid="), &port.gid);
    return port;
}

static struct ibv_context *open_device(const char *name)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;

    for (size_t i = 0; devices && devices[i]; i++)
        if (strcmp(ibv_get_device_name(devices[i]), name) == 0)
            context = ibv_open_device(devices[i]);
    if (!context)
        errx(1, "cannot open %s", name);
    ibv_free_device_list(devices);
    return context;
}

static struct ibv_qp *make_queue_pair(struct ibv_context *context)
{
    struct ibv_pd *domain = ibv_alloc_pd(context);
    struct ibv_cq *completions = ibv_create_cq(context, 2, NULL, NULL, 0);
    struct ibv_qp_init_attr queues = {
        .qp_type = IBV_QPT_RC,
        .send_cq = completions,
        .recv_cq = completions,
        .sq_sig_all = 1,
        .cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
    };
    struct ibv_qp *pair = domain && completions ? ibv_create_qp(domain, &queues) : NULL;

    if (!pair)
        err(1, "cannot make a queue pair");
    return pair;
}

static void advance(struct ibv_qp *pair, struct ibv_qp_attr *attributes, enum ibv_qp_state state, int changes)
{
    attributes->qp_state = state;
    int error = ibv_modify_qp(pair, attributes, IBV_QP_STATE | changes);
    if (error)
        errx(1, "cannot connect the queue pair: %s", strerror(error));
}

static void connect_to(struct ibv_qp *pair, const struct port *own, const struct port *peer,
                       unsigned peer_pair)
{
    struct ibv_qp_attr attributes = {
        .port_num = own->number,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = peer_pair,
        .min_rnr_timer = 12,
        .timeout = 18,
        .retry_cnt = 6,
        .rnr_retry = 6,
        /* InfiniBand finds a port by its LID. RoCE has none, and needs the GID. */
        .ah_attr = { .port_num = own->number,
                     .dlid = peer->lid,
                     .is_global = peer->lid == 0,
                     .grh = { .dgid = peer->gid, .sgid_index = own->gid_index, .hop_limit = 64 } },
    };

    advance(pair, &attributes, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    advance(pair, &attributes, IBV_QPS_RTR,
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                IBV_QP_MIN_RNR_TIMER);
    advance(pair, &attributes, IBV_QPS_RTS,
            IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

static void exchange(struct ibv_qp *pair, struct messages *messages)
{
    struct ibv_mr *region = ibv_reg_mr(pair->pd, messages, sizeof *messages, IBV_ACCESS_LOCAL_WRITE);

    if (!region)
        err(1, "cannot lock memory");
    struct ibv_sge in = { (uintptr_t)messages->in, LONGEST_MESSAGE, region->lkey };
    struct ibv_sge out = { (uintptr_t)messages->out, LONGEST_MESSAGE, region->lkey };
    struct ibv_recv_wr receive = { .sg_list = &in, .num_sge = 1 }, *bad_receive;
    struct ibv_send_wr send = { .sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad_send;

    if (ibv_post_recv(pair, &receive, &bad_receive) != 0)
        errx(1, "cannot receive");
    oob("barrier"); /* Now the partner is ready too. */
    if (ibv_post_send(pair, &send, &bad_send) != 0)
        errx(1, "cannot send");
    for (int pending = 2; pending > 0;) {
        struct ibv_wc completion = { .status = IBV_WC_SUCCESS };
        int got = ibv_poll_cq(pair->send_cq, 1, &completion);
        if (got < 0 || completion.status != IBV_WC_SUCCESS)
            errx(1, "the exchange has failed: %s",
                 got < 0 ? "no completion" : ibv_wc_status_str(completion.status));
        pending -= got;
    }
    oob("barrier"); /* Until the partner has its acknowledgement, it may have to send again. */
}

int main(void)
{
    unsigned rank = number(getenv("HPROXY_RANK")), host = number(getenv("HPROXY_HOST_INDEX"));

    if (number(getenv("HPROXY_SIZE")) % 2 != 0)
        errx(1, "this needs an even number of ranks");
    /* popen may fork, which on older kernels can part a process from the pages that its adapter writes to.
     * This keeps such pages from the child, so the messages need one of their own. */
    ibv_fork_init();
    struct messages *messages = pvalloc(sizeof *messages);
    if (!messages)
        errx(1, "out of memory");

    oob("barrier"); /* The hosts' keys come with the first. */
    struct port own = first_port_of(host);
    struct ibv_qp *pair = make_queue_pair(open_device(own.device));
    oob("put rank.%u host=%u,pair=%u", rank, host, pair->qp_num);
    oob("barrier");

    const char *partner = oob("get rank.%u", rank ^ 1);
    unsigned peer_pair = number(field(partner, "pair="));
    struct port peer = first_port_of(number(field(partner, "host=")));
    connect_to(pair, &own, &peer, peer_pair);

    snprintf(messages->out, LONGEST_MESSAGE, "hello from rank %u on %.32s", rank, own.device);
    exchange(pair, messages);
    printf("rank %u got: %.*s\n", rank, LONGEST_MESSAGE, messages->in);
    return 0;
}
