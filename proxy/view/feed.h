/* Rounds of readings on a socket between two processes: a DATA frame for each host, and then an END. */
#pragma once

#include "proxy/view/readings.h"
#include "system/talk.h"

/* What hproxy-top is started with: the feed, on which it answers each round with a byte when it wants the
 * next; and a file with the last words of the process that feeds it. */
enum { HP_FEED_FD = 3, HP_LAST_WORDS_FD };

int hp_feed_send(int fd, const struct hp_readings *readings);

/* Adds what has come, and never waits. Returns 1 once a round is whole, 0 until then, and -1 at the end. */
int hp_feed_receive(struct hp_talk *talk, struct hp_readings *readings);
