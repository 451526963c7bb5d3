/* A host cannot tell a killed origin from a broken network, and runs on in both cases. So a small process
 * outlives the agent, and then writes its obituary into each of its logins. */
#pragma once

/* Gives the watchdog a copy of a login's channel. So whoever closes the channel must shut it down too. */
void hp_watchdog_add(int channel);
