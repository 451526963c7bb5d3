/* Each host opens its echoes and names them; all get one plan; and each reports its trips. */
#include "proxy/fabric/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/launch/wire.h"
#include "proxy/fabric/pairing.h"
#include "system/fabric.h"
#include "system/os.h"

#define REPORTS_COME_WITHIN (5 * HP_SECOND) /* Of the hosts' own deadline. */

/* An echo's place in the plan. */
struct station {
    size_t host, first_pair;
    Hp__Echoes__Echo *echo;
};

struct conduct {
    struct hp_trial *trial;
    struct hp_command_line line; /* With only the hosts that have a port to try. */
    struct hp_dialogue dialogue;
    size_t peers;
    struct station *stations; /* NULL until the plan is sent. */
    size_t station_count, hosts_settled, stations_settled;
    bool *reported; /* For each pair. */
    hp_time deadline;
};

static void take_trip(struct conduct *conduct, size_t host, const Hp__Trip *trip)
{
    const struct station *station =
        trip->from < conduct->station_count ? &conduct->stations[trip->from] : NULL;

    if (!station || station->host != host || trip->target >= station->echo->n_targets ||
        conduct->reported[station->first_pair + trip->target])
        return;
    struct hp_pair *pair = &conduct->trial->pairs[station->first_pair + trip->target];
    conduct->reported[station->first_pair + trip->target] = true;
    pair->nanoseconds = trip->nanoseconds;
    pair->failure = *trip->failure ? hp_make_printable(hp_strdup(trip->failure)) : NULL;
}

static void take_message(void *context, size_t host, const Hp__Message *message)
{
    struct conduct *conduct = context;
    Hp__Echoes **echoes = &conduct->trial->echoes[host];

    if (message->body_case == HP__MESSAGE__BODY_ECHOES && !*echoes && !conduct->stations)
        *echoes = hp_message_copy(message->echoes);
    else if (message->body_case == HP__MESSAGE__BODY_TRIP)
        take_trip(conduct, host, message->trip);
}

static int by_rail(const void *a, const void *b)
{
    const struct station *first = a, *second = b;
    int order = strcmp(first->echo->rail, second->echo->rail);

    return order ? order : HP_ORDER(first->host, second->host);
}

static void list_stations(struct conduct *conduct)
{
    const struct hp_trial *trial = conduct->trial;
    size_t total = 0;

    for (size_t host = 0; host < trial->hosts; host++)
        total += trial->echoes[host] ? trial->echoes[host]->n_echoes : 0;
    conduct->stations = hp_alloc((total + 1) * sizeof *conduct->stations);
    for (size_t host = 0; host < trial->hosts; host++)
        for (size_t i = 0; trial->echoes[host] && i < trial->echoes[host]->n_echoes; i++)
            if (!*trial->echoes[host]->echoes[i]->failure)
                conduct->stations[conduct->station_count++] =
                    (struct station){ .host = host, .echo = trial->echoes[host]->echoes[i] };
    qsort(conduct->stations, conduct->station_count, sizeof *conduct->stations, by_rail);
}

static struct hp_pair_end end_at(const struct conduct *conduct, const struct station *station)
{
    return (struct hp_pair_end){ conduct->line.hosts.at[station->host], station->echo };
}

static void pair_rail(struct conduct *conduct, size_t start, size_t size)
{
    struct hp_trial *trial = conduct->trial;
    struct station *rail = conduct->stations + start;
    size_t targets[HP_MOST_PEERS];

    for (size_t place = 0; place < size; place++) {
        Hp__Echoes__Echo *echo = rail[place].echo;
        rail[place].first_pair = trial->count;
        echo->n_targets = hp_pairing_targets(size, place, conduct->peers, targets);
        echo->targets = hp_realloc(echo->targets, (echo->n_targets + 1) * sizeof *echo->targets);
        for (size_t i = 0; i < echo->n_targets; i++) {
            echo->targets[i] = (uint32_t)(start + targets[i]);
            trial->pairs[trial->count++] = (struct hp_pair){ .from = end_at(conduct, &rail[place]),
                                                             .to = end_at(conduct, &rail[targets[i]]) };
        }
    }
}

