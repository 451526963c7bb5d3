/* hproxy-topology: writes a packed Hp__Topology, or else one line that says why not. It is a program of its
 * own so that neither hproxy nor the agent loads hwloc. */
#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/frame.h"
#include "system/os.h"

static hwloc_topology_t machine;

static _Noreturn void give_up(const char *what, const char *value)
{
    dprintf(STDOUT_FILENO, "hwloc cannot read %s%s: %s", what, value, strerror(errno));
    _exit(1);
}

/* Left to itself, hwloc would take the real machine in place of a description that it cannot read. */
static void load(void)
{
    const char *synthetic = getenv("HWLOC_SYNTHETIC"), *xml = getenv("HWLOC_XMLFILE");

    setenv("HWLOC_PLUGINS_PATH", "", 1); /* They are for devices, and loading them doubles the time. */
    if (hwloc_topology_init(&machine) < 0)
        give_up("the machine", "");
    /* It only adds notes to what Linux tells, and waits for a turn on every CPU to do so. */
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (synthetic && *synthetic) {
        if (hwloc_topology_set_synthetic(machine, synthetic) < 0 || hwloc_topology_load(machine) < 0)
            give_up("HWLOC_SYNTHETIC=", synthetic);
    } else if (xml && *xml) {
        if (hwloc_topology_set_xml(machine, xml) < 0 || hwloc_topology_load(machine) < 0)
            give_up("HWLOC_XMLFILE=", xml);
    } else if (hwloc_topology_load(machine) < 0) {
        give_up("the machine", "");
    }
}

static size_t count_of(hwloc_obj_type_t type)
{
    return (size_t)HP_MAX(hwloc_get_nbobjs_by_type(machine, type), 0);
}

static hwloc_obj_t part_at(hwloc_obj_type_t type, size_t index)
{
    return hwloc_get_obj_by_type(machine, type, (unsigned)index);
}

/* Memory hangs beside the tree, and of several nodes in one place the ordinary one comes first. */
static hwloc_obj_t part_above(hwloc_obj_t thread, hwloc_obj_type_t type)
{
    hwloc_obj_t part = thread;

    if (type != HWLOC_OBJ_NUMANODE)
        return hwloc_get_ancestor_obj_by_type(machine, type, thread);
    while (part && part->type != type)
        part = part->memory_first_child ? part->memory_first_child : part->parent;
    return part;
}

static Hp__Topology__Level *level_of(hwloc_obj_type_t type)
{
    Hp__Topology__Level *level = hp_alloc(sizeof *level);

    hp__topology__level__init(level);
    level->n_of_thread = count_of(HWLOC_OBJ_PU);
    level->of_thread = hp_alloc(level->n_of_thread * sizeof *level->of_thread);
    for (size_t i = 0; i < level->n_of_thread; i++) {
        hwloc_obj_t thread = part_at(HWLOC_OBJ_PU, i);
        hwloc_obj_t part = type == HWLOC_OBJ_PU ? thread : part_above(thread, type);
        level->of_thread[i] = part ? (int32_t)part->logical_index : -1;
    }
    level->n_os_numbers = count_of(type);
    level->os_numbers = hp_alloc(level->n_os_numbers * sizeof *level->os_numbers);
    for (size_t i = 0; i < level->n_os_numbers; i++)
        level->os_numbers[i] = (int32_t)part_at(type, i)->os_index;
    return level;
}

/* hwloc has left out what a cpuset forbids, but not what taskset or a scheduler's affinity does. */
static void mark_usable(Hp__Topology *topology)
{
    hwloc_bitmap_t affinity = hp_allocated(hwloc_bitmap_alloc_full());

    if (!topology->imaginary && hwloc_get_cpubind(machine, affinity, HWLOC_CPUBIND_THREAD) < 0)
        give_up("the job's affinity", "");
    topology->n_usable = count_of(HWLOC_OBJ_PU);
    topology->usable = hp_alloc(topology->n_usable * sizeof *topology->usable);
    for (size_t i = 0; i < topology->n_usable; i++)
        topology->usable[i] = hwloc_bitmap_isset(affinity, part_at(HWLOC_OBJ_PU, i)->os_index);
    hwloc_bitmap_free(affinity);
}

static void weigh_memory(Hp__Topology *topology)
{
    topology->n_numa_gib = count_of(HWLOC_OBJ_NUMANODE);
    topology->numa_gib = hp_alloc(topology->n_numa_gib * sizeof *topology->numa_gib);
    for (size_t i = 0; i < topology->n_numa_gib; i++) {
        uint64_t bytes = part_at(HWLOC_OBJ_NUMANODE, i)->attr->numanode.local_memory;
        topology->numa_gib[i] = (uint32_t)((bytes + (1 << 29)) >> 30);
    }
}

int main(void)
{
    static Hp__Topology topology = HP__TOPOLOGY__INIT;

    load();
    hwloc_obj_t package = part_at(HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;

    topology.imaginary = !hwloc_topology_is_thissystem(machine);
    topology.model = (char *)(model ? model : "");
    topology.threads = level_of(HWLOC_OBJ_PU);
    topology.cores = level_of(count_of(HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU);
    topology.l3_caches = level_of(HWLOC_OBJ_L3CACHE);
    topology.numa_nodes = level_of(HWLOC_OBJ_NUMANODE);
    topology.packages = level_of(package ? HWLOC_OBJ_PACKAGE : HWLOC_OBJ_MACHINE);
    mark_usable(&topology);
    weigh_memory(&topology);
    hwloc_bitmap_list_asprintf(&topology.host_cpus, hwloc_topology_get_complete_cpuset(machine));

    struct hp_frame packed = hp_message_pack(&topology);
    return hp_write_all(STDOUT_FILENO, packed.payload, packed.length) < 0;
}
