#include "protocol/launch/space.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/base/index.h"
#include "protocol/base/list.h"

enum { COST_OF_A_PAIR = 64 };

struct pair {
    char *key, *value;
    uint32_t rank;
    uint64_t barrier; /* The one that brought it. */
    struct hp_entry entry;
};

struct table {
    struct hp_dictionary by_key;
    struct hp_list pairs;
};

struct member {
    uint32_t rank;
    struct table puts; /* A value to gather has the empty key. */
    bool waiting;
};

struct hp_space {
    const struct hp_space_owner *owner;
    void *context;
    struct member *members;
    size_t count, waiting, size;

    struct table agreed;
    size_t agreed_cost, unshared_cost;
    uint64_t passed;
    char **gathered; /* By rank; NULL unless this barrier has brought values. */
    struct hp_buffer gathered_lines;

    uint64_t fewest_told, last_passable;
    struct hp_error absence;
};

static size_t cost_of(const char *key, const char *value)
{
    return COST_OF_A_PAIR + strlen(key) + strlen(value);
}

/* Keeps `cost` up to date. */
static struct pair *table_set(struct table *table, const char *key, const char *value, size_t *cost)
{
    struct pair *pair = hp_dictionary_find(&table->by_key, key);

    if (pair) {
        *cost -= cost_of(key, pair->value);
        free(pair->value);
    } else {
        pair = hp_alloc(sizeof *pair);
        pair->key = hp_strdup(key);
        hp_dictionary_add(&table->by_key, &pair->key);
        hp_list_append(&table->pairs, &pair->entry, pair);
    }
    pair->value = hp_strdup(value);
    *cost += cost_of(key, value);
    return pair;
}

static void table_clear(struct table *table)
{
    HP_EACH (struct pair, pair, &table->pairs, entry) {
        hp_dictionary_remove(&table->by_key, &pair->key);
        hp_list_remove(&pair->entry);
        free(pair->key);
        free(pair->value);
        free(pair);
    }
}

static void forget_gathered(struct hp_space *space)
{
    for (size_t rank = 0; space->gathered && rank < space->size; rank++)
        free(space->gathered[rank]);
    free(space->gathered);
    space->gathered = NULL;
    hp_buffer_free(&space->gathered_lines);
}

struct hp_space *hp_space_new(const uint32_t *ranks, size_t count, size_t size,
                              const struct hp_space_owner *owner, void *context)
{
    struct hp_space *space = hp_alloc(sizeof *space);

    *space = (struct hp_space){ .owner = owner, .context = context, .count = count, .size = size };
    space->fewest_told = space->last_passable = UINT64_MAX;
    space->members = hp_alloc(count * sizeof *space->members);
    for (size_t i = 0; i < count; i++)
        space->members[i].rank = ranks[i];
    return space;
}

void hp_space_free(struct hp_space *space)
{
    for (size_t i = 0; i < space->count; i++)
        table_clear(&space->members[i].puts);
    table_clear(&space->agreed);
    forget_gathered(space);
    free(space->members);
    free(space);
}

void hp_space_define(struct hp_space *space, const char *key, const char *value)
{
    table_set(&space->agreed, key, value, &space->agreed_cost);
}

static int hold_for_barrier(struct hp_space *space, size_t local, const char *key, const char *value,
                            struct hp_error *error)
{
    size_t unshared = space->unshared_cost + cost_of(key, value);

    if (strlen(value) > HP_LONGEST_VALUE)
        return hp_fail(error, HP__CODE__USAGE,
                       "the value has %zu bytes, and can have at most %d; put it in a file", strlen(value),
                       HP_LONGEST_VALUE);
    if (unshared > HP_MOST_SHARED_BY_HOST)
        return hp_fail(error, HP__CODE__USAGE, "one host's ranks can put at most %d MB between two barriers",
                       HP_MOST_SHARED_BY_HOST >> 20);
    if (*key && space->agreed_cost + unshared > HP_LARGEST_SPACE)
        return hp_fail(error, HP__CODE__USAGE, "the launch's space is full, at %d MB; use keys again",
                       HP_LARGEST_SPACE >> 20);
    table_set(&space->members[local].puts, key, value, &space->unshared_cost);
    return 0;
}

int hp_space_put(struct hp_space *space, size_t local, const char *key, const char *value,
                 struct hp_error *error)
{
    if (!*key || strlen(key) > HP_LONGEST_KEY)
        return hp_fail(error, HP__CODE__USAGE, "the key has %zu bytes, and must have 1 to %d", strlen(key),
                       HP_LONGEST_KEY);
    return hold_for_barrier(space, local, key, value, error);
}

const char *hp_space_get(const struct hp_space *space, size_t local, const char *key)
{
    const struct pair *pair = hp_dictionary_find(&space->members[local].puts.by_key, key);

    if (!pair)
        pair = hp_dictionary_find(&space->agreed.by_key, key);
    return pair && *key ? pair->value : NULL;
}

