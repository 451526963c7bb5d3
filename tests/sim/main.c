/* Runs protocol/ for a whole cluster on a virtual clock, under seeded faults, and checks its promises. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/schedule.h"
#include "tests/sim/workload.h"

enum { LONGEST_RUN_SECONDS = 600 };

static const char usage[] =
    "usage: simulate [-v] [--seed FIRST] [--count SCHEDULES] [--hosts N]\n"
    "       simulate --scale HOSTS\n"
    "       simulate --renewals HOSTS\n"
    "--renewals makes calls while every login is renewed twice.\n"
    "--scale runs one command everywhere, with no faults, and prints the origin's CPU time.\n";

/* Each schedule has a process of its own, so that a crash, a hang or a leak is laid to its seed. */
static bool passes(uint64_t seed, size_t hosts, struct figures *figures)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        alarm(LONGEST_RUN_SECONDS);
        schedule_play(seed, hosts, figures);
        exit(EXIT_SUCCESS);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int play_all(uint64_t first, uint64_t count, size_t hosts)
{
    struct figures *figures =
        mmap(NULL, sizeof *figures, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t failures = 0;

    if (figures == MAP_FAILED) {
        perror("simulate");
        return EXIT_FAILURE;
    }
    for (uint64_t seed = first; seed < first + count; seed++) {
        if (passes(seed, hosts, figures))
            continue;
        failures++;
        printf("FAILED: simulate --seed %" PRIu64, seed);
        if (hosts > 0)
            printf(" --hosts %zu", hosts);
        puts(" -v");
    }
    printf("%" PRIu64 " of %" PRIu64 " schedules passed\n", count - failures, count);
    if (figures->death_reported > 0)
        printf("a dead agent was reported within %.3f s\n", hp_seconds(figures->death_reported));
    if (figures->silence_named > 0)
        printf("a silent host was named within %.3f s, and the others' output flowed within %.3f s of that\n",
               hp_seconds(figures->silence_named), hp_seconds(figures->children_resumed));
    return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    enum { SEED, COUNT, HOSTS, SCALE, RENEWALS, NUMBERS };
    static const struct option options[NUMBERS + 1] = {
        { "seed", required_argument, NULL, SEED },         { "count", required_argument, NULL, COUNT },
        { "hosts", required_argument, NULL, HOSTS },       { "scale", required_argument, NULL, SCALE },
        { "renewals", required_argument, NULL, RENEWALS },
    };
    uint64_t numbers[NUMBERS] = { [SEED] = 1, [COUNT] = 1 };
    bool understood = true;

    for (int option; (option = getopt_long(argc, argv, "v", options, NULL)) >= 0;) {
        char *rest = "";
        if (option < NUMBERS)
            numbers[option] = strtoull(optarg, &rest, 10);
        world.verbose |= option == 'v';
        understood &= option != '?' && !*rest;
    }
    if (!understood || optind < argc || numbers[HOSTS] == 1) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    content_init();
    if (numbers[SCALE] > 0)
        schedule_play_without_faults(numbers[SCALE]);
    else if (numbers[RENEWALS] > 0)
        renewal_play(numbers[RENEWALS]);
    else
        return play_all(numbers[SEED], numbers[COUNT], numbers[HOSTS]);
    return EXIT_SUCCESS;
}
