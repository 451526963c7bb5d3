#include "proxy/fabric/review.h"

#include <stdlib.h>

#include "proxy/fabric/inventory.h"
#include "proxy/fabric/oddities.h"
#include "system/fabric.h"

static const char *const fixes[] = {
    [HP_PORT_DOWN] = "if it should be in use, have its cable, its switch port and the subnet manager checked",
    [HP_PORT_SLOW] = "have its cable reseated or replaced; a job runs at the pace of its slowest link",
    [HP_PORT_ERRING] = "follow it with `hproxy fabric --watch`; a bad cable or a congested switch does this",
    [HP_PORT_STUCK] = "have the counter reset (perfquery -R), to see whether errors go on",
};

static void add_words(struct hp_fabric_review *review, char *words)
{
    char *answer = review->answer ? hp_format("%s, %s", review->answer, words) : hp_strdup(words);

    free(review->answer);
    free(words);
    review->answer = hp_make_printable(answer);
}

/* A host's ports come with the worst first. Its sound ones are named only if it has no others. */
static void review_port(struct hp_fabric_review *review, const struct hp_judged_port *judged,
                        const Hp__Fabric *fabric)
{
    const Hp__Fabric__Port *port = judged->port;
    bool is_odd = judged->oddity < HP_PORT_FINE;

    if (review->verdict == HP_FABRIC_UNSEEN) {
        review->verdict = !is_odd                       ? HP_FABRIC_SOUND
                          : hp_fabric_is_active(fabric) ? HP_FABRIC_DOUBTFUL
                                                        : HP_FABRIC_BROKEN;
        review->fix = is_odd ? fixes[judged->oddity] : NULL;
    }
    if (is_odd)
        add_words(review, hp_format("%s/%u: %s", port->device, port->number, judged->note));
    else if (review->verdict == HP_FABRIC_SOUND && judged->oddity == HP_PORT_FINE)
        add_words(review,
                  hp_format(port->rate > 0 ? "%s at %g Gb/s" : "%s", port->link_layer, port->rate / 1e3));
}

struct hp_fabric_review *hp_fabric_review(const struct hp_command_line *line)
{
    struct hp_fabric_review *reviews = hp_alloc(line->hosts.count * sizeof *reviews);
    struct hp_inventory inventory = { .line = line };

    hp_inventory_take(&inventory);
    struct hp_judged_ports ports = hp_ports_judge(inventory.fabrics, line->hosts.count);
    for (size_t i = 0; i < ports.count; i++)
        review_port(&reviews[ports.at[i].host], &ports.at[i], inventory.fabrics[ports.at[i].host]);
    hp_judged_ports_free(&ports);
    hp_inventory_free(&inventory);
    return reviews;
}
