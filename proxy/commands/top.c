/* The screen is drawn by hproxy-top, so that launches do not pay for ncurses. A child of ours feeds it. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/options.h"
#include "proxy/view/feed.h"
#include "proxy/view/json.h"
#include "proxy/view/watch.h"
#include "system/installation.h"
#include "system/os.h"

static bool print_round(const struct hp_readings *readings)
{
    json_t *hosts = hp_readings_json(readings);

    json_dumpf(hosts, stdout, JSON_REAL_PRECISION(15));
    json_decref(hosts);
    return putchar('\n') != EOF && fflush(stdout) == 0;
}

static bool feed_round(const struct hp_readings *readings)
{
    return hp_feed_send(STDOUT_FILENO, readings) == 0 && read(STDOUT_FILENO, &(char){ 0 }, 1) == 1;
}

static int top_main(struct hp_command_line *line)
{
    hp_time interval = hp_option_interval(line);
    int ends[2];

    if (line->json) {
        hp_watch(line, interval, print_round);
        return 0;
    }
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        hp_fatal("`hproxy top` needs a terminal; without one, use `hproxy top --json` or `hproxy ps`");
    hp_close_from(HP_FEED_FD);
    int last_words = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ? -1 : memfd_create("hproxy-top", 0);
    pid_t feeder = last_words < 0 ? -1 : fork();
    if (feeder < 0)
        hp_fatal("cannot start a process: %s", strerror(errno));
    if (feeder == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setsid(); /* The terminal and its signals are the screen's. */
        dup2(ends[1], STDOUT_FILENO);
        dup2(last_words, STDERR_FILENO);
        hp_close_from(HP_FEED_FD);
        hp_watch(line, interval, feed_round);
        _exit(0);
    }
    dup2(last_words, HP_LAST_WORDS_FD); /* In the place of the feeder's end. */
    char *screen = hp_private_path("hproxy-top");
    execl(screen, "hproxy-top", NULL);
    hp_fatal("cannot run %s: %s", screen, strerror(errno));
}

const struct hp_subcommand hp_top_subcommand = {
    .name = "top",
    .arguments = "[HOSTS]",
    .summary = "hosts and ranks, live, with what is amiss marked",
    .hosts = HP_MAY_HAVE_HOSTS,
    .options =
        (const struct hp_option[]){
            { .name = "--interval", .value = "TIME", .help = "between samples (2s)", .aliases = "-d" },
            { .name = "--json", .help = "a line of JSON for each sample, in place of the screen" },
            HP_WAIT_OPTION,
            { 0 } },
    .foreign_options =
        (const struct hp_foreign_option[]){
            { "-b -n", "for output without a screen, give --json, or use `hproxy ps`" },
            { "-o", "keys sort the screen, such as c for CPU and m for memory" },
            { 0 },
        },
    .ssh_letters = "o",
    .main = top_main,
};
