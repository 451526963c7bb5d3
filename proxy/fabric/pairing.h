/* Which ports call which, so that the work grows with the hosts and not with their square. */
#pragma once

#include <stddef.h>

enum { HP_USUAL_PEERS = 8, HP_MOST_PEERS = 64 };

/* `size` ports stand in a ring. Fills `targets` with those that port `place` calls, and returns how many.
 * Each port is then in a pair with `peers` others, rounded up to even, near and far; or with all, if there
 * are no more. No pair comes twice. */
size_t hp_pairing_targets(size_t size, size_t place, size_t peers, size_t targets[HP_MOST_PEERS]);
