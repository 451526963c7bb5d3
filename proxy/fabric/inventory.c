#include "proxy/fabric/inventory.h"

#include <stdlib.h>
#include <string.h>

#include "system/os.h"

#define SECOND_LOOK_AFTER (500 * HP_MILLISECOND)

/* Each round is one byte to every host, and a Fabric back. */
struct rounds {
    struct hp_inventory *inventory;
    bool (*show)(const struct hp_inventory *inventory, void *context); /* NULL for a single one. */
    void *context;
    hp_time interval, patience;
    size_t number, settled; /* The hosts before `settled` need not be waited for. */
    bool *answered;         /* For each host, in this round. */
    bool open;
    hp_time next_at, close_at;
};

static void take_fabric(void *context, size_t host, const Hp__Message *message)
{
    struct rounds *rounds = context;
    Hp__Fabric **fabric = &rounds->inventory->fabrics[host];

    if (message->body_case != HP__MESSAGE__BODY_FABRIC)
        return;
    hp_message_free(*fabric);
    *fabric = hp_message_copy(message->fabric);
    rounds->answered[host] = true;
    if (rounds->number == 1) /* Logins take their turns, so wait while they go on. */
        rounds->close_at = hp_clock() + rounds->patience;
}

/* `except` may be NULL. */
static void forget_fabrics(struct hp_inventory *inventory, const bool *except)
{
    for (size_t i = 0; i < inventory->line->hosts.count; i++) {
        if (except && except[i])
            continue;
        hp_message_free(inventory->fabrics[i]);
        inventory->fabrics[i] = NULL;
    }
}

static void open_round(struct rounds *rounds, struct hp_call *call)
{
    const struct hp_command_line *line = rounds->inventory->line;

    memset(rounds->answered, false, line->hosts.count);
    rounds->open = true;
    rounds->settled = 0;
    rounds->close_at =
        hp_clock() + (rounds->number++ == 0 ? line->config.settings.start_timeout : rounds->patience);
    hp_call_send(call, "?", 1);
}

/* A host that has missed a round holds up no other, until it has spoken again. */
static bool is_awaited(const struct rounds *rounds, size_t host)
{
    const struct hp_inventory *inventory = rounds->inventory;

    return !rounds->answered[host] && !inventory->dialogue.answers[host].result &&
           (rounds->number == 1 || inventory->fabrics[host]);
}

static bool all_have_answered(struct rounds *rounds)
{
    for (; rounds->settled < rounds->inventory->line->hosts.count; rounds->settled++)
        if (is_awaited(rounds, rounds->settled))
            return false;
    return true;
}

static bool has_errors(const Hp__Fabric *fabric)
{
    for (size_t i = 0; fabric && i < fabric->n_ports; i++)
        for (size_t j = 0; j < fabric->ports[i]->n_errors; j++)
            if (fabric->ports[i]->errors[j]->value > 0)
                return true;
    return false;
}

/* Returns whether another is wanted. */
static bool conclude_round(const struct rounds *rounds)
{
    struct hp_inventory *inventory = rounds->inventory;

    if (rounds->show) {
        forget_fabrics(inventory, rounds->answered);
        return rounds->number == 1 || rounds->show(inventory, rounds->context);
    }
    for (size_t i = 0; rounds->number == 1 && i < inventory->line->hosts.count; i++)
        if (has_errors(inventory->fabrics[i]))
            return true;
    return false;
}

static hp_time tend(void *context, struct hp_call *call)
{
    struct rounds *rounds = context;

    if (rounds->open && (all_have_answered(rounds) || hp_clock() >= rounds->close_at)) {
        rounds->open = false;
        rounds->next_at = hp_clock() + (rounds->number == 1 ? HP_MIN(rounds->interval, SECOND_LOOK_AFTER)
                                                            : rounds->interval);
        if (!conclude_round(rounds))
            hp_dialogue_end(&rounds->inventory->dialogue, call);
    } else if (!rounds->open && hp_clock() >= rounds->next_at) {
        open_round(rounds, call);
    }
    return rounds->open ? rounds->close_at : rounds->next_at;
}

static void hold(struct rounds *rounds)
{
    struct hp_inventory *inventory = rounds->inventory;

    inventory->fabrics = hp_alloc(inventory->line->hosts.count * sizeof(Hp__Fabric *));
    rounds->answered = hp_alloc(inventory->line->hosts.count);
    inventory->dialogue = (struct hp_dialogue){ .context = rounds, .heard = take_fabric, .tend = tend };
    hp_dialogue_hold(&inventory->dialogue, inventory->line, (char *[]){ "fabric", NULL });
    inventory->dialogue.context = NULL;
    free(rounds->answered);
}

void hp_inventory_take(struct hp_inventory *inventory)
{
    hold(&(struct rounds){ .inventory = inventory,
                           .interval = SECOND_LOOK_AFTER,
                           .patience = inventory->line->config.settings.connect_timeout + HP_SECOND });
}

void hp_inventory_repeat(struct hp_inventory *inventory, hp_time interval,
                         bool (*show)(const struct hp_inventory *inventory, void *context), void *context)
{
    hold(&(struct rounds){ .inventory = inventory,
                           .show = show,
                           .context = context,
                           .interval = interval,
                           .patience = inventory->line->config.settings.suspect_after });
    if (inventory->dialogue.leave_at)
        return;
    forget_fabrics(inventory, NULL); /* Every task has ended. */
    show(inventory, context);
}

void hp_inventory_free(struct hp_inventory *inventory)
{
    forget_fabrics(inventory, NULL);
    free(inventory->fabrics);
    hp_answers_free(inventory->dialogue.answers, inventory->line->hosts.count);
}

size_t hp_inventory_tell_troubles(const struct hp_inventory *inventory)
{
    const struct hp_strings *hosts = &inventory->line->hosts;
    struct hp_answer *answers = hp_alloc(hosts->count * sizeof *answers);
    Hp__Result success = HP__RESULT__INIT;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct hp_answer *answer = &inventory->dialogue.answers[i];
        if (inventory->fabrics[i])
            answers[i].result = &success;
        else if (!hp_answer_is_good(answer)) /* One that ended well, and said nothing, was too late. */
            answers[i] = *answer;
    }
    size_t count = hp_answers_tell_troubles(hosts, answers);
    free(answers);
    return count;
}
