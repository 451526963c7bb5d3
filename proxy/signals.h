/* The signals that we pass on to the command. One that our parent ignores, as nohup does, stays ignored. */
#pragma once

void hp_signals_want_stop(void); /* Before they are taken over: Ctrl-Z is to be one of them. */
int hp_signals_take_over(void);  /* Returns hp_signals_fd(). */
int hp_signals_fd(void);         /* Readable while one waits; -1 until they are taken over. */
int hp_signals_read(void);

void hp_signals_stop(void);    /* As Ctrl-Z would have. Returns once we are continued. */
void hp_signals_unblock(void); /* They end us again. */
void hp_signals_restore(void); /* All is as we found it, for an exec or an end by SIGPIPE. */

/* Ends by the signal itself where that is quiet, so that a shell's loop stops too. */
_Noreturn void hp_signals_die_of(int number);
