#include <stdio.h>
#include <stdlib.h>

#include "proxy/call.h"
#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/options.h"
#include "proxy/stdin_probe.h"

static const struct hp_option options[] = {
    { .name = "--gather",
      .aliases = "-b",
      .synonyms = "-B --dshbak",
      .help = "show equal output once, under a folded list of its hosts" },
    { .name = "--output-dir",
      .value = "DIR",
      .help = "keep each host's output in DIR/HOST.out and DIR/HOST.err" },
    { .name = "--json", .help = "each host's status and output, as JSON" },
    { .name = "--stdin", .help = "send stdin to every host" },
    { .name = "--no-stdin", .aliases = "-n", .synonyms = "--nostdin", .help = "leave stdin alone" },
    { .name = "--exclude", .value = "HOSTS", .aliases = "-x", .help = "leave these hosts out" },
    { .name = "--fail-fast", .help = "at the first failure, end the rest" },
    { .name = "--window", .value = "N", .synonyms = "-f", .help = "run on at most N hosts at a time" },
    HP_ENV_OPTION(NULL),
    HP_CWD_OPTION(NULL),
    { .name = "--exec", .help = "take the command's words as exact arguments, with no shell" },
    { .name = "--timeout", .value = "TIME", .synonyms = "-u --command_timeout" },
    { .name = "--connect-timeout", .value = "TIME", .synonyms = "--connect_timeout" },
    { .name = "--maxrc", .synonyms = "-S" }, /* The status is always the largest. */
    { 0 },
};

/* Those of pdsh and clush. */
static const struct hp_foreign_option foreign_options[] = {
    { "-w --hosts", "the hosts are its first argument, as in `hproxy run 'n[1-4]' uptime`" },
    { "-h --hostfile --machinefile", "give @FILE as the hosts" },
    { "-a --all -A -g --group -X", "it knows no groups; give a list, @FILE or @job as the hosts" },
    { "-t", "give --connect-timeout for pdsh's limit; for a terminal, use `hproxy -t HOST COMMAND`" },
    { "--user", "give -l USER" },
    { "-o --options", "give ssh's options to hproxy itself, as in -p 2222" },
    { "-N --outdir --errdir", "--output-dir and --json keep the output without labels" },
    { "-L --diff", "-b shows the output in the hosts' order, and which of them differ" },
    { "-R --worker", "--bootstrap chooses how hosts are reached" },
    { "-c --copy --rcopy --dest", "use `hproxy copy`" },
    { "-d --debug", "give -v" },
    { 0 },
};

static void exclude_hosts(struct hp_command_line *line)
{
    struct hp_strings lists = hp_option_values(line, "--exclude");
    struct hp_hosts hosts = { line->hosts, hp_alloc(line->hosts.count * sizeof *hosts.slots) };

    for (size_t i = 0; i < lists.count; i++) {
        struct hp_hosts excluded = { 0 };
        struct hp_error error = { 0 };
        if (hp_hosts_read(&excluded, lists.at[i], &error) < 0 ||
            hp_hosts_remove(&hosts, &excluded, &error) < 0)
            hp_fatal("--exclude: %s", error.why);
        hp_hosts_free(&excluded);
    }
    line->hosts = hosts.names;
    free(hosts.slots);
    hp_strings_free(&lists);
    if (line->hosts.count == 0)
        hp_fatal("--exclude leaves none of the hosts");
}

/* After the call, when a pipe's writer has had time to write. */
static void tell_of_unsent_stdin(const struct hp_command_line *line)
{
    if (line->hosts.count > 1 && !line->broadcast_stdin && !line->no_stdin && hp_stdin_is_meant_for_us())
        fputs("hproxy: stdin was not sent to the hosts; give --stdin to send it, or -n to leave it alone\n",
              stderr);
}

static int run_main(struct hp_command_line *line)
{
    line->action = HP_RUN;
    line->gather = hp_option(line, "--gather");
    line->output_dir = hp_option(line, "--output-dir");
    line->broadcast_stdin = hp_option(line, "--stdin");
    line->no_stdin |= hp_option(line, "--no-stdin") != NULL;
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
    exclude_hosts(line);
    int status = hp_call(line, NULL);
    tell_of_unsent_stdin(line);
    return status;
}

const struct hp_subcommand hp_run_subcommand = {
    .name = "run",
    .arguments = "HOSTS COMMAND...",
    .summary = "a shell command on one host or many",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_COMMAND_WORDS,
    .options = options,
    .foreign_options = foreign_options,
    .main = run_main,
};
