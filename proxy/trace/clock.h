/* Events carry this host's steady clock; people want the time of day. Results are valid until the next call.
 */
#pragma once

#include "system/os.h"

const char *hp_utc_words(hp_time wall);   /* 2030-01-02T03:04:05.678Z */
const char *hp_local_words(hp_time wall); /* Jan 02 03:04:05 */
