#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "proxy/json.h"
#include "proxy/view/json.h"
#include "proxy/view/rates.h"
#include "proxy/view/rows.h"
#include "system/os.h"

struct table {
    int host_width, cpus_width;
    size_t columns; /* Of the terminal, or SIZE_MAX. */
};

/* Frees `rest`. */
static void print_row(const struct table *table, const char *host, char *rest)
{
    char *row = hp_format("%-*s %s", table->host_width, host, rest), *end = row;

    for (size_t column = 0; *end && column < table->columns; column++)
        end += hp_character_size((uint8_t *)end, strnlen(end, 4));
    printf("%.*s\n", (int)(end - row), row);
    free(row);
    free(rest);
}

static void print_host(const struct table *table, const Hp__Reading *reading)
{
    const Hp__Sample *sample = reading->sample;

    if (!sample)
        printf("%-*s no answer: %s\n", table->host_width, reading->host, reading->trouble);
    for (size_t i = 0; sample && i < sample->n_commands; i++) {
        const Hp__Sample__Command *command = sample->commands[i];
        print_row(table, reading->host, hp_command_row(sample, command));
        for (size_t j = 0; j < command->n_processes; j++)
            print_row(table, reading->host,
                      hp_process_row(command, command->processes[j], table->cpus_width));
    }
}

static void print_table(const struct hp_readings *readings)
{
    struct table table = { .host_width = (int)strlen("HOST"), .columns = SIZE_MAX };
    struct winsize size;
    size_t commands = 0, silent = 0;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        table.columns = size.ws_col;
    for (size_t i = 0; i < readings->count; i++) {
        const Hp__Reading *reading = readings->at[i];
        table.host_width = HP_MAX(table.host_width, (int)strlen(reading->host));
        table.cpus_width = hp_cpus_width(reading->sample, table.cpus_width);
        commands += reading->sample ? reading->sample->n_commands : 0;
        silent += !reading->sample;
    }
    if (commands > 0)
        print_row(&table, "HOST", hp_process_heading(table.cpus_width));
    else if (readings->count == 0)
        printf("no agent is running on %s\n", hp_host_name());
    else if (silent == 0)
        puts("no command is running");
    for (size_t i = 0; i < readings->count; i++)
        print_host(&table, readings->at[i]);
}

static int ps_main(struct hp_command_line *line)
{
    struct hp_readings readings = hp_readings_take_all(line, HP_COMMANDS_ONLY);

    hp_rates_derive(&readings, &(struct hp_readings){ 0 });
    if (line->json)
        hp_json_print(hp_readings_json(&readings));
    else
        print_table(&readings);
    int status = hp_readings_verdict(&readings);
    hp_readings_free(&readings);
    return status;
}

const struct hp_subcommand hp_ps_subcommand = {
    .name = "ps",
    .arguments = "[HOSTS]",
    .summary = "the running commands, and each of their processes",
    .hosts = HP_MAY_HAVE_HOSTS,
    .options = (const struct hp_option[]){ HP_JSON_OPTION, HP_WAIT_OPTION, { 0 } },
    .foreign_options =
        (const struct hp_foreign_option[]){
            { "-a -A -e -f -l -u -x", "it always lists all of your commands in full" },
            { "-o -p -C", "to choose columns or processes, filter the output of --json" },
            { 0 },
        },
    .ssh_letters = "o",
    .main = ps_main,
};
