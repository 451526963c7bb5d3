/* A host's own figures: load, memory, and the counters of its network interfaces and fabric ports. */
#pragma once

#include "protocol/sample.pb-c.h"

Hp__Sample__Node *hp_sample_node(void); /* Free it with hp_message_free. */
