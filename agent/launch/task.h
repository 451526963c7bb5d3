/* One host's part of `hproxy launch`: starts its ranks, carries their streams, and serves them the launch's
 * space. hproxy.proto has what it says to the client. */
#pragma once

int hp_launch_main(char **argv);
