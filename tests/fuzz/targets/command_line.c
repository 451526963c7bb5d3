/* The arguments, a line each from the program's name on; the environment; and a file. */
#include "proxy/options.h"
#include "proxy/place/options.h"
#include "tests/fuzz/fuzz.h"

static struct hp_command_line line;

static void parse(void *argv)
{
    hp_command_line_parse(&line, argv);
    if (!line.subcommand)
        return;
    hp_options_apply_env_and_cwd(&line);
    hp_option_count(&line, "--window");
    hp_place_options_read(&line);
}

static void free_line(void)
{
    struct hp_strings *lists[] = { &line.options,     &line.hosts,    &line.words,   &line.env,
                                   &line.ssh_options, &line.send_env, &line.set_env, &line.for_ssh };

    for (size_t i = 0; i < HP_COUNT(lists); i++)
        hp_strings_free(lists[i]);
    for (size_t i = 0; i < HP_MOST_SETTINGS; i++) {
        free(line.config.choices[i].value);
        free(line.config.choices[i].source);
    }
    free(line.cwd);
    line = (struct hp_command_line){ 0 };
}

void fuzz(char *input, size_t length)
{
    struct hp_strings argv = { 0 };

    (void)length;
    for (char *lines = fuzz_part(&input); lines;)
        hp_strings_add(&argv, strsep(&lines, "\n"));
    fuzz_environment(fuzz_part(&input));
    if (*input)
        fuzz_file(input);
    if (fuzz_survives(parse, argv.at) && !line.subcommand && !line.needs_ssh && !line.wants_help &&
        !line.wants_version)
        assert(line.hosts.count > 0 && line.words.count > 0);
    for (size_t i = 0; i < line.hosts.count; i++) /* ssh would take it for an option. */
        assert(*line.hosts.at[i] && *line.hosts.at[i] != '-');
    free_line();
    hp_strings_free(&argv);
}
