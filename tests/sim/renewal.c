/* Brief calls all through two lifetimes of every host's login. None may have to wait for a renewal. */
#include <stdio.h>

#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

#define ALL_ARE_UP_BY (30 * HP_SECOND)
#define BETWEEN_CALLS (HP_SECOND / 4)
#define CALL_ENDS_WITHIN (25 * HP_MILLISECOND) /* Less than any login takes. */
enum { HOSTS_OF_A_CALL = 8 };

static size_t agents_at_the_end;

static void count_agents(void *item)
{
    (void)item;
    agents_at_the_end = world.agents_alive;
}

void renewal_play(size_t hosts)
{
    struct hp_timer count = timer_for(count_agents, NULL);
    hp_time slowest = 0;

    schedule_build_hosts(hosts + 1);
    world.latency = HP_MILLISECOND / 10;
    hp_time until = ALL_ARE_UP_BY + 2 * world.login_lifetime;
    hp_strings_take(&world.settings, hp_format("idle-timeout=%g", hp_seconds(until)));
    const struct call *up = call_add((struct plan){ .kind = HP__REQUEST__KIND__UP,
                                                    .from = world.hosts,
                                                    .first = 1,
                                                    .count = hosts,
                                                    .duration = 1,
                                                    .pace = HP_SECOND });
    for (hp_time at = ALL_ARE_UP_BY; at < until; at += BETWEEN_CALLS)
        call_add((struct plan){
            .from = world.hosts,
            .at = at,
            .first = 1 + random_below(hosts - HP_MIN(hosts, HOSTS_OF_A_CALL) + 1),
            .count = HP_MIN(hosts, HOSTS_OF_A_CALL),
            .duration = 1,
            .pace = HP_SECOND,
        });
    hp_timer_by(&count, until);
    schedule_play_out();

    HP_EACH (struct call, call, &calls, entry)
        slowest = HP_MAX(slowest, call == up ? 0 : call->ended_at - call->plan.at);
    printf("%zu hosts, %zu logins, %zu agents: the slowest of %zu calls took %.1f ms\n", hosts, world.logins,
           agents_at_the_end, calls.count - 1, 1000 * hp_seconds(slowest));
    if (slowest > CALL_ENDS_WITHIN || world.logins < 3 * hosts || agents_at_the_end != hosts + 1)
        violation("a call was delayed, a login was not renewed, or a renewal left an agent behind");
}
