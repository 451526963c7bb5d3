/* Files that are named for hosts. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/frame.h"

const char *hp_files_name(const char *host); /* The host's name as written, less any "ssh://". */
/* Fatal unless each host's is a single name, and no two hosts have the same. */
void hp_files_check_names(const struct hp_strings *hosts);

/* `run --output-dir`: each host's exact output, in HOST.out and HOST.err. Failing to write one is fatal. */
void hp_files_create(const char *directory,
                     const struct hp_strings *hosts); /* Empty, before anything runs. */
void hp_files_append(const char *directory, const char *host, enum hp_stream stream, const uint8_t *bytes,
                     size_t length);
