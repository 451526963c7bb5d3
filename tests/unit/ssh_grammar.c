/* Random command lines mean the same to hproxy as to the ssh on PATH. `ssh -G` connects to nothing.
 *
 *     test-ssh_grammar [COUNT [FIRST-SEED]] */
#include "tests/unit/unit.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "system/spawn.h"
#include "tests/unit/command_line.h"
#include "tests/unit/file_with.h"

static unsigned first_seed = 1, seed_count = 300;

/* Each value differs from what an option gives, so `ssh -G` shows which the command line has set. */
static const char configuration[] =
    "ForwardAgent yes\nForwardX11 yes\nRequestTTY force\nPermitLocalCommand yes\n"
    "ConnectTimeout 77\nServerAliveInterval 77\nServerAliveCountMax 77\n";

/* Choices are divided by |. The rare ones are mistakes, or ask for what only ssh does. */
struct choices {
    const char *name, *usual, *rare;
};

#define TIMES "5|0|none|90s|1m30s|2H|1w2d3h|007|1m5", "|-5|1.5m|5x|m|NONE|5 6|99999999999|4000w|1m 30s"
#define FLAGS "yes|no|true|FALSE|Yes", "|maybe|1|yes no"

static const struct choices keywords[] = {
    { "BatchMode", FLAGS },
    { "StdinNull", FLAGS },
    { "ClearAllForwardings", FLAGS },
    { "Compression", "yes|no", "maybe" },
    { "ConnectTimeout", TIMES },
    { "ServerAliveInterval", TIMES },
    { "ServerAliveCountMax", "0|3|+4|010", "|-1|3s|none|99999999999" },
    { "ForwardAgent", "no|False", "yes|/tmp/agent|no no" },
    { "ForwardX11", "no|false", "yes|true|maybe" },
    { "PermitLocalCommand", "no|false", "yes|maybe" },
    { "RequestTTY", "no|auto|false", "yes|force|maybe" },
    { "ControlMaster", "no|auto", "yes|ask|maybe" },
    { "LogLevel", "ERROR|quiet|Debug2", "loud|debug4" },
    { "SendEnv", "A|B|A B|LC_*|-A|-*|-L?_*|A -A AB|A#B|'A B'|A\\ B", "A=1|''|\"A" },
    { "SetEnv", "A=1|B=2 C=|A='1 2'|A=\"x\\\"y\"|A=1 A=2|B=\\\\|C=a#b|C=a=b", "A|A=1 B|A='1" },
    { "User", "alice|bob|a@b", "|''|a b" },
    { "Port", "22|2222", "0|port" },
    { "HostName", "n2|n3", "" },
    { "FallBackToRsh", "no|yes", "" },
};

static const struct choices letters[] = {
    { "l", "carol|dave", "-n" },    { "p", "23|2223", "port" },     { "e", "none|~", "many" },
    { "c", "aes128-ctr", "rot13" }, { "b", "127.0.0.1|::1", "-x" },
};

struct draw {
    unsigned seed;
    bool is_usual;
    struct hp_strings argv;
};

static void add_one_of(struct draw *draw, struct hp_buffer *text, const char *choices)
{
    size_t count = 1;

    for (const char *at = choices; *at; at++)
        count += *at == '|';
    for (size_t skipped = random_below(&draw->seed, count); skipped > 0; skipped--)
        choices = strchr(choices, '|') + 1;
    hp_buffer_add(text, choices, strcspn(choices, "|"));
}

static void add_choice(struct draw *draw, struct hp_buffer *text, const char *usual, const char *rare)
{
    bool is_rare = random_below(&draw->seed, 40) == 0;

    draw->is_usual &= !is_rare;
    add_one_of(draw, text, is_rare ? rare : usual);
}

static void add_directive(struct draw *draw, struct hp_buffer *text, const struct choices *keyword)
{
    struct hp_buffer value = { 0 }, quote = { 0 };

    add_choice(draw, text, "||| |\t", "=|#|\"");
    for (const char *at = keyword->name; *at; at++)
        hp_buffer_add_format(text, "%c",
                             random_below(&draw->seed, 4) ? *at
                             : isupper(*at)               ? tolower(*at)
                                                          : toupper(*at));
    add_choice(draw, text, "=|=| | = |= | =|\t", "==|= =|:|");
    add_choice(draw, &value, keyword->usual, keyword->rare);
    if (!strpbrk(hp_buffer_text(&value), " '\"\\"))
        add_one_of(draw, &quote, "|||\"|'");
    hp_buffer_add_format(text, "%1$s%2$s%1$s", hp_buffer_text(&quote), hp_buffer_text(&value));
    add_choice(draw, text, "||| |\r\n| # why", " more|\\|'");
    hp_buffer_free(&value);
    hp_buffer_free(&quote);
}

