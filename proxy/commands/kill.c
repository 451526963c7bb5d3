/* Looks first and signals then, so that a mistake in one id harms no command. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/options.h"
#include "proxy/signal_names.h"
#include "proxy/view/readings.h"

static const struct hp_option options[] = {
    { .name = "--signal",
      .value = "SIGNAL",
      .help = "a name or a number (TERM)",
      .aliases = "-s",
      .synonyms = "-n" },
    { .name = "--rank", .value = "N", .help = "only the processes of this rank" },
    { .name = "--hosts", .value = "HOSTS", .help = "only there; by default, in the tree" },
    HP_WAIT_OPTION,
    { 0 },
};

static const struct hp_foreign_option foreign_options[] = {
    { "-l -L --list --table", "the shell's `kill -l` lists the signals" },
    { "-q --queue", "it sends no value with a signal" },
    { 0 },
};

/* kill(1)'s -19, -STOP and -sigstop. */
static size_t take_dashed_signal(struct hp_command_line *line, char **words)
{
    const char *signal = hp_after(words[0], "-");

    if (!signal || (!hp_is_number(signal) && hp_signal_number(signal) == 0))
        return 0;
    hp_option_set(line, "--signal", signal);
    return 1;
}

/* -1 if it is no number up to `most`. */
static long whole_number(const char *text, long most)
{
    long number = hp_is_number(text) ? strtol(text, NULL, 10) : -1;

    return number <= most ? number : -1;
}

static long signal_of(const struct hp_command_line *line)
{
    struct hp_strings given = hp_option_values(line, "--signal");
    const char *text = hp_option(line, "--signal");

    if (given.count > 1)
        hp_fatal("`hproxy kill` sends one signal, but was given %s and %s", given.at[0], given.at[1]);
    hp_strings_free(&given);
    if (!text)
        return SIGTERM;
    if (hp_signal_number(text) != 0)
        return hp_signal_number(text);
    if (whole_number(text, SIGRTMAX) < 0)
        hp_fatal("--signal is \"%s\", but must be a name such as TERM, or a number up to %d", text, SIGRTMAX);
    return whole_number(text, SIGRTMAX);
}

static long rank_of(const struct hp_command_line *line)
{
    const char *text = hp_option(line, "--rank");
    long rank = text ? whole_number(text, INT32_MAX) : -1;

    if (text && rank < 0)
        hp_fatal("--rank is \"%s\", but must be a number from 0", text);
    return rank;
}

static bool has_rank(const Hp__Sample__Command *command, long rank)
{
    for (size_t i = 0; i < command->n_ranks; i++)
        if (command->ranks[i]->number == rank)
            return true;
    return false;
}

/* What is to be signalled. */
struct choice {
    bool *hosts;           /* One for each reading. */
    struct hp_strings ids; /* In full, as the hosts know them. */
};

/* Another origin's launch of that number is never signalled in its place, but it may be what was meant. */
static _Noreturn void refuse_unknown(const struct hp_readings *readings, const char *id)
{
    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        for (size_t j = 0; sample && j < sample->n_commands; j++) {
            const char *rest = hp_after(sample->commands[j]->id, id);
            if (rest && *rest == '@')
                hp_fatal("no command %s is running, but %s is; give that id in full", id,
                         sample->commands[j]->id);
        }
    }
    hp_fatal("no command %s is running; `hproxy ps` shows the ids", id);
}

/* Notes which hosts run the command, or its rank. */
static void find(const struct hp_readings *readings, const char *id, long rank, struct choice *choice)
{
    bool runs = false, found = false;

    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Sample *sample = readings->at[i]->sample;
        for (size_t j = 0; sample && j < sample->n_commands; j++) {
            const Hp__Sample__Command *command = sample->commands[j];
            if (strcmp(command->id, id) != 0 && strcmp(command->full_id, id) != 0)
                continue;
            runs = true;
            if (rank >= 0 && !has_rank(command, rank))
                continue;
            found = choice->hosts[i] = true;
            if (!hp_strings_contain(&choice->ids, command->full_id))
                hp_strings_add(&choice->ids, command->full_id);
        }
    }
    if (found)
        return;
    hp_readings_verdict(readings);
    if (runs)
        hp_fatal("command %s has no rank %ld; nothing was signalled", id, rank);
    refuse_unknown(readings, id);
}

static int kill_main(struct hp_command_line *line)
{
    struct hp_strings task = { 0 }, hosts = { 0 };
    long rank = rank_of(line);

    if (line->words.count == 0)
        hp_fatal("`hproxy kill` needs a command's id; `hproxy ps` shows them");
    hp_strings_add(&task, "kill");
    hp_strings_take(&task, hp_format("%ld", signal_of(line)));
    hp_strings_take(&task, hp_format("%ld", rank));
    if (hp_option(line, "--hosts"))
        hp_command_line_take_hosts(line, hp_option(line, "--hosts"));
    struct hp_readings readings = hp_readings_take_all(line, HP_COMMANDS_ONLY);
    struct choice choice = { .hosts = hp_alloc(readings.count) };
    for (size_t i = 0; i < line->words.count; i++)
        find(&readings, line->words.at[i], rank, &choice);
    for (size_t i = 0; i < readings.count; i++)
        if (choice.hosts[i])
            hp_strings_add(&hosts, readings.at[i]->host);
    hp_strings_add_all(&task, choice.ids.at, choice.ids.count);
    struct hp_origins origins = hp_glance_find_origins(line);
    struct hp_answer *answers = hp_glance(line, &origins, &hosts, task.at);
    int status = hp_answers_tell_troubles(&hosts, answers) > 0 ? HP_EXIT_FAILURE : 0;
    if (rank < 0) /* A silent host may run the command too. */
        status |= hp_readings_verdict(&readings);
    free(choice.hosts);
    hp_strings_free(&choice.ids);
    hp_origins_free(&origins);
    hp_answers_free(answers, hosts.count);
    hp_readings_free(&readings);
    hp_strings_free(&hosts);
    hp_strings_free(&task);
    return status;
}

const struct hp_subcommand hp_kill_subcommand = {
    .name = "kill",
    .arguments = "ID...",
    .summary = "signal every process of the commands with these ids",
    .details = "As for kill(1), -9, -STOP, -int and their like choose the signal too.",
    .words = HP_SOME_WORDS,
    .options = options,
    .foreign_options = foreign_options,
    .ssh_letters = "o",
    .take_unusual = take_dashed_signal,
    .main = kill_main,
};
