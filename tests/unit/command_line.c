/* For each form: this command line means that. */
#include "tests/unit/unit.h"

#include <signal.h>

#include "proxy/launcher.h"
#include "proxy/mistyped.h"
#include "proxy/signal_names.h"
#include "proxy/ssh_grammar.h"
#include "tests/unit/command_line.h"

/* A meaning that begins with ! is part of an error. */
struct row {
    const char *words, *meaning;
};

static void add_list(struct hp_strings *parts, const char *name, const struct hp_strings *list)
{
    char *items = hp_join(list->at, list->count, "|");

    if (list->count > 0)
        hp_strings_take(parts, hp_format("%s(%s)", name, items));
    free(items);
}

static void add_if(struct hp_strings *parts, bool condition, const char *text)
{
    if (condition)
        hp_strings_add(parts, text);
}

static void add_call(struct hp_strings *parts, const struct hp_command_line *line)
{
    add_list(parts, "options", &line->options);
    add_list(parts, "hosts", &line->hosts);
    add_list(parts, "words", &line->words);
    add_list(parts, "login", &line->ssh_options);
    add_list(parts, "send", &line->send_env);
    add_list(parts, "set", &line->set_env);
    add_if(parts, line->no_stdin, "no-stdin");
    add_if(parts, line->batch, "batch");
    if (line->server_alive_interval >= 0 || line->server_alive_count_max >= 0)
        hp_strings_take(parts, hp_format("alive(%gs|%d)", hp_seconds(line->server_alive_interval),
                                         line->server_alive_count_max));
}

static char *describe(const struct hp_command_line *line)
{
    struct hp_strings parts = { 0 }, settings = hp_config_assignments(&line->config);

    if (line->subcommand)
        hp_strings_add(&parts, line->subcommand->name);
    add_if(&parts, line->wants_help, "help");
    add_if(&parts, line->wants_version, "version");
    if (line->needs_ssh)
        add_list(&parts, "ssh", &line->for_ssh);
    else
        add_call(&parts, line);
    add_list(&parts, "settings", &settings);
    char *text = hp_join(parts.at, parts.count, " ");
    hp_strings_free(&settings);
    hp_strings_free(&parts);
    return text;
}

static char *suggestion(const struct hp_command_line *line)
{
    return hp_strdup(hp_mistyped_subcommand(line) ? hp_mistyped_subcommand(line) : "");
}

static char *launcher(const struct hp_command_line *line)
{
    static const char *const names[] = {
        [HP_NO_LAUNCHER] = "", [HP_HYDRA] = "Hydra", [HP_OPEN_MPI] = "Open MPI"
    };

    return hp_strdup(names[hp_launcher_of(&line->words)]);
}

static void check(const struct row *rows, char *(*meaning_of)(const struct hp_command_line *line))
{
    size_t wrong = 0;

    for (const struct row *row = rows; row->words; row++) {
        struct hp_command_line line = { 0 };
        struct hp_strings argv = { 0 };
        struct hp_error error = { 0 };
        hp_ssh_split_words(&argv, row->words);
        char *got = hp_command_line_parse(&line, argv.at, &error) < 0 ? hp_format("!%s", error.why)
                                                                      : meaning_of(&line);
        if (*row->meaning == '!' ? *got != '!' || !strstr(got, row->meaning + 1)
                                 : strcmp(got, row->meaning) != 0) {
            print_error("%s\n    means %s\n    not   %s\n", row->words, row->meaning, got);
            wrong++;
        }
        free(got);
        free_command_line(&line);
        hp_strings_free(&argv);
    }
    assert_int_equal(wrong, 0);
}

