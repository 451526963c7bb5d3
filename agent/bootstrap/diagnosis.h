/* Why a login ended with no greeting, by its status and what ssh, the shell and the rc files said. */
#pragma once

#include "protocol/base/buffer.h"
#include "protocol/error.h"

/* How far a login has come. */
enum hp_login_stage {
    HP_BEFORE_SESSION,
    HP_IN_BOOTSTRAP_COMMAND, /* Which does not say when its session opens. */
    HP_IN_SESSION,           /* Something runs there, which may not be ours. */
    HP_IN_OUR_COMMAND,
};

void hp_diagnose_login(enum hp_login_stage stage, int wait_status, struct hp_buffer *output,
                       struct hp_buffer *errors, struct hp_error *error);
