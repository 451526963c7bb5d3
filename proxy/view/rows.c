#include "proxy/view/rows.h"

#include <string.h>

#include "proxy/view/marks.h"
#include "proxy/words.h"

const char *hp_state_name(uint32_t state)
{
    switch (state) {
    case 'R':
        return "running";
    case 'S':
    case 'I':
        return "sleeping";
    case 'D':
        return "blocked";
    case 'T':
        return "stopped";
    case 't':
        return "traced";
    case 'Z':
    case 'X':
        return "zombie";
    default:
        return "unknown";
    }
}

#define COLUMNS "%7s %5s %-8s %5s %6s %6s %-*s %s%s"
enum { WIDEST_CPUS = 16 }; /* A longer binding pushes its own command line aside. */

char *hp_process_heading(int cpus_width)
{
    return hp_format(COLUMNS, "PID", "RANK", "STATE", "CPU%", "TIME", "MEMORY", cpus_width, "CPUS", "",
                     "COMMAND");
}

char *hp_process_row(const Hp__Sample__Command *command, const Hp__Sample__Process *process, int cpus_width)
{
    struct hp_buffer labels = { 0 };
    unsigned marks = hp_process_marks(command, process);

    for (enum hp_mark mark = 0; mark < HP_MARKS; mark++)
        if (marks >> mark & 1)
            hp_buffer_add_format(&labels, "[%s] ", hp_mark_name(mark));
    char *row =
        hp_format(COLUMNS, hp_word("%u", process->pid).text,
                  process->rank < 0 ? "-" : hp_word("%d", process->rank).text, hp_state_name(process->state),
                  hp_word("%.0f", 100 * process->cpu_share).text, hp_span(process->cpu_time).text,
                  hp_size((double)process->memory).text, cpus_width, process->cpus, hp_buffer_text(&labels),
                  *process->command_line ? process->command_line : process->name);
    hp_buffer_free(&labels);
    return row;
}

char *hp_command_row(const Hp__Sample *sample, const Hp__Sample__Command *command)
{
    return hp_format("%s %s, for %s: %s", command->is_launcher ? "launcher" : "command", command->id,
                     hp_span(sample->clock - command->began_at).text, command->text);
}

int hp_cpus_width(const Hp__Sample *sample, int width)
{
    size_t widest = strlen("CPUS");

    for (size_t i = 0; sample && i < sample->n_commands; i++)
        for (size_t j = 0; j < sample->commands[i]->n_processes; j++)
            widest = HP_MAX(widest, strlen(sample->commands[i]->processes[j]->cpus));
    return HP_MAX(width, (int)HP_MIN(widest, WIDEST_CPUS));
}
