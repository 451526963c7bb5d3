/* Questions about one host's Hp__Topology. A thread is named by its logical number, and so is a part unless
 * `physical` asks for the operating system's. */
#pragma once

#include "protocol/error.h"
#include "proxy/place/options.h"
#include "proxy/place/set.h"

/* NULL unless it is sound, and has a usable thread. */
Hp__Topology *hp_topology_unpack(const uint8_t *summary, size_t length);

const char *hp_level_noun(enum hp_level level); /* "NUMA node" */
size_t hp_part_count(const Hp__Topology *topology, enum hp_level level);
/* The part that holds a thread, or -1. At HP_LEVEL_NODE that is always part 0. */
int32_t hp_part_of(const Hp__Topology *topology, enum hp_level level, size_t thread, bool physical);

struct hp_set hp_usable_threads(const Hp__Topology *topology);
struct hp_set hp_parts_of(const Hp__Topology *topology, enum hp_level level, const struct hp_set *threads);
struct hp_set hp_threads_of(const Hp__Topology *topology, enum hp_level level, int32_t part);
struct hp_set hp_cpus_of(const Hp__Topology *topology, const struct hp_set *threads);
/* The usable threads of every part that has one of these. */
struct hp_set hp_widen(const Hp__Topology *topology, enum hp_level level, const struct hp_set *threads);

/* The caller frees each of these. */
char *hp_topology_draw(const Hp__Topology *topology, const struct hp_set *bound); /* [../BB/..][../../..] */
/* "cores 0-1 (threads 0-3), OS CPUs 0-1,6-7" */
char *hp_topology_name_threads(const Hp__Topology *topology, const struct hp_set *threads);
