/* What the parts of `hproxy launch` share. */
#pragma once

#include "protocol/launch/meeting.h"
#include "protocol/launch/wire.h"
#include "proxy/call.h"
#include "proxy/display/spool.h"
#include "proxy/inlet.h"
#include "proxy/launch/launch.h"
#include "proxy/place/placement.h"
#include "proxy/trace/saved.h"

struct hp_launch {
    const struct hp_command_line *line;
    const struct hp_launch_options *options;
    struct hp_placement placement;
    enum { HP_PREPARING, HP_RUNNING, HP_ONLY_SHOWN } stage;

    struct hp_launch_host { /* Of the call. */
        size_t place;       /* In the placement. */
        struct hp_buffer unread[HP_OUTPUTS];
        Hp__Failure *missing;
        bool ready, done, killed;
    } * hosts;
    size_t ready, done;
    struct hp_meeting meeting;
    struct hp_buffer broadcast;
    struct hp_buffer signals; /* To pass on, a byte each. */
    bool warned;

    /* streams.c */
    bool output_refused[HP_OUTPUTS];
    struct hp_spool *part_lines; /* With labels: two for each rank. */
    struct hp_inlet inlet;

    /* verdict.c */
    bool failed, ending;
    int status, interrupted;
    Hp__Code last_cause;
    struct hp_strings causes; /* Told last, where the ranks' own complaints do not bury them. */
    hp_time stop_at, due;     /* The latter by `timeout`. */
    struct hp_saved_trace trace;
};

/* plan.c */
void hp_launch_send_setup(struct hp_launch *launch, const struct hp_strings *argv,
                          const struct hp_strings *overrides);
void hp_launch_send_plan(struct hp_launch *launch);
/* For each host of the placement, its number in the order of first ranks, or -1. The caller frees. */
int32_t *hp_launch_number_hosts(const struct hp_placement *placement, size_t *count);

/* streams.c */
void hp_launch_open_streams(struct hp_launch *launch);
void hp_launch_take_output(struct hp_launch *launch, const struct hp_frame *frame); /* Its id is a rank. */
void hp_launch_tend_streams(struct hp_launch *launch, struct hp_wait *wait);
void hp_launch_close_streams(struct hp_launch *launch);

/* verdict.c */
HP_PRINTF(2) void hp_launch_fail(struct hp_launch *launch, const char *format, ...);
void hp_launch_take_rank_failure(struct hp_launch *launch, size_t host, const Hp__RankFailure *failure);
void hp_launch_host_is_done(struct hp_launch *launch, size_t host); /* Its ranks have all ended. */
void hp_launch_tell_killed(const struct hp_launch *launch);
void hp_launch_take_result(void *context, size_t host, const Hp__Result *result);
bool hp_launch_take_signal(void *context, int signal);
void hp_launch_tend_ending(struct hp_launch *launch, struct hp_call *call, struct hp_wait *wait);
int hp_launch_conclude(struct hp_launch *launch); /* Returns the exit status, or dies of our signal. */
