/* The origin: serves this host's clients, and owns the tree that their commands travel through. */
#pragma once

#include "protocol/node_private.h"

struct hp_origin *hp_origin_new(struct hp_node *node);
void hp_origin_free(struct hp_origin *origin);
void hp_origin_retire(struct hp_origin *origin);
bool hp_origin_has_calls(const struct hp_origin *origin);
bool hp_origin_is_idle(const struct hp_origin *origin);

/* A frame from the member at the end of `path`, or from the root seat if that is NULL. */
void hp_origin_receive(struct hp_origin *origin, const struct hp_frame *frame, const struct hp_path *path);

void hp_call_serve(struct hp_origin *origin, struct hp_link *client, const Hp__Request *request);

/* Another origin's reply to an Ask of ours. */
void hp_login_introduced(struct hp_origin *origin, uint64_t id, const Hp__Answer *answer);
void hp_logins_ask_again(struct hp_origin *origin, struct hp_seat *seat); /* After a Sync there. */
