#include "tests/sim/schedule.h"

#include <stdio.h>

#include "tests/sim/fault.h"
#include "tests/sim/workload.h"

#define IDLE_TIMEOUT (20 * HP_SECOND)
#define LONGEST_OUTAGE (3600 * HP_SECOND)
#define ALL_OVER_BY (40000 * HP_SECOND)
enum { LARGE = 1000 }; /* From this many hosts on, the tree has its default shape and commands say little. */

static void add_setting(const char *name, hp_time value)
{
    hp_strings_take(&world.settings, hp_format("%s=%lld", name, (long long)value));
    narrate("%s", world.settings.at[world.settings.count - 1]);
}

void schedule_build_hosts(size_t count)
{
    world.host_count = count;
    world.hosts = hp_alloc(count * sizeof *world.hosts);
    world.isolated_after = 300 * HP_SECOND;
    world.login_lifetime = 300 * HP_SECOND;
    for (size_t i = 0; i < count; i++) {
        struct host *host = &world.hosts[i];
        host->index = i;
        snprintf(host->name, sizeof host->name, "n%zu", i);
        host->clock_offset = random_time(0, 1000000 * HP_SECOND);
        host->shares_home = true;
    }
    add_setting("idle-timeout", IDLE_TIMEOUT / HP_SECOND);
}

static void vary_hosts(void)
{
    size_t firewalled_one_in = one_in(3) ? 1 + random_below(8) : 0,
           leaves_one_in = one_in(4) ? 1 + random_below(8) : 0;

    for (struct host *host = world.hosts + 1; host < world.hosts + world.host_count; host++) {
        if (firewalled_one_in && one_in(firewalled_one_in))
            host->firewall = one_in(2) ? DROPS_ALL_BUT_SSH : REJECTS_ALL_BUT_SSH;
        host->shares_home = !leaves_one_in || !one_in(leaves_one_in);
        if (host->firewall != OPEN_PORTS || !host->shares_home)
            narrate("%s: firewall %d, shares the home %d", host->name, host->firewall, host->shares_home);
    }
}

static void vary_fabric(void)
{
    size_t without_one_in = 1 + random_below(12);

    for (struct host *host = world.hosts; host < world.hosts + world.host_count; host++) {
        host->has_rdma = !one_in(without_one_in);
        if (!host->has_rdma)
            narrate("%s has no RDMA device", host->name);
    }
}

static void vary_order_of_transports(void)
{
    static const char *const orders[] = { "tcp,rdma,ssh", "tcp,ssh", "rdma,ssh,tcp", "ssh,tcp,rdma" };
    const char *order = orders[random_below(HP_COUNT(orders))];

    hp_strings_take(&world.settings, hp_format("transport=%s", order));
    narrate("transport=%s", order);
}

static void vary_settings(void)
{
    world.busy_percent = one_in(3) ? 30 : 0;
    world.changed_percent = one_in(3) ? 20 : 0;
    world.only_first_logs_in = one_in(5);
    world.splits_reads = one_in(2);
    narrate("%zu hosts; only the first logs in: %d", world.host_count, world.only_first_logs_in);
    if (world.host_count < LARGE && !one_in(5))
        add_setting("fanout", random_time(2, 5));
    if (world.host_count < LARGE && one_in(2))
        add_setting("direct-logins", random_time(1, 6));
    if (one_in(3))
        add_setting("lost-after", (world.lost_after = 40 * HP_SECOND) / HP_SECOND);
    else if (one_in(2))
        add_setting("isolated-after", (world.isolated_after = 40 * HP_SECOND) / HP_SECOND);
    if (one_in(5))
        world.login_lifetime = random_time(20, 60) * HP_SECOND;
    add_setting("login-lifetime", world.login_lifetime / HP_SECOND);
    add_setting("verbose", 1); /* With or without -v, which must not change the run. */
}

static struct host *random_host(void)
{
    return &world.hosts[random_below(one_in(2) ? world.host_count : HP_MIN(world.host_count, 6))];
}

