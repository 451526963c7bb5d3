/* The tasks behind ps, top, metrics, report and kill. */
#pragma once

/* sample [node]: prints a Sample of this host's commands, and with that word of the host too. */
int hp_sample_main(char **argv);

/* kill SIGNAL RANK ID...: signals those commands' processes, or only a rank's unless that is -1. */
int hp_kill_main(char **argv);
