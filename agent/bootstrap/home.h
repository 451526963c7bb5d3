/* Proof that two hosts share a home directory: both can read a random token there. The proof is bound to one
 * ticket's secret, so it is of no use to another host, and the token opens nothing by itself. */
#pragma once

#include <stdbool.h>

#include "protocol/hproxy.pb-c.h"

enum { HP_TOKEN_SIZE = 32 };

struct hp_token {
    uint8_t bytes[HP_TOKEN_SIZE];
};

bool hp_token_read(struct hp_token *token, bool create); /* Reads the home directory. */
struct hp_token hp_token_prove(const struct hp_token *token, ProtobufCBinaryData secret);
bool hp_token_verify(const struct hp_token *token, ProtobufCBinaryData secret, ProtobufCBinaryData proof);
