/* Which rank runs where, on which CPUs and memory. A function of the options and the hosts' topologies:
 *
 *     hp_placement_open     reads the hosts and the rankfile
 *     hp_placement_learn    for each host, if `needs_topologies`
 *     hp_placement_decide   checks the whole job, and fills in the ranks
 *
 * A failure's `why` is the whole line for the user. */
#pragma once

#include "proxy/hosts/hosts.h"
#include "proxy/place/options.h"

struct hp_rank {
    uint32_t host;    /* Its place in `hosts`. */
    uint32_t binding; /* Its place in `bindings`. */
};

/* Starts zeroed. */
struct hp_placement {
    struct hp_strings hosts; /* Each once. Some may get no rank. */
    bool needs_topologies;

    struct hp_rank *ranks; /* A host's ranks need not follow each other. */
    size_t rank_count;
    Hp__Binding **bindings; /* Equal hosts share them. An unbound rank's is empty. */
    size_t binding_count;
    char *warning; /* For the user to see before the ranks start, or NULL. */

    struct hp_place_request *request;
};

/* The hosts that the options name or imply, as hp_hosts_read_as_written gives them. */
int hp_placement_read_hosts(const struct hp_place_options *options, struct hp_hosts *hosts,
                            struct hp_error *error);

/* Borrows the options. Close it even after a failure. */
int hp_placement_open(struct hp_placement *placement, const struct hp_place_options *options,
                      struct hp_error *error);
/* Takes what hp_topology_summarize gave on that host. Equal summaries are decoded and kept once. */
int hp_placement_learn(struct hp_placement *placement, size_t host, const uint8_t *summary, size_t length,
                       struct hp_error *error);
/* Names with one identity are one host. Each is still dealt its own ranks, which then go to the first of
 * them. */
void hp_placement_identify(struct hp_placement *placement, size_t host, uint64_t identity);
void hp_placement_unite(struct hp_placement *placement); /* For identities that came after the decision. */
int hp_placement_decide(struct hp_placement *placement, struct hp_error *error);
void hp_placement_close(struct hp_placement *placement);

/* Adds what --report-bindings and --dry-run show, a line for each rank; or the file that --write asks for. */
int hp_placement_report(const struct hp_placement *placement, bool json, struct hp_buffer *text,
                        struct hp_error *error);
