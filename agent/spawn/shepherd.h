/* A shepherd starts one command at a time, and is the subreaper of all that the command starts. It stops them
 * when told to, and when the agent dies.
 *
 * The agent sends a Job with three descriptors, then bytes of the control stream, then Forget if what is left
 * may stay. The shepherd answers with a Refusal, or with Started and the command's Fate. A Fate that says
 * "alone" frees the shepherd for the next job. */
#pragma once

_Noreturn void hp_shepherd_main(void);
