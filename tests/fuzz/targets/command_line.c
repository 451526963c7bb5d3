/* The arguments, a line each from the program's name on; the environment; and a file. */
#include "tests/unit/command_line.h"
#include "proxy/mistyped.h"
#include "proxy/options.h"
#include "proxy/place/options.h"
#include "tests/fuzz/fuzz.h"

static struct hp_command_line line;
static bool is_accepted;

static void parse(void *argv)
{
    is_accepted = hp_command_line_parse(&line, argv, &(struct hp_error){ 0 }) == 0;
    hp_mistyped_subcommand(&line);
    if (!is_accepted)
        return;
    hp_config_complete(&line.config);
    if (!line.subcommand)
        return;
    hp_options_apply_env_and_cwd(&line);
    hp_option_count(&line, "--window");
    hp_place_options_read(&line);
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
    if (fuzz_survives(parse, argv.at) && is_accepted && !line.subcommand && !line.needs_ssh &&
        !line.wants_help && !line.wants_version)
        assert(line.hosts.count > 0 && line.words.count > 0);
    for (size_t i = 0; i < line.hosts.count; i++) /* ssh would take it for an option. */
        assert(*line.hosts.at[i] && *line.hosts.at[i] != '-');
    free_command_line(&line);
    hp_strings_free(&argv);
}