/* A cluster of letters, whose last may have a value. The few keywords of one line make repeats likely. */
static void add_option(struct draw *draw, size_t first_keyword)
{
    struct hp_buffer word = { 0 }, apart = { 0 };
    struct hp_buffer *value = random_below(&draw->seed, 2) ? &word : &apart;
    size_t kind = random_below(&draw->seed, 6);

    hp_buffer_add_text(&word, "-");
    for (size_t count = random_below(&draw->seed, 3) + (kind == 0); count > 0; count--)
        add_choice(draw, &word, "2|4|6|C|T|a|k|n|q|x", "A|X|t|N|M|g|1|j");
    if (kind == 1) {
        const struct choices *letter = &letters[random_below(&draw->seed, HP_COUNT(letters))];
        hp_buffer_add_text(&word, letter->name);
        add_choice(draw, value, letter->usual, letter->rare);
    } else if (kind > 1) {
        hp_buffer_add_text(&word, "o");
        add_directive(draw, value,
                      &keywords[(first_keyword + random_below(&draw->seed, 3)) % HP_COUNT(keywords)]);
    }
    hp_strings_add(&draw->argv, hp_buffer_text(&word));
    if (apart.length > 0)
        hp_strings_add(&draw->argv, hp_buffer_text(&apart));
    hp_buffer_free(&word);
    hp_buffer_free(&apart);
}

static void add_options_and(struct draw *draw, size_t first_keyword, const char *operands)
{
    struct hp_buffer words = { 0 };

    for (size_t count = random_below(&draw->seed, 4); count > 0; count--)
        add_option(draw, first_keyword);
    add_one_of(draw, &words, "|||||||-- ");
    add_one_of(draw, &words, operands);
    hp_strings_split(&draw->argv, hp_buffer_text(&words), " ");
    hp_buffer_free(&words);
}

static struct draw draw_command_line(unsigned seed)
{
    struct draw draw = { .seed = seed, .is_usual = true };
    size_t first_keyword = random_below(&draw.seed, HP_COUNT(keywords));

    hp_strings_add(&draw.argv, "hproxy");
    add_options_and(&draw, first_keyword, "n1|n1|eve@n1|a@b@n1|ssh://n1|ssh://n1:24|ssh://eve@n1:25");
    add_options_and(&draw, first_keyword, "true|echo -p 26 -n|echo -- -l mallory");
    return draw;
}

/* The lines of `ssh -G`; none if it refuses. */
static struct hp_strings ask_ssh(const char *file, char *const *arguments, size_t count)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_NULL, HP_FD_INHERITED };
    struct hp_strings argv = { 0 }, lines = { 0 };
    struct hp_buffer output = { 0 };

    hp_strings_add_all(&argv, (char *[]){ "ssh", "-G", "-F", (char *)file }, 4);
    hp_strings_add_all(&argv, arguments, count);
    int status = hp_capture(argv.at, environ, fds, &output);
    assert_true(status >= 0);
    if (status == 0)
        hp_strings_split(&lines, hp_buffer_text(&output), "\n");
    hp_buffer_free(&output);
    hp_strings_free(&argv);
    return lines;
}

static void add_quoted(struct hp_strings *arguments, const char *keyword, const struct hp_strings *values)
{
    struct hp_buffer option = { 0 };

    hp_buffer_add_format(&option, "-o%s=", keyword);
    for (size_t i = 0; i < values->count; i++) {
        hp_buffer_add_text(&option, " ");
        for (const char *at = values->at[i]; *at; at++)
            hp_buffer_add_format(&option, strchr(" '\"\\", *at) ? "\\%c" : "%c", *at);
    }
    if (values->count > 0)
        hp_strings_add(arguments, hp_buffer_text(&option));
    hp_buffer_free(&option);
}