static void share(struct hp_space *space)
{
    Hp__Shares message = HP__SHARES__INIT;
    size_t count = 0;

    for (size_t i = 0; i < space->count; i++)
        count += space->members[i].puts.pairs.count;
    Hp__Shares__Share *shares = hp_alloc(count * sizeof *shares);
    message.shares = hp_alloc(count * sizeof(Hp__Shares__Share *));
    for (const struct member *member = space->members; member < space->members + space->count; member++) {
        HP_EACH (struct pair, pair, &member->puts.pairs, entry) {
            Hp__Shares__Share *share = &shares[message.n_shares];
            hp__shares__share__init(share);
            share->rank = member->rank;
            share->key = pair->key;
            share->value = pair->value;
            message.shares[message.n_shares++] = share;
        }
    }
    space->owner->send(space->context, HP_MESSAGE(SHARES, shares, &message));
    free(message.shares);
    free(shares);
    for (size_t i = 0; i < space->count; i++)
        table_clear(&space->members[i].puts);
    space->unshared_cost = 0;
}

int hp_space_enter(struct hp_space *space, size_t local, const char *value, struct hp_error *error)
{
    struct member *member = &space->members[local];

    if (space->passed >= space->last_passable)
        return hp_fail(error, space->absence.code, "%s", space->absence.why);
    if (member->waiting)
        return hp_fail(error, HP__CODE__USAGE, "rank %u is at a barrier already, by another of its processes",
                       member->rank);
    if (value && strchr(value, '\n'))
        return hp_fail(error, HP__CODE__USAGE, "a value to gather must be one line; encode it, or use put");
    if (value && hold_for_barrier(space, local, "", value, error) < 0)
        return -1;
    member->waiting = true;
    if (++space->waiting == space->count)
        share(space);
    return 0;
}

const struct hp_buffer *hp_space_gathered(struct hp_space *space, struct hp_error *error)
{
    struct hp_buffer *lines = &space->gathered_lines;

    if (lines->length > 0)
        return lines;
    for (size_t rank = 0; rank < space->size; rank++) {
        if (!space->gathered || !space->gathered[rank]) {
            hp_fail(error, HP__CODE__USAGE, "rank %zu came to this gather with a plain barrier", rank);
            hp_buffer_free(lines);
            return NULL;
        }
        hp_buffer_add_text(lines, space->gathered[rank]);
        hp_buffer_add_text(lines, "\n");
    }
    return lines;
}

void hp_space_leave(struct hp_space *space, size_t local)
{
    Hp__Absence absence = HP__ABSENCE__INIT;

    absence.rank = space->members[local].rank;
    absence.barriers = space->passed + space->members[local].waiting;
    if (absence.barriers >= HP_MIN(space->fewest_told, space->last_passable))
        return;
    space->fewest_told = absence.barriers;
    space->owner->send(space->context, HP_MESSAGE(ABSENCE, absence, &absence));
}

static void take_share(struct hp_space *space, const Hp__Shares__Share *share)
{
    uint64_t barrier = space->passed + 1;
    struct pair *pair = hp_dictionary_find(&space->agreed.by_key, share->key);

    if (!*share->key && share->rank < space->size) {
        if (!space->gathered)
            space->gathered = hp_alloc(space->size * sizeof *space->gathered);
        free(space->gathered[share->rank]);
        space->gathered[share->rank] = hp_strdup(share->value);
    } else if (!pair || pair->barrier < barrier || pair->rank < share->rank) {
        pair = table_set(&space->agreed, share->key, share->value, &space->agreed_cost);
        pair->barrier = barrier;
        pair->rank = share->rank;
    }
}

static void release(struct hp_space *space, const struct hp_error *failure)
{
    space->waiting = 0;
    for (size_t i = 0; i < space->count; i++) {
        bool was_waiting = space->members[i].waiting;
        space->members[i].waiting = false;
        if (was_waiting)
            space->owner->released(space->context, i, failure);
    }
    forget_gathered(space);
}

static void take_absence(struct hp_space *space, const Hp__Absence *absence)
{
    space->last_passable = absence->barriers;
    space->absence = (struct hp_error){ 0 };
    hp_fail(&space->absence, HP__CODE__ABORTED, "rank %u on %s exited before the barrier", absence->rank,
            absence->host);
    if (space->passed >= space->last_passable)
        release(space, &space->absence);
}

void hp_space_receive(struct hp_space *space, const Hp__Message *message)
{
    if (message->body_case == HP__MESSAGE__BODY_SHARES) {
        for (size_t i = 0; i < message->shares->n_shares; i++)
            take_share(space, message->shares->shares[i]);
    } else if (message->body_case == HP__MESSAGE__BODY_RELEASE) {
        space->passed++;
        release(space, NULL);
    } else if (message->body_case == HP__MESSAGE__BODY_ABSENCE) {
        take_absence(space, message->absence);
    }
}
