/* The signals that we pass on to the command. One that our parent ignores, as nohup does, stays ignored. */
#pragma once

int hp_signals_fd(void); /* Takes them over, on the first call. */
int hp_signals_read(void);

void hp_signals_unblock(void); /* They end us again. */
void hp_signals_restore(void); /* All is as we found it, for an exec. */

/* Ends by the signal itself where that is quiet, so that a shell's loop stops too. */
_Noreturn void hp_signals_die_of(int number);
