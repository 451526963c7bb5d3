#pragma once

/* This host's active RDMA ports, as a launch publishes them; NULL if it has none. The caller frees. */
char *hp_fabric_addresses(void);
