#pragma once

#include "proxy/subcommand.h"

void hp_help_print(const struct hp_subcommand *subcommand); /* For NULL, the overview. */