/* What hproxy has understood, as a plain command line for ssh. */
static struct hp_strings restate(const struct hp_command_line *line)
{
    const struct {
        bool is_set;
        const char *option;
    } switches[] = {
        { line->batch, "-oBatchMode=yes" },
        { line->no_stdin, "-n" },
        { line->declined & HP__EXTRA__EXTRA_AGENT, "-a" },
        { line->declined & HP__EXTRA__EXTRA_X11, "-x" },
        { line->declined & HP__EXTRA__EXTRA_TTY, "-T" },
        { line->declined & HP__EXTRA__EXTRA_LOCAL_COMMAND, "-oPermitLocalCommand=no" },
        { line->declined & HP__EXTRA__EXTRA_PORTS, "-oClearAllForwardings=yes" },
    };
    const char *timeout =
        line->config.choices[hp_setting_find("connect-timeout", strlen("connect-timeout")) - hp_setting_table]
            .value;
    struct hp_strings arguments = { 0 };

    for (size_t i = 0; i < HP_COUNT(switches); i++)
        if (switches[i].is_set)
            hp_strings_add(&arguments, switches[i].option);
    if (timeout)
        hp_strings_take(&arguments,
                        hp_format("-oConnectTimeout=%.0f", hp_seconds(hp_duration_parse(timeout))));
    if (line->server_alive_interval >= 0)
        hp_strings_take(&arguments,
                        hp_format("-oServerAliveInterval=%.0f", hp_seconds(line->server_alive_interval)));
    if (line->server_alive_count_max >= 0)
        hp_strings_take(&arguments, hp_format("-oServerAliveCountMax=%d", line->server_alive_count_max));
    for (size_t i = 0; i < line->send_env.count; i++) /* Or ssh would do the removing for us. */
        assert_int_not_equal(*line->send_env.at[i], '-');
    add_quoted(&arguments, "SendEnv", &line->send_env);
    add_quoted(&arguments, "SetEnv", &line->set_env);
    hp_strings_add_all(&arguments, line->ssh_options.at, line->ssh_options.count);
    hp_strings_add_all(&arguments, (char *[]){ "--", line->hosts.at[0], "true" }, 3);
    return arguments;
}

/* Leaves out what has no effect on a command without a terminal. The caller frees. */
static char *meaning_of(struct hp_strings lines)
{
    struct hp_buffer meaning = { 0 };

    for (size_t i = 0; i < lines.count; i++)
        if (!hp_matches_any("loglevel?*,escapechar?*,requesttty?auto,requesttty?false", lines.at[i]))
            hp_buffer_add_format(&meaning, "%s\n", lines.at[i]);
    hp_strings_free(&lines);
    return hp_buffer_text(&meaning);
}

static void expect(bool holds, const char *rule, unsigned seed, const struct hp_strings *argv)
{
    if (!holds)
        fail_msg("seed %u breaks the rule that %s: <%s>", seed, rule, hp_join(argv->at, argv->count, "> <"));
}

/* Returns whether hproxy itself would run the command. */
static bool compare(unsigned seed, const char *file)
{
    struct draw draw = draw_command_line(seed);
    const struct hp_strings *argv = &draw.argv;
    struct hp_command_line line = { 0 };
    char *wanted, *got;

    expect(hp_command_line_parse(&line, argv->at, &(struct hp_error){ 0 }) == 0, "it parses", seed, argv);
    if (line.needs_ssh) {
        expect(!draw.is_usual, "usual options need no ssh", seed, argv);
        wanted = hp_join(argv->at + 1, argv->count - 1, "\n");
        got = hp_join(line.for_ssh.at, line.for_ssh.count, "\n");
    } else {
        struct hp_strings restated = restate(&line);
        wanted = meaning_of(ask_ssh(file, argv->at + 1, argv->count - 1));
        got = meaning_of(ask_ssh(file, restated.at, restated.count));
        expect(*wanted || !draw.is_usual, "ssh takes usual options", seed, argv);
        hp_strings_free(&restated);
    }
    expect(strcmp(wanted, got) == 0, "it means the same", seed, argv);
    bool is_served = !line.needs_ssh && *got;
    free(wanted);
    free(got);
    free_command_line(&line);
    hp_strings_free(&draw.argv);
    return is_served;
}

TEST(a_command_line_means_what_it_means_to_ssh)
{
    /* ssh closes the descriptors that it inherits. */
    char *file = hp_format("/proc/%d/%s", getpid(),
                           hp_after(file_with(configuration, strlen(configuration)), "/proc/self/"));
    unsigned served = 0;

    for (unsigned i = 0; i < seed_count; i++)
        served += compare(first_seed + i, file);
    free(file);
    print_message("%u of %u were served, and the rest left to ssh or refused by it\n", served, seed_count);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_line_means_what_it_means_to_ssh),
    };

    if (argc > 1)
        seed_count = (unsigned)strtoul(argv[1], NULL, 10);
    if (argc > 2)
        first_seed = (unsigned)strtoul(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
