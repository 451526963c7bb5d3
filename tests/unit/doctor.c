#include "proxy/doctor/check.h"
#include "tests/unit/unit.h"

static void hear(struct hp_transcript *transcript, const char *text, double now)
{
    hp_transcript_add(transcript, HP_STDOUT, (const uint8_t *)text, strlen(text), now);
}

static const struct hp_check *check_named(const char *name)
{
    size_t i = 0;

    while (strcmp(hp_check_at(i)->name, name) != 0)
        i++;
    return hp_check_at(i);
}

#define USER "user=ann\nuid=1000\n"

/* The probe was asked for at 1000 s, and first heard at 1010 s. */
TEST(checks_draw_their_lines_where_the_manual_says)
{
    static const struct {
        const char *check, *facts;
        enum hp_level want;
        const char *peer;
    } rows[] = {
        { "clock", "clock=1000.1\nage=0\n", HP_OK, "" },
        { "clock", "clock=1010.9\nage=0\n", HP_OK, "" },
        { "clock", "clock=1011.1\nage=0\n", HP_WARNING, "" },
        { "clock", "clock=1005\nage=9000\n", HP_WARNING, "" },
        { "clock", "clock=939\nage=0\n", HP_FAULT, "" },
        { "clock", "clock=\nage=0\n", HP_UNCHECKED, "" },
        { "memlock", "locked memory=8388608  8388608  bytes\n", HP_OK, "" },
        { "memlock", "locked memory=8388608  unlimited  bytes\nrdma-device=mlx5_0\n", HP_FAULT, "" },
        { "memlock", "locked memory=unlimited  unlimited  bytes\nrdma-device=mlx5_0\n", HP_OK, "" },
        { "cpuset", "cpus-allowed=0-255\ncpus-online=0-63\n", HP_OK, "" },
        { "cpuset", "cpus-allowed=0-3,8-11\ncpus-online=0-63\n", HP_OK, "cpus-allowed=0-3,8-11\n" },
        { "cpuset", "cpus-allowed=0-3,8-11\ncpus-online=0-63\n", HP_WARNING, "cpus-allowed=0-63\n" },
        { "cpuset", "cpus-allowed=0\ncpus-online=0\n", HP_OK, "" },
        { "tmp", "/tmp=100000 4096 0 0\n", HP_OK, "" },
        { "tmp", "/tmp=10000 4096 99 99\n", HP_WARNING, "" },
        { "addresses", "address=10.0.0.1 eth0\n", HP_OK, "address=10.0.0.11 eth0\n" },
        { "addresses", "address=10.0.0.1 eth0\n", HP_WARNING, "address=10.0.0.1 eth0\n" },
        { "addresses", "machine=peer\naddress=10.0.0.1 eth0\n", HP_OK, "address=10.0.0.1 eth0\n" },
        { "callback", "callback=10.0.0.1\naddress=10.0.0.1 docker0\n", HP_FAULT, "" },
        { "callback", "machine=here\ncallback=127.0.1.1\n", HP_UNCHECKED, "" },
        { "agent", "agent-version=0.0.1\nagent-path=/x\n", HP_WARNING, "" },
        { "logind-ipc", USER "logind=#RemoveIPC=yes\n", HP_OK, "" },
        { "logind-ipc", USER "logind=#RemoveIPC=yes\nlogind-runs=yes\n", HP_WARNING, "" },
        { "logind-ipc", USER "logind=RemoveIPC=no\nlogind=#RemoveIPC=yes\nlogind-runs=yes\n", HP_OK, "" },
        { "logind-ipc", USER "logind=RemoveIPC=no\nlogind=RemoveIPC=True \r\n", HP_WARNING, "" },
        { "logind-ipc", USER "logind=RemoveIPC=yes\nlingers=yes\n", HP_OK, "" },
        { "logind-ipc", "uid=999\nlogind=RemoveIPC=yes\n", HP_OK, "" },
        { "logind-kill", USER "logind=KillUserProcesses=1\nlogind=KillExcludeUsers=root ann\n", HP_OK, "" },
        { "logind-kill", USER "logind=KillUserProcesses=1\nlogind=KillOnlyUsers=anna\n", HP_OK, "" },
        { "logind-kill", USER "logind=KillUserProcesses=no\nlogind=KillOnlyUsers=ann\n", HP_WARNING, "" },
        { "logind-kill", USER "logind=KillOnlyUsers=ann\nlogind=KillOnlyUsers=\n", HP_OK, "" },
        { "logind-kill", "user=root\nuid=0\nlogind=KillUserProcesses=yes\n", HP_OK, "" },
        { "checksum", "program-sum=1 2\n", HP_OK, "program-sum=1 2\n" },
        { "checksum", "program-sum=1 2\n", HP_WARNING, "program-sum=3 4\n" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_command_line line = { .config.settings.job = "" };
        struct hp_exam exam = { .line = &line, .here.machine = "here" };
        struct hp_patient patient = { .exam = &exam, .probe.asked_at = 1000 };
        struct hp_transcript peer = { 0 };
        hear(&patient.probe, HP_PROBE_MARKER, 1010);
        hear(&patient.probe, rows[i].facts, 1020);
        hear(&patient.probe, "machine=patient\n", 1020);
        hear(&peer, HP_PROBE_MARKER "machine=peer\n", 0);
        hear(&peer, rows[i].peer, 0);
        hp_census_add(&exam.census, &patient.probe);
        hp_census_add(&exam.census, &peer);
        struct hp_finding finding = hp_check_apply(check_named(rows[i].check), &patient);
        if (finding.level != rows[i].want)
            fail_msg("%s of %s: got level %d, want %d", rows[i].check, rows[i].facts, finding.level,
                     rows[i].want);
        free(finding.answer);
        hp_census_free(&exam.census);
        hp_transcript_free(&patient.probe);
        hp_transcript_free(&peer);
    }
}

static enum hp_level judge_login(hp_time took, size_t hosts)
{
    struct hp_patient patient = { .exam = &(struct hp_exam){ .count = hosts }, .login_time = took };
    struct hp_finding finding = hp_check_apply(check_named("login"), &patient);

    free(finding.answer);
    return finding.level;
}

TEST(a_login_is_slow_unless_the_number_of_hosts_explains_it)
{
    assert_int_equal(judge_login(4 * HP_SECOND, 1), HP_OK);
    assert_int_equal(judge_login(6 * HP_SECOND, 1), HP_WARNING);
    assert_int_equal(judge_login(6 * HP_SECOND, 100), HP_OK);
}

static void hear_in_pieces(struct hp_transcript *transcript, const struct hp_buffer *text, unsigned *seed)
{
    for (size_t at = 0, piece; at < text->length; at += piece) {
        piece = 1 + random_below(seed, 40);
        piece = HP_MIN(piece, text->length - at);
        hp_transcript_add(transcript, HP_STDOUT, text->bytes + at, piece, 0);
    }
}

TEST(noise_and_facts_are_told_apart_however_they_arrive)
{
    for (unsigned round = 0; round < 500; round++) {
        unsigned seed = round;
        struct hp_transcript transcript = { 0 };
        struct hp_buffer text = { 0 };
        for (size_t left = random_below(&seed, 20); left > 0; left--) {
            hp_buffer_add(&text, HP_PROBE_MARKER, random_below(&seed, strlen(HP_PROBE_MARKER)));
            hp_buffer_add(&text, "\0a=noise\n", 1 + random_below(&seed, 9));
        }
        size_t kept = HP_MIN(text.length, HP_NOISE_KEPT);
        hp_buffer_add_text(&text, HP_PROBE_MARKER "a=1\nstep=x\n\nb=\033[2J\nstep=\ncut=sho");
        hear_in_pieces(&transcript, &text, &seed);

        assert_int_equal(transcript.noise[HP_STDOUT].length, kept);
        assert_memory_equal(transcript.noise[HP_STDOUT].bytes, text.bytes, kept);
        assert_int_equal(transcript.facts.count, 2);
        assert_string_equal(hp_fact(&transcript, "a"), "1");
        assert_string_equal(hp_fact(&transcript, "b"), " [2J");
        assert_string_equal(transcript.step, "");
        hp_transcript_free(&transcript);
        hp_buffer_free(&text);
    }
}

TEST(every_check_survives_garbled_facts)
{
    static const char *const names[] = {
        "clock",        "age",         "rc-time", "locked memory", "stack size", "open files",
        "cpus-allowed", "cpus-online", "address", "callback",      "home",       "directory",
        "/tmp",         "/dev/shm",    "logind",  "uid",           "program",    "program-alone",
        "program-sum",  "client-path", "machine", "step",
    };
    static const char *const pieces[] = { "",        " ",         "-",   ",",         "=",
                                          "7",       "1e999",     "nan", "unlimited", "open",
                                          "library", "RemoveIPC", "%n",  "\xff",      "10.0.0.1" };

    for (unsigned round = 0; round < 500; round++) {
        unsigned seed = round;
        struct hp_command_line line = { .config.settings.job = "" };
        struct hp_exam exam = { .line = &line, .program = "a.out", .here.machine = "here" };
        struct hp_patient patient = { .exam = &exam, .probed = true };
        hear(&patient.probe, HP_PROBE_MARKER, 0);
        for (size_t i = 0; i < HP_COUNT(names); i++) {
            hear(&patient.probe, names[i], 0);
            hear(&patient.probe, "=", 0);
            for (size_t left = random_below(&seed, 5); left > 0; left--)
                hear(&patient.probe, pieces[random_below(&seed, HP_COUNT(pieces))], 0);
            hear(&patient.probe, "\n", 0);
        }
        for (size_t i = 0; hp_check_at(i); i++) {
            struct hp_finding finding = hp_check_apply(hp_check_at(i), &patient);
            assert_int_equal(finding.answer != NULL, finding.level != HP_UNCHECKED);
            assert_int_equal(finding.fix != NULL, finding.level >= HP_WARNING);
            assert_true(finding.figure > -1e308 && finding.figure < 1e308); /* JSON has no infinity. */
            free(finding.answer);
        }
        hp_transcript_free(&patient.probe);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_draw_their_lines_where_the_manual_says),
        cmocka_unit_test(a_login_is_slow_unless_the_number_of_hosts_explains_it),
        cmocka_unit_test(noise_and_facts_are_told_apart_however_they_arrive),
        cmocka_unit_test(every_check_survives_garbled_facts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