/* Now and then more than a window, where that is cheap. */
static size_t random_length(size_t hosts)
{
    if (hosts <= 3 && one_in(12))
        return random_below((size_t)3 * HP_INPUT_WINDOW);
    return random_below(hosts >= LARGE ? (size_t)2 * hp_output_window(hosts) : 4000);
}

static struct plan random_plan(hp_time span, bool for_all)
{
    struct plan plan = { .from = world.hosts, .at = for_all ? 0 : random_time(0, span) };

    plan.count = for_all ? world.host_count - 1 : 1 + random_below(one_in(2) ? 2 : world.host_count);
    plan.first = for_all ? 1 : random_below(world.host_count);
    plan.duration = one_in(3) && !for_all ? random_time(1, HP_SECOND / 5) : random_time(1, span);
    plan.pace = HP_MAX(plan.duration / 20, 50 * HP_MILLISECOND);
    plan.by_alias = one_in(8);
    return plan;
}

static void plan_run(struct plan plan)
{
    if (!world.only_first_logs_in && plan.count < LARGE && one_in(10))
        plan.from = random_host();
    plan.ending = one_in(5) ? (enum ending)random_time(IS_INTERRUPTED, VANISHES) : COMPLETES;
    plan.checkpoint = one_in(3) ? 100 * HP_SECOND : HP_SECOND;
    plan.ack_pace = one_in(5) ? random_time(1, 2 * HP_SECOND) : 0;
    plan.lengths[HP_STDOUT] = random_length(plan.count);
    plan.lengths[HP_STDERR] = one_in(2) ? random_length(plan.count) : 0;
    plan.input_length = one_in(3) ? random_length(plan.count) : 0;
    plan.is_copy = plan.count <= 12 && one_in(6);
    if (plan.is_copy) {
        plan.input_length = 1 + random_below((size_t)3 * HP_INPUT_WINDOW);
        plan.pace = random_time(50, 900) * HP_MILLISECOND; /* So that faults meet it half way. */
    }
    plan.closes_input = one_in(5);
    plan.signals = one_in(3) ? random_below(8) : 0;
    plan.ssh_form = plan.count == 1 && one_in(2);
    plan.same_output = one_in(2);
    plan.spawns_may_fail = one_in(12);
    plan.nests = one_in(5);
    call_add(plan);
}

static void plan_down(struct plan plan)
{
    plan.kind = HP__REQUEST__KIND__DOWN;
    plan.count = one_in(3) ? 0 : 1;
    plan.force = one_in(3);
    struct call *call = call_add(plan);
    call->as_fault = fault_add((struct fault){
        .kind = plan.force ? FORCE_OUT : RETIRE,
        .host = plan.count > 0 ? call->trials->host : NULL,
        .at = plan.at,
        .length = ALL_OVER_BY,
        .by_call = true,
    });
}

static void plan_calls(hp_time span)
{
    plan_run(random_plan(span, true));
    for (size_t left = random_below(world.host_count < LARGE ? 8 : 3); left > 0; left--) {
        struct plan plan = random_plan(span, false);
        if (one_in(15)) {
            plan_down(plan);
        } else if (one_in(8)) {
            plan.kind = one_in(2) ? HP__REQUEST__KIND__UP : HP__REQUEST__KIND__STATUS;
            plan.count = plan.kind == HP__REQUEST__KIND__UP ? plan.count : 0;
            call_add(plan);
        } else {
            plan_run(plan);
        }
    }
}

static hp_time random_outage(void)
{
    hp_time limit = world.lost_after > 0 ? world.lost_after : world.isolated_after;

    if (world.host_count < LARGE && one_in(12))
        return random_time(limit, LONGEST_OUTAGE);
    if (one_in(6))
        return limit + random_time(-5 * HP_SECOND, 30 * HP_SECOND);
    return limit > 240 * HP_SECOND && one_in(3) ? 120 * HP_SECOND : random_time(1, 8 * HP_SECOND);
}

