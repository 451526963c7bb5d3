/* What the parts of a placement share. */
#pragma once

#include "proxy/hosts/rankfile.h"
#include "proxy/place/machines.h"
#include "proxy/place/map.h"
#include "proxy/place/memory.h"
#include "proxy/place/placement.h"
#include "proxy/place/slot_list.h"

/* A host, or one of its mentions in a list or file. */
struct hp_share {
    uint32_t host;
    size_t slots; /* HP_NO_SLOTS until the host's topology is known. */
};

struct hp_site {
    size_t slots, ranks;
    const struct hp_machine *machine;
    uint64_t identity; /* Of the host that the name has led to, or 0. */
};

/* A binding, and what reports need to know of it. */
struct hp_seat {
    char *key;
    uint32_t place; /* In the placement's bindings. */
    Hp__Binding binding;
    const Hp__Topology *topology; /* NULL if nothing is bound. */
    struct hp_set threads, memory_nodes;
};

struct hp_place_request {
    const struct hp_place_options *options;
    struct hp_map_rule map_rule;
    struct hp_memory_rule memory_rule;
    enum hp_level bind_to;

    const char *rankfile_path;   /* Of the file that gives each rank its host and CPUs, or NULL. */
    struct hp_rankfile rankfile; /* From --rankfile, or from a host file with bindings. */
    struct hp_share *shares;     /* In the order in which they get ranks, if there is no rankfile. */
    size_t share_count;
    struct hp_site *sites; /* One for each host. */

    struct hp_machines machines;
    struct hp_map *maps; /* One for each machine. */
    struct hp_dictionary seats;
};

/* rules.c: fills in what the options leave open. */
int hp_rules_settle(struct hp_place_request *request, struct hp_error *error);
bool hp_rules_concern_hardware(const struct hp_place_request *request);

/* shares.c: fills in the hosts, the sites, and the shares or the rankfile. */
int hp_shares_read(struct hp_placement *placement, struct hp_error *error);

/* aliases.c: names that have led to one host. */
void hp_aliases_share_room(struct hp_placement *placement); /* Among those with no count of slots. */

/* deal.c: gives each rank a host, once all slots are known. */
int hp_deal_ranks(struct hp_placement *placement, struct hp_error *error);
const char *hp_host_of(const struct hp_placement *placement, size_t rank);

/* seat.c: gives each rank a binding. */
int hp_seat_ranks(struct hp_placement *placement, struct hp_error *error);
const struct hp_seat *hp_seat_at(const struct hp_placement *placement, size_t binding);
void hp_seats_free(struct hp_placement *placement);

/* export.c */
int hp_export(const struct hp_placement *placement, struct hp_buffer *text, struct hp_error *error);
