/* What the hosts are told: first the program and its environment, then where each rank runs. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/launch/pmi.h"
#include "proxy/launch/private.h"
#include "system/host_variables.h"
#include "system/job.h"
#include "system/os.h"

void hp_launch_send_setup(struct hp_launch *launch, const struct hp_strings *argv,
                          const struct hp_strings *overrides)
{
    struct hp_strings everywhere = { 0 }, here = { 0 };
    Hp__Setup setup = HP__SETUP__INIT;
    char *job = hp_job_of_this_process();

    for (size_t i = overrides->count; i-- > 0;) /* On a command line, the last one wins. */
        if (!hp_variable_is_among(overrides->at[i], &everywhere))
            hp_strings_add(&everywhere, overrides->at[i]);
    for (char **variable = environ; *variable; variable++) {
        enum hp_reach reach = hp_variable_reach(*variable, job != NULL);
        if (reach != HP_TRUE_OF_PROCESS && !hp_variable_is_among(*variable, overrides))
            hp_strings_add(reach == HP_TRUE_OF_HOST ? &here : &everywhere, *variable);
    }
    setup.argv = argv->at;
    setup.n_argv = argv->count;
    setup.environment = everywhere.at;
    setup.n_environment = everywhere.count;
    setup.callers_host = (char *)hp_host_name();
    setup.callers_host_environment = here.at;
    setup.n_callers_host_environment = here.count;
    setup.wants_topology = launch->placement.needs_topologies;
    setup.kill_grace = launch->line->config.settings.kill_grace;
    hp_wire_add_message(&launch->broadcast, HP_MESSAGE(SETUP, setup, &setup));
    hp_strings_free(&everywhere);
    hp_strings_free(&here);
    free(job);
}

int32_t *hp_launch_number_hosts(const struct hp_placement *placement, size_t *count)
{
    int32_t *numbers = hp_alloc(placement->hosts.count * sizeof *numbers);

    *count = 0;
    for (size_t host = 0; host < placement->hosts.count; host++)
        numbers[host] = -1;
    for (size_t rank = 0; rank < placement->rank_count; rank++)
        if (numbers[placement->ranks[rank].host] < 0)
            numbers[placement->ranks[rank].host] = (int32_t)(*count)++;
    return numbers;
}

/* Libraries name their shared memory after it, so two jobs must not have the same. */
static char *name_job(void)
{
    hp_time now = hp_clock();

    return hp_format("hproxy_%d_%u", getpid(),
                     (uint32_t)hp_hash(hp_hash(0, &now, sizeof now), hp_host_name(), strlen(hp_host_name())));
}

void hp_launch_send_plan(struct hp_launch *launch)
{
    const struct hp_placement *placement = &launch->placement;
    int32_t *numbers = hp_launch_number_hosts(placement, &launch->meeting.hosts);
    size_t size = placement->rank_count;
    Hp__Plan plan = HP__PLAN__INIT;

    plan.host_count = (uint32_t)launch->meeting.hosts;
    plan.n_host_numbers = launch->line->hosts.count;
    plan.host_numbers = hp_alloc(plan.n_host_numbers * sizeof *plan.host_numbers);
    for (size_t i = 0; i < plan.n_host_numbers; i++)
        plan.host_numbers[i] = numbers[launch->hosts[i].place];
    plan.n_rank_hosts = plan.n_rank_bindings = size;
    plan.rank_hosts = hp_alloc(size * sizeof *plan.rank_hosts);
    plan.rank_bindings = hp_alloc(size * sizeof *plan.rank_bindings);
    for (size_t rank = 0; rank < size; rank++) {
        plan.rank_hosts[rank] = (uint32_t)numbers[placement->ranks[rank].host];
        plan.rank_bindings[rank] = placement->ranks[rank].binding;
    }
    plan.bindings = placement->bindings;
    plan.n_bindings = placement->binding_count;
    plan.name = name_job();
    plan.process_mapping = hp_pmi_process_mapping(plan.rank_hosts, size);
    hp_wire_add_message(&launch->broadcast, HP_MESSAGE(PLAN, plan, &plan));
    free(plan.process_mapping);
    free(plan.name);
    free(plan.rank_bindings);
    free(plan.rank_hosts);
    free(plan.host_numbers);
    free(numbers);
}