/* Faults crowd where much is in motion: at the start of a call, and in the wake of another fault. */
static hp_time random_moment(hp_time span)
{
    const struct fault *latest = hp_entry_item(faults.last);
    const struct call *call = hp_entry_item(one_in(2) ? calls.first : calls.last);

    if (one_in(4))
        return call->plan.at + random_time(0, one_in(2) ? HP_MILLISECOND : 200 * HP_MILLISECOND);
    if (latest && one_in(3))
        return latest->at + random_time(0, one_in(2) ? 3 * HP_MILLISECOND : 4 * HP_SECOND);
    return random_time(0, span);
}

/* A storm has many faults, but brief ones that spare the origin, so that few failures have an excuse. */
static void plan_fault(hp_time span, bool in_storm)
{
    struct fault fault = { .kind = (enum fault_kind)random_below(FAULT_KINDS) };

    fault.host = random_host();
    fault.at = random_moment(span);
    if (fault.kind == FREEZE || fault.kind == ISOLATE || fault.kind == PART_PAIR ||
        fault.kind == CUT_FABRIC || fault.kind == CUT_ETHERNET)
        fault.length = in_storm ? random_time(1, 7 * HP_SECOND) : random_outage();
    if (fault.kind == PART_PAIR)
        fault.other = random_host();
    if (fault.kind == DELAY) {
        fault.length = random_time(1, 10 * HP_SECOND);
        fault.delay = random_time(1, HP_SECOND);
    }
    if (fault.kind != PART_PAIR && fault.kind != KILL && fault.kind != FORCE_OUT && one_in(12))
        fault.host = NULL;
    bool strikes_origin = fault_hits(&fault, world.hosts) && fault.kind != PART_PAIR && fault.kind != DELAY &&
                          fault.kind != RESET_LINKS && fault.kind != CUT_FABRIC;
    if (!(in_storm && strikes_origin) && (fault.kind != PART_PAIR || fault.host != fault.other))
        fault_add(fault);
}

void schedule_play_out(void)
{
    while (hp_timers_next(&world.timers) < ALL_OVER_BY) {
        world.timers.now = HP_MAX(world.timers.now, hp_timers_next(&world.timers));
        hp_timers_fire(&world.timers);
    }
    judge_remains();
}

void schedule_play(uint64_t seed, size_t hosts, struct figures *figures)
{
    world.chance = seed;
    size_t usual_hosts = 2 + random_below(one_in(20) ? 120 : 20);
    hp_time span = random_time(1, 30) * HP_SECOND;
    bool is_drill = one_in(8), is_failover = !is_drill && one_in(16), is_storm = one_in(3);
    bool is_outage = !is_drill && !is_failover && one_in(10);

    schedule_build_hosts(hosts ? hosts : usual_hosts);
    vary_hosts();
    if (one_in(2))
        vary_fabric();
    vary_settings();
    if (is_outage) {
        outage_plan();
    } else if (is_drill) {
        drill_plan();
    } else if (is_failover) {
        failover_plan();
    } else {
        if (one_in(6))
            vary_order_of_transports();
        plan_calls(span);
        for (size_t left = random_below(is_storm ? 60 : one_in(4) ? 16 : 6); left > 0; left--)
            plan_fault(span, is_storm);
    }
    schedule_play_out();
    if (is_outage)
        outage_judge();
    if (is_drill)
        drill_judge(figures);
    if (is_failover)
        failover_judge();
}

void schedule_play_without_faults(size_t hosts)
{
    schedule_build_hosts(hosts + 1);
    world.counts_cpu = true;
    const struct call *call = call_add((struct plan){
        .from = world.hosts,
        .first = 1,
        .count = hosts,
        .duration = 1,
        .pace = HP_SECOND,
        .lengths = { 10 },
    });
    schedule_play_out();

    hp_time done_at = 0;
    for (size_t i = 0; i < hosts; i++)
        done_at = HP_MAX(done_at, call->trials[i].reported_at);
    printf("%zu hosts: done in %.3f s of virtual time; the origin used %.3f s of CPU, %.1f us a host\n",
           hosts, hp_seconds(done_at), hp_seconds(world.first_host_cpu),
           (double)world.first_host_cpu / (double)hosts);
}
