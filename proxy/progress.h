/* One line at the foot of a terminal, which says how a call is getting on. Other output erases it. */
#pragma once

#include "protocol/base/timer.h"

/* When the line is next due: HP_NEVER if there is no terminal for it. A quick call never shows one. */
hp_time hp_progress_due(void);
void hp_progress_show(const char *text); /* Cut to the terminal's width. */
void hp_progress_erase(void);
