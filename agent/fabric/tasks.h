/* The hosts' side of `hproxy fabric`. */
#pragma once

/* Answers input of any kind with a Fabric message, which tells the rises since the one before. */
int hp_fabric_main(char **argv);

/* Becomes hproxy-echo. A fork of the agent could not use verbs: it has the library's state, but none of its
 * descriptors. */
int hp_echo_main(char **argv);