TEST(the_ssh_form_is_read_as_ssh_reads_it)
{
    static const struct row rows[] = {
        { "hproxy n1 echo -n x", "hosts(n1) words(echo|-n|x)" },
        { "hproxy -xqoBatchMode=yes n1 true", "hosts(n1) words(true) batch" },
        { "hproxy -x --external-launcher n1 true", "hosts(n1) words(true)" },
        { "hproxy n1 -p 2222 -n -- -v", "hosts(n1) words(-v) login(-p|2222) no-stdin" },
        { "hproxy -- n1 -p 2222", "hosts(n1) words(-p|2222)" },
        { "hproxy -- run true", "hosts(run) words(true)" },
        { "hproxy-ssh run true", "hosts(run) words(true)" },
        { "hproxy -l bob alice@n1 -o User=carol id", "hosts(n1) words(id) login(-l|bob)" },
        { "hproxy -log n1 id", "hosts(n1) words(id) login(-l|og)" },
        { "hproxy alice@example.org@n1 id", "hosts(n1) words(id) login(-l|alice@example.org)" },
        { "hproxy ssh://bob@n1:2222 id", "hosts(ssh://bob@n1:2222) words(id)" },
        { "hproxy ssh://bob@[::1]:2222 -l eve -p 1 id",
          "hosts(ssh://bob@[::1]:2222) words(id) login(-p|2222|-p|1)" },
        { "hproxy -vv --fanout 4 n1 --timeout=5 true",
          "hosts(n1) words(true) settings(fanout=4|timeout=5|verbose=2)" },
        { "hproxy --verbose=ssh=3 n1 true", "hosts(n1) words(true) settings(verbose=ssh=3)" },
        { "hproxy -o ConnectTimeout=1m30s n1 true", "hosts(n1) words(true) settings(connect-timeout=90s)" },
        { "hproxy -oSendEnv=X -oSendEnv=Y -oSendEnv=-X n1 env", "hosts(n1) words(env) send(Y)" },
        { "hproxy -o 'SetEnv A=\"1 2\" B=' -o SetEnv=C=3 n1 env", "hosts(n1) words(env) set(A=1 2|B=)" },
        { "hproxy -oServerAliveInterval=1m -oServerAliveInterval=5 -oServerAliveCountMax=0 n1 true",
          "hosts(n1) words(true) alive(60s|0)" },
        { "hproxy -oForwardAgent=no -oForwardAgent=yes n1 true", "hosts(n1) words(true)" },
        { "hproxy -oBatchMode=no -oBatchMode=yes n1 true", "hosts(n1) words(true)" },
        { "hproxy -h", "help" },
        { "hproxy --help --no-such-option", "help" },
        { "hproxy --version", "version" },
        { "hproxy", "!no host was given" },
        { "hproxy ''", "!is not a host name" },
        { "hproxy -- -oProxyCommand=id true", "!is not a host name" },
        { "hproxy --fanout", "!--fanout needs a value" },
        { "hproxy --help=me", "!--help takes no value" },
        { "hproxy --fan 4 n1 true", "!did you mean --fanout?" },
        { "hproxy --exec n1 true", "!no option --exec" },
        { "hproxy n1,n2 true", "!use `hproxy run HOSTS COMMAND`" },
        { "hproxy n[1-2] true", "!hproxy run" },
        { "hproxy @job true", "!hproxy run" },
        { "hproxy bob@n1,bob@n2 true", "!hproxy run" },
        { 0 },
    };

    check(rows, describe);
}

TEST(what_only_ssh_does_goes_to_it_without_our_options)
{
    static const struct row rows[] = {
        { "hproxy n1", "ssh(n1)" },
        { "hproxy n1 ''", "ssh(n1|)" },
        { "hproxy -V", "ssh(-V)" },
        { "hproxy -qtt --timeout 5 n1 -- top -b", "ssh(-qtt|n1|--|top|-b) settings(timeout=5)" },
        { "hproxy -s -- n1 sftp", "ssh(-s|--|n1|sftp)" },
        { "hproxy -Zq n1 true", "ssh(-Zq|n1|true)" },
        { "hproxy n1 -p", "ssh(n1|-p)" },
        { "hproxy -o ForwardAgent=yes n1 true", "ssh(-o|ForwardAgent=yes|n1|true)" },
        { "hproxy -o ConnectTimeout=soon n1 true", "ssh(-o|ConnectTimeout=soon|n1|true)" },
        { "hproxy -F /dev/fd/63 n1 true", "ssh(-F|/dev/fd/63|n1|true)" },
        { 0 },
    };

    check(rows, describe);
}

TEST(hydras_calls_of_a_scheduler_are_runs)
{
    static const struct row rows[] = {
        { "hproxy --nodelist n[1-3] -N 2 -n 2 --input none /hydra_pmi_proxy --launcher slurm",
          "hosts(n1|n2) words(/hydra_pmi_proxy|--launcher|slurm) no-stdin" },
        { "hproxy -inherit -V n1 '\"/hydra_pmi_proxy\"' --launcher sge",
          "hosts(n1) words(/hydra_pmi_proxy|--launcher|sge) no-stdin" },
        { "hproxy -n n1 /hydra_pmi_proxy --launcher lsf",
          "hosts(n1) words(/hydra_pmi_proxy|--launcher|lsf) no-stdin" },
        { 0 },
    };

    check(rows, describe);
}

