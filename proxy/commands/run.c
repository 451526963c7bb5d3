#include "proxy/call.h"
#include "proxy/fatal.h"
#include "proxy/options.h"

static const struct hp_option options[] = {
    { .name = "--gather",
      .aliases = "-b",
      .help = "show equal output once, under a folded list of its hosts" },
    { .name = "--output-dir",
      .value = "DIR",
      .help = "keep each host's output in DIR/HOST.out and DIR/HOST.err" },
    { .name = "--json", .help = "each host's status and output, as JSON" },
    { .name = "--stdin", .help = "send stdin to every host" },
    { .name = "--fail-fast", .help = "at the first failure, end the rest" },
    { .name = "--window", .value = "N", .help = "run on at most N hosts at a time" },
    HP_ENV_OPTION,
    HP_CWD_OPTION,
    { .name = "--exec", .help = "take the command's words as exact arguments, with no shell" },
    { 0 },
};

static int run_main(struct hp_command_line *line)
{
    line->action = HP_RUN;
    line->gather = hp_option(line, "--gather");
    line->output_dir = hp_option(line, "--output-dir");
    line->broadcast_stdin = hp_option(line, "--stdin");
    line->fail_fast = hp_option(line, "--fail-fast");
    line->window = hp_option_count(line, "--window");
    line->exec = hp_option(line, "--exec");
    hp_options_apply_env_and_cwd(line);
    if (line->words.count == 0)
        hp_fatal("`hproxy run` needs a command after the hosts");
    if (line->gather && (line->json || line->output_dir))
        hp_fatal("-b prints the output itself, so it cannot go with %s",
                 line->json ? "--json" : "--output-dir");
    if (line->broadcast_stdin && line->no_stdin)
        hp_fatal("--stdin and -n contradict each other");
    return hp_call(line, NULL);
}

const struct hp_subcommand hp_run_subcommand = {
    .name = "run",
    .arguments = "HOSTS COMMAND...",
    .summary = "a shell command on one host or many",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_COMMAND_WORDS,
    .options = options,
    .main = run_main,
};
