#pragma once

#include <stdbool.h>

/* Whether stdin seems to hold input that was meant for us. It reads nothing. */
bool hp_stdin_is_meant_for_us(void);
