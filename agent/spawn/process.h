/* A running command as the event loop sees it: three pipes and a shepherd. These are hp_io's callbacks. */
#pragma once

#include "protocol/node.h"

void *hp_process_spawn(void *context, struct hp_command *command, const Hp__Job *job, struct hp_error *error);
void hp_process_wake(void *item);
void hp_process_control(void *item, uint8_t order);
void hp_process_release(void *item);
