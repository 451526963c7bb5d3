/* Each host's RDMA ports in one line, for `hproxy doctor`. */
#pragma once

#include "proxy/command_line.h"

struct hp_fabric_review {
    enum { HP_FABRIC_UNSEEN, HP_FABRIC_SOUND, HP_FABRIC_DOUBTFUL, HP_FABRIC_BROKEN } verdict;
    char *answer;    /* Equal for hosts that are alike. NULL if no port was seen. */
    const char *fix; /* NULL if unseen or sound. */
};

/* Asks line->hosts, and returns a review for each. The caller frees the array and its answers. */
struct hp_fabric_review *hp_fabric_review(const struct hp_command_line *line);
