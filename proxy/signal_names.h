#pragma once

const char *hp_signal_name(int number); /* "SIGTERM", or else "a signal". */
int hp_signal_number(const char *name); /* With or without SIG, in any letter case. 0 if there is none. */
