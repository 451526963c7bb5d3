/* The shell script that finds the agent's program on a host, and runs it if it is safe to.
 *
 * A path that is ours here may be anybody's there. So the program, and each folder above it, must be in the
 * hands of root, of the login's user, or of an account or group that could already change the program that we
 * run here. The caller's own account does not count as such: there, its name may be another person's. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/settings.h"

/* The script prints this first. It shows that our command runs, and no other in its place. */
#define HP_FINDER_HAS_BEGUN "hproxy-looks-for-its-agent"

/* Adds the words of a command that the agent's arguments can follow. It may block. */
void hp_finder_add(struct hp_strings *words, const char *agent_path, const struct hp_settings *settings);