static void send_plan(struct conduct *conduct, struct hp_call *call)
{
    Hp__Echoes plan = HP__ECHOES__INIT;
    struct hp_buffer out = { 0 };

    list_stations(conduct);
    const struct station *stations = conduct->stations;
    size_t most_pairs = conduct->station_count * ((conduct->peers + 1) / 2) + 1;
    conduct->trial->pairs = hp_alloc(most_pairs * sizeof(struct hp_pair));
    conduct->reported = hp_alloc(most_pairs);
    plan.echoes = hp_alloc((conduct->station_count + 1) * sizeof(Hp__Echoes__Echo *));
    while (plan.n_echoes < conduct->station_count) {
        size_t start = plan.n_echoes, *end = &plan.n_echoes;
        for (;
             *end < conduct->station_count && !strcmp(stations[*end].echo->rail, stations[start].echo->rail);
             ++*end)
            plan.echoes[*end] = stations[*end].echo;
        pair_rail(conduct, start, *end - start);
    }
    hp_wire_add_message(&out, HP_MESSAGE(ECHOES, echoes, &plan));
    hp_call_send(call, out.bytes, out.length);
    hp_buffer_free(&out);
    free(plan.echoes);
}

static bool has_ended(const struct conduct *conduct, size_t host)
{
    return conduct->dialogue.answers[host].result;
}

static bool all_echoes_are_named(struct conduct *conduct)
{
    for (size_t *host = &conduct->hosts_settled; *host < conduct->trial->hosts; ++*host)
        if (!conduct->trial->echoes[*host] && !has_ended(conduct, *host))
            return false;
    return true;
}

static bool all_trips_are_reported(struct conduct *conduct)
{
    for (; conduct->stations_settled < conduct->station_count; conduct->stations_settled++) {
        const struct station *station = &conduct->stations[conduct->stations_settled];
        if (!has_ended(conduct, station->host) &&
            memchr(conduct->reported + station->first_pair, false, station->echo->n_targets))
            return false;
    }
    return true;
}

static void extend_deadline(struct conduct *conduct)
{
    conduct->deadline = hp_clock() + conduct->line.config.settings.connect_timeout + REPORTS_COME_WITHIN;
}

static hp_time tend(void *context, struct hp_call *call)
{
    struct conduct *conduct = context;

    if (!conduct->stations && (all_echoes_are_named(conduct) || hp_clock() >= conduct->deadline)) {
        send_plan(conduct, call);
        extend_deadline(conduct);
    }
    if (conduct->stations && (all_trips_are_reported(conduct) || hp_clock() >= conduct->deadline))
        hp_dialogue_end(&conduct->dialogue, call);
    return conduct->deadline;
}

/* Returns, for each host, whether it is in a pair. The caller frees. */
static bool *close_pairs(struct conduct *conduct)
{
    bool *paired = hp_alloc(conduct->trial->hosts);

    for (size_t i = 0; i < conduct->station_count; i++) {
        const struct station *station = &conduct->stations[i];
        for (size_t j = 0; j < station->echo->n_targets; j++) {
            struct hp_pair *pair = &conduct->trial->pairs[station->first_pair + j];
            if (!conduct->reported[station->first_pair + j])
                pair->failure = hp_dialogue_excuse(&conduct->dialogue, station->host, pair->from.host);
            conduct->trial->failed += pair->failure != NULL;
            paired[station->host] = paired[conduct->stations[station->echo->targets[j]].host] = true;
        }
    }
    return paired;
}

static void leave_out(struct hp_trial *trial, const char *host, char *reason)
{
    hp_strings_add(&trial->left_out, host);
    hp_strings_take(&trial->reasons, hp_make_printable(reason));
}

