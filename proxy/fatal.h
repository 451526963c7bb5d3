#pragma once

#include "protocol/base/memory.h"

enum { HP_EXIT_TIMEOUT = 124, HP_EXIT_SIGNAL = 128, HP_EXIT_FAILURE = 255 };

/* Prints one line, and exits with HP_EXIT_FAILURE. For what is wrong before any host is involved. */
HP_PRINTF(1) _Noreturn void hp_fatal(const char *format, ...);
