/* A rank's PMI_FD. */
#include <stdlib.h>
#include <string.h>

#include "agent/launch/private.h"

/* MPI cannot go on without a barrier, and some libraries never look at its result. */
static void fail_at_barrier(struct hp_local_rank *rank, const struct hp_error *failure)
{
    char *what = hp_format("cannot pass MPI's barrier: %s", failure->why);

    hp_crew_fail(rank, HP_BROKEN_JOB_STATUS, 0, what);
    free(what);
}

static void serve_line(struct hp_local_rank *rank, char *line)
{
    struct hp_error error = { 0 };
    enum hp_pmi_outcome outcome = hp_pmi_serve(&rank->pmi, line, &rank->pmi_channel.outbox, &error);

    if (outcome == HP_PMI_ENDS_JOB)
        hp_crew_fail(rank, rank->pmi.status, 0, error.why);
    else if (outcome == HP_PMI_WANTS_BARRIER && hp_crew_enter_barrier(rank, NULL, &error) < 0)
        fail_at_barrier(rank, &error);
    else if (outcome == HP_PMI_WANTS_BARRIER)
        rank->pmi_waits = true;
}

static void serve(void *item)
{
    struct hp_local_rank *rank = item;
    struct hp_channel *channel = &rank->pmi_channel;
    struct hp_buffer *inbox = &channel->inbox;

    for (uint8_t *newline; inbox->length > 0 && (newline = memchr(inbox->bytes, '\n', inbox->length));) {
        *newline = '\0';
        serve_line(rank, (char *)inbox->bytes);
        hp_buffer_drop(inbox, (size_t)(newline + 1 - inbox->bytes));
    }
    hp_channel_flush(channel);
    if (inbox->length > HP_LONGEST_PMI_LINE || channel->outbox.length > HP_MOST_SHARED_BY_HOST) {
        hp_crew_fail(rank, HP_BROKEN_JOB_STATUS, 0,
                     "floods PMI_FD, where PMI-1 allows one short line at a time");
        hp_channel_close(channel);
    }
}

void hp_pmi_port_open(struct hp_local_rank *rank, int fd)
{
    rank->pmi = (struct hp_pmi){ .space = hp_crew.space,
                                 .local = rank->local,
                                 .size = hp_crew.plan->n_rank_hosts,
                                 .job_name = hp_crew.plan->name };
    hp_channel_open(&rank->pmi_channel, fd, fd, serve, rank);
}

void hp_pmi_port_release(struct hp_local_rank *rank, const struct hp_error *failure)
{
    if (!rank->pmi_waits)
        return;
    rank->pmi_waits = false;
    if (failure) {
        fail_at_barrier(rank, failure);
    } else {
        hp_pmi_pass_barrier(&rank->pmi_channel.outbox);
        hp_channel_flush(&rank->pmi_channel);
    }
}

void hp_pmi_port_close(struct hp_local_rank *rank)
{
    if (hp_channel_read(&rank->pmi_channel))
        serve(rank);
    rank->pmi_waits = false;
    hp_channel_close(&rank->pmi_channel);
}