TEST(run_takes_pdshs_and_clushs_words_or_names_its_own)
{
    static const struct row rows[] = {
        { "hproxy run n[1-2] ls -l", "run hosts(n1|n2) words(ls|-l)" },
        { "hproxy run -nb n1 --window=2 -- -x",
          "run options(--no-stdin=|--gather=|--window=2) hosts(n1) words(-x)" },
        { "hproxy run -x n2 n1,n2 true", "run options(--exclude=n2) hosts(n1|n2) words(true)" },
        { "hproxy run -f8 -u 5 -S -l bob n1 true",
          "run options(--window=8|--maxrc=) hosts(n1) words(true) login(-l|bob) settings(timeout=5)" },
        { "hproxy run -p 2222 -oServerAliveInterval=2 -oServerAliveCountMax=4 n1 true",
          "run hosts(n1) words(true) login(-p|2222) alive(2s|4)" },
        { "hproxy run -window 2 n1 true", "run options(--window=2) hosts(n1) words(true)" },
        { "hproxy -v -c aes128-ctr --bootstrap local run n1 true",
          "run hosts(n1) words(true) login(-c|aes128-ctr) settings(bootstrap=local|verbose=1)" },
        { "hproxy run -h", "run help" },
        { "hproxy run", "!needs a list of hosts" },
        { "hproxy run n1 -nvbx", "!-nvbx needs a value" },
        { "hproxy run --cwd= n1 true", "!--cwd needs a value" },
        { "hproxy run --exec=yes n1 true", "!--exec takes no value" },
        { "hproxy run --win 2 n1 true", "!did you mean --window?" },
        { "hproxy run -windw 2 n1 true", "!did you mean --window?" },
        { "hproxy run -log-f x n1 true", "!did you mean --log-file?" },
        { "hproxy run -w n1,n2 true", "!no option -w: the hosts are its first argument" },
        { "hproxy run -bw n1,n2 true", "!no option -w:" },
        { "hproxy run -h hosts.txt true", "!@FILE" },
        { "hproxy run --hostfile=hosts.txt true", "!no option --hostfile: give @FILE" },
        { "hproxy run -a true", "!knows no groups" },
        { "hproxy run -t 5 n1 true", "!--connect-timeout" },
        { "hproxy run -o '-p 2222' n1 true", "!give ssh's options to hproxy itself" },
        { "hproxy run -m hmac-sha1 n1 true", "!ssh's go before \"run\"" },
        { "hproxy run -o ForwardAgent=yes n1 true", "!cannot be used with `hproxy run`" },
        { "hproxy -t run n1 true", "!-t cannot be used with `hproxy run`" },
        { 0 },
    };

    check(rows, describe);
}

