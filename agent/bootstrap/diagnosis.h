/* Why a login ended with no greeting, by its status and what ssh, the shell and the rc files said. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/error.h"

void hp_diagnose_login(int wait_status, struct hp_buffer *output, struct hp_buffer *errors,
                       struct hp_error *error);