static void explain_host(struct conduct *conduct, size_t host, bool is_paired)
{
    struct hp_trial *trial = conduct->trial;
    const Hp__Echoes *echoes = trial->echoes[host];
    const char *name = conduct->line.hosts.at[host];
    size_t explained = trial->left_out.count;

    if (!echoes)
        leave_out(trial, name, hp_dialogue_excuse(&conduct->dialogue, host, name));
    for (size_t i = 0; echoes && i < echoes->n_echoes; i++)
        if (*echoes->echoes[i]->failure)
            leave_out(trial, name, hp_format("%s: %s", echoes->echoes[i]->port, echoes->echoes[i]->failure));
    if (!is_paired && trial->left_out.count == explained)
        leave_out(trial, name, hp_strdup("no other host has a port to pair with"));
}

/* NULL if the host has a port to try. */
static const char *why_not_tried(const Hp__Fabric *fabric)
{
    const char *why = fabric->n_ports == 0 ? "it has no RDMA device" : "no port is active";

    for (size_t i = 0; i < fabric->n_ports; i++) {
        if (!hp_port_is_active(fabric->ports[i]))
            continue;
        if (*fabric->ports[i]->address)
            return NULL;
        why = "no active port has an IP address, which RDMA CM needs (on InfiniBand, by IPoIB)";
    }
    return why;
}

static void choose_hosts(struct conduct *conduct, const struct hp_inventory *inventory)
{
    struct hp_strings *chosen = &conduct->line.hosts;

    *chosen = (struct hp_strings){ .at = hp_alloc((inventory->line->hosts.count + 1) * sizeof(char *)) };
    for (size_t i = 0; i < inventory->line->hosts.count; i++) {
        char *name = inventory->line->hosts.at[i];
        const char *why =
            inventory->fabrics[i] ? why_not_tried(inventory->fabrics[i]) : "its ports are unknown";
        if (why)
            leave_out(conduct->trial, name, hp_strdup(why));
        else
            chosen->at[chosen->count++] = name;
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct hp_pair *first = a, *second = b;

    if (first->failure && second->failure) {
        int order = strverscmp(first->from.host, second->from.host);
        return order ? order : strverscmp(first->to.host, second->to.host);
    }
    if (first->failure || second->failure)
        return first->failure ? -1 : 1;
    return HP_ORDER(second->nanoseconds, first->nanoseconds);
}

static void converse(struct conduct *conduct)
{
    char *patience = hp_format("%" PRId64, conduct->line.config.settings.connect_timeout);

    extend_deadline(conduct);
    conduct->dialogue = (struct hp_dialogue){ .context = conduct, .heard = take_message, .tend = tend };
    hp_dialogue_hold(&conduct->dialogue, &conduct->line, (char *[]){ "echo", patience, NULL });
    bool *paired = close_pairs(conduct);
    for (size_t host = 0; host < conduct->trial->hosts; host++)
        explain_host(conduct, host, paired[host]);
    hp_answers_free(conduct->dialogue.answers, conduct->trial->hosts);
    free(paired);
    free(patience);
}

void hp_trial_run(struct hp_trial *trial, const struct hp_inventory *inventory, size_t peers)
{
    struct conduct conduct = { .trial = trial, .line = *inventory->line, .peers = peers };

    choose_hosts(&conduct, inventory);
    trial->hosts = conduct.line.hosts.count;
    trial->echoes = hp_alloc((trial->hosts + 1) * sizeof(Hp__Echoes *));
    if (trial->hosts > 0)
        converse(&conduct);
    if (trial->count > 0)
        qsort(trial->pairs, trial->count, sizeof *trial->pairs, worst_first);
    free(conduct.line.hosts.at);
    free(conduct.stations);
    free(conduct.reported);
}

void hp_trial_free(struct hp_trial *trial)
{
    for (size_t i = 0; i < trial->count; i++)
        free(trial->pairs[i].failure);
    for (size_t i = 0; i < trial->hosts; i++)
        hp_message_free(trial->echoes[i]);
    free(trial->echoes);
    free(trial->pairs);
    hp_strings_free(&trial->left_out);
    hp_strings_free(&trial->reasons);
}
