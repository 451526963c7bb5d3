#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "proxy/fabric/pairing.h"
#include "proxy/fabric/report.h"
#include "proxy/fatal.h"
#include "proxy/json.h"
#include "proxy/options.h"

enum { LINES_AROUND_RATES = 8 };

struct watch {
    uint32_t rounds_left; /* 0 for no end. */
    int status;
};

static struct hp_judged_ports judge(const struct hp_inventory *inventory)
{
    return hp_ports_judge(inventory->fabrics, inventory->line->hosts.count);
}

/* A terminal is redrawn, with as many ports as fit. */
static void print_round(const struct hp_inventory *inventory, const struct hp_judged_ports *ports)
{
    struct winsize screen = { 0 };
    bool redraws = ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > LINES_AROUND_RATES;

    if (redraws)
        fputs("\033[H\033[J", stdout);
    hp_fabric_print_summary(inventory, ports);
    hp_fabric_print_rates(inventory, ports, redraws ? (size_t)(screen.ws_row - LINES_AROUND_RATES) : SIZE_MAX,
                          redraws ? screen.ws_col : SIZE_MAX);
}

static bool show_round(const struct hp_inventory *inventory, void *context)
{
    struct watch *watch = context;
    struct hp_judged_ports ports = judge(inventory);

    if (inventory->line->json) {
        json_t *round = hp_fabric_json(inventory, &ports, NULL);
        json_dumpf(round, stdout, JSON_COMPACT);
        json_decref(round);
    } else {
        print_round(inventory, &ports);
    }
    hp_judged_ports_free(&ports);
    bool is_read = putchar('\n') != EOF && fflush(stdout) == 0;
    watch->status = hp_inventory_tell_troubles(inventory) > 0 ? HP_EXIT_FAILURE : 0;
    return is_read && (watch->rounds_left == 0 || --watch->rounds_left > 0);
}

static int watch_ports(struct hp_inventory *inventory)
{
    struct watch watch = { .rounds_left = hp_option_count(inventory->line, "--count") };

    hp_inventory_repeat(inventory, hp_option_interval(inventory->line), show_round, &watch);
    return watch.status;
}

static bool has_passed(const struct hp_trial *trial, const struct hp_judged_ports *ports)
{
    return trial->failed == 0 && trial->left_out.count == 0 &&
           !(ports->count > 0 && ports->at[0].oddity == HP_PORT_DOWN);
}

static int report_once(struct hp_inventory *inventory)
{
    const struct hp_command_line *line = inventory->line;
    bool checks = hp_option(line, "--check");
    uint32_t peers = hp_option_count(line, "--peers");
    struct hp_trial trial = { 0 };

    if (peers > HP_MOST_PEERS)
        hp_fatal("--peers is %u, but can be at most %d", peers, HP_MOST_PEERS);
    hp_inventory_take(inventory);
    struct hp_judged_ports ports = judge(inventory);
    if (!line->json) {
        hp_fabric_print_summary(inventory, &ports);
        hp_fabric_print_ports(inventory, &ports);
        if (!checks)
            hp_fabric_print_totals(inventory, &ports);
        fflush(stdout);
    }
    if (checks)
        hp_trial_run(&trial, inventory, peers > 0 ? peers : HP_USUAL_PEERS);
    if (line->json)
        hp_json_print(hp_fabric_json(inventory, &ports, checks ? &trial : NULL));
    else if (checks)
        hp_fabric_print_trial(&trial);
    fflush(stdout);

    int status =
        hp_inventory_tell_troubles(inventory) > 0 ? HP_EXIT_FAILURE : checks && !has_passed(&trial, &ports);
    hp_trial_free(&trial);
    hp_judged_ports_free(&ports);
    return status;
}

static void refuse_without(const struct hp_command_line *line, const char *option, const char *needed)
{
    if (hp_option(line, option) && !hp_option(line, needed))
        hp_fatal("%s needs %s", option, needed);
}

static int fabric_main(struct hp_command_line *line)
{
    struct hp_inventory inventory = { .line = line };

    refuse_without(line, "--interval", "--watch");
    refuse_without(line, "--count", "--watch");
    refuse_without(line, "--peers", "--check");
    if (hp_option(line, "--watch") && hp_option(line, "--check"))
        hp_fatal("give --watch or --check, not both");
    int status = hp_option(line, "--watch") ? watch_ports(&inventory) : report_once(&inventory);
    hp_inventory_free(&inventory);
    return status;
}

const struct hp_subcommand hp_fabric_subcommand = {
    .name = "fabric",
    .arguments = "HOSTS",
    .summary = "RDMA ports and their counters, the odd ones first",
    .hosts = HP_NEEDS_HOSTS,
    .options =
        (const struct hp_option[]){
            { .name = "--watch", .help = "show rates, again and again" },
            { .name = "--interval", .value = "TIME", .help = "between rounds of --watch (2s)" },
            { .name = "--count", .value = "N", .help = "end after N rounds" },
            { .name = "--check", .help = "time round trips between pairs of hosts; status 1 if any fails" },
            { .name = "--peers", .value = "N", .help = "how many others each host is paired with (8)" },
            HP_JSON_OPTION,
            { 0 },
        },
    .main = fabric_main,
};
