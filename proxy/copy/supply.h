/* The client's end of a copy: it sends whichever part of the archive the agent asks for. */
#pragma once

#include "protocol/link.h"
#include "system/copy/pack.h"

/* Set `pack`, and zero the rest. */
struct hp_supply {
    struct hp_pack *pack;
    uint64_t size;
    size_t hosts;
    double delivered; /* The mean of all hosts, in bytes. */
    hp_time began_at;
};

void hp_supply_begin(struct hp_supply *supply, size_t hosts);
int hp_supply_answer(struct hp_supply *supply, uint64_t feed, const Hp__Fetch *fetch, struct hp_link *agent,
                     struct hp_error *error);

char *hp_supply_bar(const struct hp_supply *supply); /* To begin the progress line. The caller frees. */
