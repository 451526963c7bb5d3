/* The near end of a login, as the event loop sees it: a connector process (connector.h), whose stdin and
 * stdout lead to the far end. These are hp_io's callbacks. */
#pragma once

#include "protocol/node.h"

void *hp_log_in(void *context, struct hp_downlink *downlink, const Hp__Login *order, struct hp_error *error);
void hp_open_channel(void *item, struct hp_link *link);
void hp_log_out(void *item);
