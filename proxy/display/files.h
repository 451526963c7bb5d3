/* `run --output-dir`: each host's exact output, in HOST.out and HOST.err. Failing to write one is fatal. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/frame.h"

void hp_files_create(const char *folder, const struct hp_strings *hosts); /* Empty, before anything runs. */
void hp_files_append(const char *folder, const char *host, enum hp_stream stream, const uint8_t *bytes,
                     size_t length);