TEST(launch_takes_mpiruns_and_sruns_words_or_names_its_own)
{
    static const struct row rows[] = {
        { "hproxy launch -n 4 ./a -n 5", "launch options(--ranks=4) words(./a|-n|5)" },
        { "hproxy launch -ln4 ./a", "launch options(--label=|--ranks=4) words(./a)" },
        { "hproxy launch -np 4 -ppn 2 -hosts a,b ./a",
          "launch options(--ranks=4|--ppn=2|--hosts=a,b) words(./a)" },
        { "hproxy launch -bind-to core -wdir /w -tag-output ./a",
          "launch options(--bind-to=core|--cwd=/w|--label=) words(./a)" },
        { "hproxy launch --ntasks=4 --ntasks-per-node 2 -O -D /w ./a",
          "launch options(--ranks=4|--ppn=2|--oversubscribe=|--cwd=/w) words(./a)" },
        { "hproxy launch -genv A 1 -env B -2 -genv C=3 --env D ./a",
          "launch options(--env=A=1|--env=B=-2|--env=C=3|--env=D) words(./a)" },
        { "hproxy launch -bootstrap local -verbose ./a",
          "launch words(./a) settings(bootstrap=local|verbose=1)" },
        { "hproxy launch -o Port=2222 ./a", "launch words(./a) login(-o|Port=2222)" },
        { "hproxy -F config -l bob launch -l ./a",
          "launch options(--label=) words(./a) login(-F|config|-l|bob)" },
        { "hproxy launch -o out.%t ./a", "!redirect it" },
        { "hproxy launch --output=out.%t ./a", "!redirect it" },
        { "hproxy launch -outfile-pattern out ./a", "!redirect it" },
        { "hproxy launch -J job ./a", "!no option -J: a job gets its name" },
        { "hproxy launch -pdebug ./a", "!no option -pdebug" },
        { "hproxy launch -p debug ./a", "!partition" },
        { "hproxy launch -c4 ./a",
          "!no option -c: give -n for mpirun's number of ranks, or --cpus-per-rank" },
        { "hproxy launch -N 2 ./a", "!--ppn" },
        { "hproxy launch -x PATH ./a", "!--env" },
        { "hproxy launch -H a,b ./a", "!give --hosts" },
        { "hproxy launch -host a ./a", "!give --hosts" },
        { "hproxy launch -F nodes ./a", "!--hosts @FILE" },
        { "hproxy launch -machinefile nodes ./a", "!--hosts @FILE" },
        { "hproxy launch -i none ./a", "!--no-stdin" },
        { "hproxy launch -iface ib0 ./a", "!--interface" },
        { "hproxy launch -t 10 ./a", "!--timeout" },
        { "hproxy launch --mca btl tcp ./a", "!OMPI_MCA_" },
        { "hproxy launch -pmi-port ./a", "!there is no option -pmi-port;" },
        { "hproxy launch -localhost a ./a", "!there is no option -localhost;" },
        { "hproxy launch -over ./a", "!did you mean --oversubscribe?" },
        { "hproxy launch --time 10 ./a", "!with a unit" },
        { 0 },
    };

    check(rows, describe);
}

TEST(kill_takes_signals_as_kill_does)
{
    static const struct row rows[] = {
        { "hproxy kill -19 7", "kill options(--signal=19) words(7)" },
        { "hproxy kill -4 7", "kill options(--signal=4) words(7)" },
        { "hproxy kill -int 7 8", "kill options(--signal=int) words(7|8)" },
        { "hproxy kill -stop 7", "kill options(--signal=stop) words(7)" },
        { "hproxy kill 7 -SIGUSR1 --rank 1", "kill options(--signal=SIGUSR1|--rank=1) words(7)" },
        { "hproxy kill -RTMIN+2 7", "kill options(--signal=RTMIN+2) words(7)" },
        { "hproxy kill -sKILL 7", "kill options(--signal=KILL) words(7)" },
        { "hproxy kill -n 9 7", "kill options(--signal=9) words(7)" },
        { "hproxy kill --rank -1 7", "kill options(--rank=-1) words(7)" },
        { "hproxy kill -itn 7", "!no option -itn;" },
        { "hproxy kill -VTALM 7", "!no option -VTALM;" },
        { "hproxy kill -V", "kill version" },
        { "hproxy kill -l", "!`kill -l` lists" },
        { 0 },
    };

    check(rows, describe);
}

TEST(copy_takes_scps_words_or_names_its_own)
{
    static const struct row rows[] = {
        { "hproxy copy -pr n1 a b", "copy options(--preserve=|--recursive=) hosts(n1) words(a|b)" },
        { "hproxy copy n1 a b -p", "copy options(--preserve=) hosts(n1) words(a|b)" },
        { "hproxy copy -C -i key n1 -- -a b", "copy hosts(n1) words(-a|b) login(-C|-i|key)" },
        { "hproxy -p 2222 copy n1 a b", "copy hosts(n1) words(a|b) login(-p|2222)" },
        { "hproxy copy -P 2222 n1 a b", "!-o Port=" },
        { "hproxy copy -l 8000 n1 a b", "!no limit on bandwidth" },
        { "hproxy copy -n n1 a b", "!no option -n" },
        { 0 },
    };

    check(rows, describe);
}

