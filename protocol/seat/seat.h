/* A seat is this agent's place in one origin's tree: an uplink towards the origin, downlinks to children, and
 * the commands that the origin has started here. It follows orders and reports; the origin decides. */
#pragma once

#include "protocol/node_private.h"

/* A link that someone has dialled. It is parked, and carries nothing, until a Join gives it a seat. */
struct hp_uplink {
    struct hp_node *node;
    struct hp_entry entry;
    struct hp_link *link;
    struct hp_seat *seat;
    hp_time parked_at;
    enum hp_medium medium;
};

/* The ids of heartbeats that say more. */
enum {
    HP_BEAT_PARKED = 1, /* Tells the dialler to expect no more of them. */
    HP_BEAT_ECHO,       /* Is sent back at once, to time the round trip. */
};

struct hp_seat {
    uint64_t id;
    struct hp_node *node;
    struct hp_entry entry;
    struct hp_uplink *uplink; /* NULL between links, and always in the root. */
    uint64_t epoch;
    bool said_busy;    /* When it last said that the node has retired. */
    uint64_t origin;   /* Its incarnation. */
    bool direct;       /* The uplink's other end is the origin. */
    hp_time closed_at; /* When the origin's own kernel closed the last uplink; else HP_NEVER. */
    bool origin_has_died;

    hp_time clock_offset; /* Turns the origin's clock into an early estimate of ours. */
    hp_time word;         /* How long the parent says that the origin has been out of reach. */
    hp_time answered_at;  /* When the parent's kernel last answered. */
    hp_time cut_for;      /* How long the origin had been out of reach at the last beat. */
    hp_time silence_limit;
    hp_time kill_grace;         /* The longest of its commands'. */
    hp_time lead, lead_read_at; /* How far our clock is ahead of the origin's, for events. */

    struct hp_list downlinks, commands, probes;
    struct hp_index downlink_index, command_index;
    uint64_t syncs; /* What a Sync has not stamped with this, the origin has forgotten. */
};

/* seat.c */
struct hp_seat *hp_seat_new(struct hp_node *node, uint64_t id);
struct hp_seat *hp_seat_new_root(struct hp_node *node);
void hp_seat_free(struct hp_seat *seat); /* Stops its commands. */
void hp_seat_beat(struct hp_seat *seat);
void hp_seat_listen(struct hp_seat *seat); /* To its downlinks, half a beat later. */
void hp_seat_retire(struct hp_seat *seat);
bool hp_seat_is_root(const struct hp_seat *seat);
bool hp_seat_login_is_valid(const struct hp_seat *seat, struct hp_error *error);

/* A frame from the origin, for this seat if the path is empty and else for one below. */
void hp_seat_receive(struct hp_seat *seat, const struct hp_frame *frame, const Hp__Message *message,
                     struct hp_path *path);
/* Towards the origin. Without an uplink the frame is lost, and the next Sync makes up for it. */
void hp_seat_send(struct hp_seat *seat, const struct hp_frame *frame, const struct hp_path *path);
void hp_seat_tell(struct hp_seat *seat, uint64_t id, const Hp__Message *message);

/* events.c */
void hp_seat_read_clock(struct hp_seat *seat, hp_time sent_at);
/* Sends it too, at those levels. */
void hp_seat_record(struct hp_seat *seat, Hp__Event *event, uint32_t levels);
HP_PRINTF(3) void hp_seat_note(struct hp_seat *seat, struct hp_topic topic, const char *format, ...);
void hp_seat_note_pause(struct hp_seat *seat, hp_time length);
void hp_seat_answer_query(struct hp_seat *seat, uint64_t id, const Hp__Query *query);

/* uplink.c */
void hp_uplink_beat(struct hp_uplink *uplink);
void hp_uplink_free(struct hp_uplink *uplink);

/* downlink.c */
void hp_downlink_obey(struct hp_seat *seat, uint64_t id, const Hp__Message *message);
void hp_downlink_forward(struct hp_seat *seat, const struct hp_frame *frame, struct hp_path *path);
void hp_downlinks_sync(struct hp_seat *seat, const Hp__Sync *sync);
void hp_downlinks_listen(struct hp_seat *seat, hp_time cut_for);
void hp_downlinks_close(struct hp_seat *seat, bool tree_is_gone);

/* probe.c */
void hp_probe_start(struct hp_seat *seat, uint64_t id, const Hp__Probe *order);
void hp_probes_cancel(struct hp_seat *seat);

/* command.c */
void hp_command_start(struct hp_seat *seat, const struct hp_frame *frame, Hp__Start *start);
void hp_command_receive(struct hp_seat *seat, const struct hp_frame *frame);
void hp_command_forget(struct hp_seat *seat, uint64_t id);
void hp_commands_sync(struct hp_seat *seat, const Hp__Sync *sync);
/* Stops or disconnects those that have waited long enough. */
void hp_commands_cut_off(struct hp_seat *seat, hp_time cut_for);
void hp_commands_stop(struct hp_seat *seat, const struct hp_error *why);
void hp_commands_forget(struct hp_seat *seat);
