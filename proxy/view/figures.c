#include "proxy/view/figures.h"

static void add(double *sum, double value)
{
    *sum = HP_MAX(*sum, 0) + value;
}

struct hp_figures hp_figures_of(const Hp__Reading *reading)
{
    const Hp__Sample *sample = reading->sample;
    const Hp__Sample__Node *node = sample ? sample->node : NULL;
    struct hp_figures figures;

    for (enum hp_figure figure = 0; figure < HP_FIGURES; figure++)
        figures.of[figure] = HP_UNKNOWN;
    if (!node)
        return figures;
    figures.of[HP_LOAD] = node->load;
    figures.of[HP_CPU_PERCENT] = node->measured ? 100 * node->cpu_share : HP_UNKNOWN;
    figures.of[HP_MEMORY_USED] = (double)(node->memory - HP_MIN(node->memory, node->memory_available));
    figures.of[HP_MEMORY_PERCENT] = 100 * figures.of[HP_MEMORY_USED] / (double)HP_MAX(node->memory, 1);
    figures.of[HP_RANKS] = 0;
    for (size_t i = 0; i < sample->n_commands; i++)
        figures.of[HP_RANKS] += (double)sample->commands[i]->n_ranks;
    for (size_t i = 0; node->measured && i < node->n_ports; i++) {
        const Hp__Sample__Port *port = node->ports[i];
        if (!port->counts_bytes)
            continue;
        add(&figures.of[port->is_fabric ? HP_FABRIC_IN : HP_NETWORK_IN], port->receive_rate);
        add(&figures.of[port->is_fabric ? HP_FABRIC_OUT : HP_NETWORK_OUT], port->send_rate);
    }
    return figures;
}

struct hp_word hp_figure_text(const struct hp_figures *figures, enum hp_figure figure)
{
    double value = figures->of[figure];

    if (value < 0)
        return hp_word("-");
    if (figure == HP_MEMORY_USED || figure >= HP_NETWORK_IN)
        return hp_size(value);
    return hp_word("%.*f", figure == HP_LOAD && value < 999, value);
}
