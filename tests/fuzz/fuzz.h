/* What a fuzz target is given. It runs confined: see harness.c. */
#pragma once

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

/* Each target defines this. `input` has a NUL after its end, and may be changed. */
void fuzz(char *input, size_t length);

/* Cuts the next part off a text whose parts are divided by lines of %%. Past the last, they are empty. */
char *fuzz_part(char **rest);

/* From now on every file that the product opens holds this text. Returns a path for it. */
const char *fuzz_file(const char *text);
void fuzz_environment(const char *lines); /* NAME=VALUE. It is empty at first. */

/* Returns false if the product ended the process, as it does for a user's mistake. */
bool fuzz_survives(void (*work)(void *item), void *item);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
