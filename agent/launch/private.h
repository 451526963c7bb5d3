/* What the parts of the launch task share. The task is a process of its own, so there is one crew. */
#pragma once

#include <sys/types.h>

#include "agent/launch/channel.h"
#include "protocol/base/list.h"
#include "protocol/base/text.h"
#include "protocol/launch/pmi.h"
#include "protocol/launch/wire.h"

/* Out of the way of the numbers that scripts choose, and that shells choose for them. */
#define HP_PMI_FD 50

struct hp_local_rank {
    uint64_t pid; /* 0 unless it is running. */
    pid_t group;  /* Its first pid, which its process group keeps. */
    uint32_t number;
    size_t local;
    struct hp_pmi pmi;
    struct hp_channel pmi_channel;
    struct hp_asker *waiter; /* The `hproxy oob` that is at a barrier for it, if one is. */
    bool pmi_waits;
};

extern struct hp_crew {
    Hp__Setup *setup;
    Hp__Plan *plan;
    uint32_t host_number;
    char *program;
    struct hp_strings environment; /* Of every rank. */

    struct hp_local_rank *ranks;
    size_t count, running;
    struct hp_space *space;
    bool stopping;   /* Whatever the ranks die of from now on is no news. */
    int interrupted; /* The latest signal passed on that asks them to end, or 0. */
    int status;      /* The largest of theirs. */
} hp_crew;

/* task.c */
void hp_crew_tell(const Hp__Message *message);
struct hp_buffer *hp_crew_outbox(void);
/* Reports the failure that ends the job, unless it is ending. `what` completes "rank 3 on n1 ...". */
void hp_crew_fail(const struct hp_local_rank *rank, uint32_t status, uint32_t signal, const char *what);
void hp_crew_take_signals(void);
int hp_crew_enter_barrier(const struct hp_local_rank *rank, const char *value, struct hp_error *error);

/* environment.c */
void hp_environment_build(void);
void hp_environment_describe_job(const char *oob_name);
char **hp_environment_of(const struct hp_local_rank *rank); /* Valid until the next call. */

/* rank.c */
void hp_ranks_start(void);
void hp_ranks_reap(void);
void hp_ranks_signal(int signal);
bool hp_ranks_have_group(pid_t group, const void *context);

/* input.c: rank 0's stdin */
void hp_input_open(int fd);
void hp_input_take(const struct hp_frame *frame);

/* output.c */
void hp_output_open(int fd);
void hp_output_tap(uint32_t rank, enum hp_stream stream, int fd);
void hp_output_refuse(enum hp_stream stream); /* Its reader has gone, so the ranks' writes are to fail. */
void hp_output_say_done(void); /* Behind the output, so that the client then has all of that. */
bool hp_output_tend(void);     /* After each turn of the loop. Returns whether all is out. */

/* pmi_port.c */
void hp_pmi_port_open(struct hp_local_rank *rank, int fd);
void hp_pmi_port_release(struct hp_local_rank *rank, const struct hp_error *failure);
void hp_pmi_port_close(struct hp_local_rank *rank); /* Serves what the rank wrote last. */

/* oob_port.c */
char *hp_oob_port_open(struct hp_error *error); /* Returns the socket's name, which the caller frees. */
void hp_oob_port_release(struct hp_local_rank *rank, const struct hp_error *failure);

/* open_mpi.c */
void hp_open_mpi_forbid(struct hp_strings *variables);
bool hp_open_mpi_is_linked(const char *program);

/* node_keys.c */
void hp_node_keys_put(void);
