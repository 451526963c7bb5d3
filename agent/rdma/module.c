#include "agent/rdma/module.h"

#include "agent/rdma/listener.h"
#include "agent/rdma/stream.h"

const struct hp_rdma_module hp_rdma_module = { HP_VERSION, hp_stream_connect, hp_listener_open };