TEST(the_other_subcommands_share_only_what_makes_sense)
{
    static const struct row rows[] = {
        { "hproxy up -J gate -i key n1", "up hosts(n1) login(-J|gate|-i|key)" },
        { "hproxy up n1 n2", "!hosts are separated by commas" },
        { "hproxy down -f", "!no option -f" },
        { "hproxy doctor n1 -- ./a -v", "doctor hosts(n1) words(./a|-v)" },
        { "hproxy oob put key -5", "oob words(put|key|-5)" },
        { "hproxy status -v --json", "status options(--json=) settings(verbose=1)" },
        { "hproxy status -p 22", "!no option -p" },
        { "hproxy trace 7 --verbose=ssh=3", "trace words(7) settings(verbose=ssh=3)" },
        { "hproxy ps -o Port=2222 n1", "ps hosts(n1) login(-o|Port=2222)" },
        { "hproxy ps -p 4711", "!filter the output" },
        { "hproxy ps -o pid,comm", "!filter the output" },
        { "hproxy ps -ef", "!no option -e" },
        { "hproxy top -d 5", "top options(--interval=5)" },
        { "hproxy top -bn1", "!--json" },
        { "hproxy metrics -o file -l bob n1", "metrics options(--output=file) hosts(n1) login(-l|bob)" },
        { "hproxy metrics -out file", "!did you mean --output?" },
        { "hproxy topo n1:4 -np 2 -p 22", "topo options(--ranks=2) words(n1:4) login(-p|22)" },
        { "hproxy topo -c 2", "!--cpus-per-rank" },
        { "hproxy help run", "help words(run)" },
        { 0 },
    };

    check(rows, describe);
}

TEST(a_host_that_resembles_a_subcommand_has_a_suggestion_ready)
{
    static const struct row rows[] = {
        { "hproxy lauch -n 4 ./a", "launch" },
        { "hproxy stauts", "status" },
        { "hproxy stat", "status" },
        { "hproxy Run n1 true", "run" },
        { "hproxy cp n1 a b", "copy" },
        { "hproxy version", "--version" },
        { "hproxy n1 true", "" },
        { "hproxy node17 true", "" },
        { "hproxy bob@lauch true", "" },
        { "hproxy -- lauch true", "" },
        { "hproxy-ssh lauch true", "" },
        { 0 },
    };

    check(rows, suggestion);
}

TEST(a_launchers_daemon_is_known_by_its_arguments)
{
    static const struct row rows[] = {
        { "hproxy n1 '\"/bin/hydra_pmi_proxy\"' --control-port login:1 --proxy-id 0", "Hydra" },
        { "hproxy n1 /hydra_bstrap_proxy --upstream-host login --upstream-port 1 /hydra_pmi_proxy", "Hydra" },
        { "hproxy n1 ' orted' -mca ess '\"env\"' -mca ess_base_vpid 1", "Open MPI" },
        { "hproxy n1 'A=1;/bin/prted' --prtemca ess '\"env\"' --prtemca ess_base_vpid 1", "Open MPI" },
        { "hproxy n1 grep ess sorted.txt", "" },
        { "hproxy n1 mpirun --mca ess hnp ./sorted", "" },
        { "hproxy n1 grep -e --proxy-id pmi_proxy.log", "" },
        { 0 },
    };

    check(rows, launcher);
}

TEST(signals_have_the_names_that_kill_knows)
{
    const struct {
        const char *name;
        int number;
    } rows[] = {
        { "int", SIGINT },
        { "SigStop", SIGSTOP },
        { "POLL", SIGPOLL },
        { "RTMIN", SIGRTMIN },
        { "rtmin+12", SIGRTMIN + 12 },
        { "SIGRTMAX-1", SIGRTMAX - 1 },
        { "RTMIN+99", 0 },
        { "RTMIN-1", 0 },
        { "SIG", 0 },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++)
        if (hp_signal_number(rows[i].name) != rows[i].number)
            fail_msg("%s is %d", rows[i].name, hp_signal_number(rows[i].name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ssh_form_is_read_as_ssh_reads_it),
        cmocka_unit_test(what_only_ssh_does_goes_to_it_without_our_options),
        cmocka_unit_test(hydras_calls_of_a_scheduler_are_runs),
        cmocka_unit_test(run_takes_pdshs_and_clushs_words_or_names_its_own),
        cmocka_unit_test(launch_takes_mpiruns_and_sruns_words_or_names_its_own),
        cmocka_unit_test(kill_takes_signals_as_kill_does),
        cmocka_unit_test(copy_takes_scps_words_or_names_its_own),
        cmocka_unit_test(the_other_subcommands_share_only_what_makes_sense),
        cmocka_unit_test(a_host_that_resembles_a_subcommand_has_a_suggestion_ready),
        cmocka_unit_test(a_launchers_daemon_is_known_by_its_arguments),
        cmocka_unit_test(signals_have_the_names_that_kill_knows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
