#include "proxy/view/marks.h"

#include <stdlib.h>
#include <strings.h>

#include "proxy/words.h"

enum { LOW_MEMORY_PERCENT = 5, OF_HOSTS = 1 << HP_SILENT | 1 << HP_LOW_MEMORY };

static const struct {
    const char *name, *of_one, *of_many;
} wordings[HP_MARKS] = {
    [HP_SILENT] = { "no answer", "does not answer", "do not answer" },
    [HP_STOPPED] = { "stopped", "stopped", "stopped" },
    [HP_LOW_MEMORY] = { "low memory", "low on memory", "low on memory" },
    [HP_IDLE] = { "idle", "idle", "idle" },
    [HP_SHARED_CORE] = { "shared core", "shares a core", "share cores" },
};

const char *hp_mark_name(enum hp_mark mark)
{
    return wordings[mark].name;
}

int hp_gravity(unsigned marks)
{
    return marks ? HP_MARKS + 1 - ffs((int)marks) : 0;
}

unsigned hp_rank_marks(const Hp__Sample__Rank *rank)
{
    return (unsigned)(!!rank->stopped << HP_STOPPED | !!rank->idle << HP_IDLE |
                      !!rank->shares_core << HP_SHARED_CORE);
}

static int compare_ranks(const void *number, const void *entry)
{
    int32_t wanted = *(const int32_t *)number, found = (*(Hp__Sample__Rank *const *)entry)->number;

    return HP_ORDER(wanted, found);
}

unsigned hp_process_marks(const Hp__Sample__Command *command, const Hp__Sample__Process *process)
{
    Hp__Sample__Rank **rank = command->n_ranks ? bsearch(&process->rank, command->ranks, command->n_ranks,
                                                         sizeof(void *), compare_ranks)
                                               : NULL;

    return rank && (*rank)->pid == process->pid ? hp_rank_marks(*rank) : 0;
}

static bool is_low_on_memory(const Hp__Sample__Node *node)
{
    return node && node->memory_available < node->memory / 100 * LOW_MEMORY_PERCENT;
}

unsigned hp_host_marks(const Hp__Reading *reading)
{
    const Hp__Sample *sample = reading->sample;

    if (!sample)
        return 1U << HP_SILENT;
    unsigned marks = is_low_on_memory(sample->node) ? 1U << HP_LOW_MEMORY : 0;
    for (size_t i = 0; i < sample->n_commands; i++)
        for (size_t j = 0; j < sample->commands[i]->n_ranks; j++)
            marks |= hp_rank_marks(sample->commands[i]->ranks[j]);
    return marks;
}

/* Adds the ranks that have the mark, as in 0-3,8. Returns how many they are. */
static size_t list_ranks(struct hp_buffer *list, const Hp__Sample__Command *command, enum hp_mark mark)
{
    size_t count = 0;

    for (size_t first = 0, last; first < command->n_ranks; first = last + 1) {
        Hp__Sample__Rank *const *ranks = command->ranks;
        if (!(hp_rank_marks(ranks[last = first]) >> mark & 1))
            continue;
        while (last + 1 < command->n_ranks && ranks[last + 1]->number - 1 == ranks[last]->number &&
               hp_rank_marks(ranks[last + 1]) >> mark & 1)
            last++;
        hp_buffer_add_format(list, "%s%d", list->length ? "," : "", ranks[first]->number);
        if (last > first)
            hp_buffer_add_format(list, "-%d", ranks[last]->number);
        count += last - first + 1;
    }
    return count;
}

static char *describe(const Hp__Reading *reading, enum hp_mark mark)
{
    struct hp_buffer list = { 0 };
    size_t count = 0;

    if (mark == HP_SILENT)
        return hp_format("no answer: %s", reading->trouble);
    if (mark == HP_LOW_MEMORY)
        return hp_format("low memory: %s left",
                         hp_size((double)reading->sample->node->memory_available).text);
    for (size_t i = 0; i < reading->sample->n_commands; i++)
        count += list_ranks(&list, reading->sample->commands[i], mark);
    char *text = count == 1 ? hp_format("rank %s %s", hp_buffer_text(&list), wordings[mark].of_one)
                            : hp_format("ranks %s %s", hp_buffer_text(&list), wordings[mark].of_many);
    hp_buffer_free(&list);
    return text;
}

char *hp_host_note(const Hp__Reading *reading)
{
    struct hp_strings parts = { 0 };
    unsigned marks = hp_host_marks(reading);

    for (enum hp_mark mark = 0; mark < HP_MARKS; mark++)
        if (marks >> mark & 1)
            hp_strings_take(&parts, describe(reading, mark));
    char *note = hp_join(parts.at, parts.count, "; ");
    hp_strings_free(&parts);
    return note;
}

static void count_marks(struct hp_tally *tally, unsigned marks)
{
    tally->marks |= marks;
    for (enum hp_mark mark = 0; mark < HP_MARKS; mark++)
        tally->marked[mark] += marks >> mark & 1;
}

struct hp_tally hp_tally_of(const struct hp_readings *readings)
{
    struct hp_tally tally = { 0 };

    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        count_marks(&tally, hp_host_marks(readings->at[i]) & OF_HOSTS);
        for (size_t j = 0; sample && j < sample->n_commands; j++) {
            tally.ranks += sample->commands[j]->n_ranks;
            for (size_t k = 0; k < sample->commands[j]->n_ranks; k++)
                count_marks(&tally, hp_rank_marks(sample->commands[j]->ranks[k]));
        }
    }
    return tally;
}

char *hp_tally_text(const struct hp_tally *tally)
{
    struct hp_buffer text = { 0 };

    for (enum hp_mark mark = 0; mark < HP_MARKS; mark++) {
        size_t count = tally->marked[mark];
        if (count > 0)
            hp_buffer_add_format(&text, "%s%zu %s%s %s", text.length ? ", " : "", count,
                                 OF_HOSTS >> mark & 1 ? "host" : "rank", hp_plural(count),
                                 count == 1 ? wordings[mark].of_one : wordings[mark].of_many);
    }
    if (text.length == 0)
        hp_buffer_add_text(&text, "nothing amiss");
    return hp_buffer_text(&text);
}
