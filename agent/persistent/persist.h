/* `hproxy-agent --persist`: a process that stays, and takes sshd's place for its user.
 *
 * It runs no commands itself. Each login to it finds or starts an ordinary agent, from the program that is
 * installed at that moment. So it can be stopped, restarted or outlived by a release under running jobs. */
#pragma once

#include <stddef.h>

int hp_persist_main(char **options, size_t count);
