/* What can carry a link, and a caller's order of preference. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HP_NO_RDMA_DEVICE "there is no RDMA device"

enum hp_transport { HP_RDMA, HP_TCP, HP_SSH };
enum { HP_DIALLED_TRANSPORTS = 2, HP_TRANSPORTS = 3 };

struct hp_transports {
    uint8_t merit[HP_TRANSPORTS]; /* The more the better, up to HP_TRANSPORTS. 0 rules one out. */
};

const char *hp_transport_name(enum hp_transport transport);

/* "auto", or a list of names with the best first and none twice. */
bool hp_transports_parse(struct hp_transports *transports, const char *text);
