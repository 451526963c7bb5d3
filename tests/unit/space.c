/* A launch's spaces and their meeting, joined in memory, and PMI-1 on top of them. */
#include <stdio.h>

#include "protocol/base/text.h"
#include "protocol/launch/meeting.h"
#include "protocol/launch/pmi.h"
#include "protocol/launch/wire.h"
#include "tests/unit/unit.h"

enum { MOST_HOSTS = 4, MOST_RANKS = 9, KEYS = 5, ROUNDS = 4 };

struct rank {
    struct host *host;
    size_t local;
    size_t passed, leaves_after;
    bool waiting, done, refused;
    int own[KEYS]; /* What it has put since the last barrier, or 0. */
};

struct host {
    struct hp_space *space;
    uint32_t ranks[MOST_RANKS];
    size_t count;
    struct hp_buffer up, down, at_meeting, at_host; /* On their way, and arrived but not whole. */
};

static struct {
    struct host hosts[MOST_HOSTS];
    struct rank ranks[MOST_RANKS];
    size_t host_count, size;
    struct hp_meeting meeting;
    int put[ROUNDS][MOST_RANKS][KEYS];
    size_t entered[ROUNDS + 1];
} job;

static void send_up(void *context, const Hp__Message *message)
{
    hp_wire_add_message(&((struct host *)context)->up, message);
}

static void expect_gathered(struct hp_space *space, size_t round)
{
    struct hp_buffer wanted = { 0 };
    const struct hp_buffer *lines = hp_space_gathered(space, &(struct hp_error){ 0 });

    for (size_t rank = 0; rank < job.size; rank++)
        hp_buffer_add_format(&wanted, "%zu.%zu\n", round, rank);
    assert_non_null(lines);
    assert_int_equal(lines->length, wanted.length);
    assert_memory_equal(lines->bytes, wanted.bytes, wanted.length);
    hp_buffer_free(&wanted);
}

static void take_refusal(struct rank *rank, const struct hp_error *failure)
{
    const char *named = hp_after(failure->why, "rank ");

    assert_non_null(named);
    const struct rank *absent = &job.ranks[strtoul(named, NULL, 10)];
    assert_true(absent->done && absent->passed <= rank->passed);
    rank->refused = rank->done = true;
}

static void on_released(void *context, size_t local, const struct hp_error *failure)
{
    struct host *host = context;
    struct rank *rank = &job.ranks[host->ranks[local]];

    assert_true(rank->waiting);
    rank->waiting = false;
    if (failure) {
        take_refusal(rank, failure);
        return;
    }
    assert_int_equal(job.entered[rank->passed], job.size);
    if (rank->passed % 2 == 1)
        expect_gathered(host->space, rank->passed);
    rank->passed++;
}

static void begin_job(const uint32_t *rank_hosts, size_t size, size_t host_count)
{
    static const struct hp_space_owner owner = { .send = send_up, .released = on_released };

    memset(&job, 0, sizeof job);
    job.size = size;
    job.host_count = job.meeting.hosts = host_count;
    for (uint32_t rank = 0; rank < size; rank++) {
        struct host *host = &job.hosts[rank_hosts[rank]];
        job.ranks[rank] = (struct rank){ .host = host, .local = host->count, .leaves_after = ROUNDS };
        host->ranks[host->count++] = rank;
    }
    for (struct host *host = job.hosts; host < job.hosts + host_count; host++)
        host->space = hp_space_new(host->ranks, host->count, size, &owner, host);
}

static void end_job(void)
{
    for (struct host *host = job.hosts; host < job.hosts + job.host_count; host++) {
        hp_space_free(host->space);
        hp_buffer_free(&host->up);
        hp_buffer_free(&host->down);
        hp_buffer_free(&host->at_meeting);
        hp_buffer_free(&host->at_host);
    }
    hp_meeting_close(&job.meeting);
}

static void meet(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    struct hp_buffer broadcast = { 0 };

    (void)context;
    (void)frame;
    assert_int_equal(hp_meeting_receive(&job.meeting, "n", message, &broadcast, &(struct hp_error){ 0 }), 0);
    for (size_t i = 0; i < job.host_count; i++)
        hp_buffer_add(&job.hosts[i].down, broadcast.bytes, broadcast.length);
    hp_buffer_free(&broadcast);
}

static void arrive(void *space, const struct hp_frame *frame, const Hp__Message *message)
{
    (void)frame;
    hp_space_receive(space, message);
}

/* Each returns whether it could do anything. */

static bool carry(struct hp_buffer *from, struct hp_buffer *to, size_t most, hp_wire_reader *reader,
                  void *context)
{
    size_t length = HP_MIN(from->length, most);

    hp_buffer_add(to, from->bytes, length);
    hp_buffer_drop(from, length);
    assert_int_equal(hp_wire_read(to, reader, context), 0);
    return length > 0;
}

static bool carry_both_ways(struct host *host, size_t most)
{
    bool went_up = carry(&host->up, &host->at_meeting, most, meet, NULL);

    return carry(&host->down, &host->at_host, most, arrive, host->space) || went_up;
}

static int value_by_the_rules(const struct rank *rank, size_t key)
{
    int value = 0;

    for (size_t round = 0; round < rank->passed; round++)
        for (size_t other = 0; other < job.size; other++)
            value = job.put[round][other][key] ? job.put[round][other][key] : value;
    return rank->own[key] ? rank->own[key] : value;
}

static void enter(struct rank *rank, size_t number)
{
    struct hp_error error = { 0 };
    char value[48];

    snprintf(value, sizeof value, "%zu.%zu", rank->passed, number);
    memcpy(job.put[rank->passed][number], rank->own, sizeof rank->own);
    memset(rank->own, 0, sizeof rank->own);
    job.entered[rank->passed]++;
    rank->waiting =
        hp_space_enter(rank->host->space, rank->local, rank->passed % 2 ? value : NULL, &error) == 0;
    if (!rank->waiting)
        take_refusal(rank, &error);
}

static bool act(size_t number, unsigned *seed)
{
    struct rank *rank = &job.ranks[number];
    size_t key = random_below(seed, KEYS);
    char name[] = { (char)('a' + key), '\0' }, value[16];

    if (rank->done || rank->waiting)
        return false;
    const char *got = hp_space_get(rank->host->space, rank->local, name);
    assert_int_equal(got ? strtol(got, NULL, 10) : 0, value_by_the_rules(rank, key));
    if (random_below(seed, 3) > 0) {
        rank->own[key] = 1 + (int)random_below(seed, 1000);
        snprintf(value, sizeof value, "%d", rank->own[key]);
        assert_int_equal(hp_space_put(rank->host->space, rank->local, name, value, &(struct hp_error){ 0 }),
                         0);
    } else if (rank->passed == rank->leaves_after) {
        rank->done = true;
        hp_space_leave(rank->host->space, rank->local);
    } else {
        enter(rank, number);
    }
    return true;
}

static void play_until_nothing_moves(unsigned *seed)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0; i < job.size; i++)
            moved |= random_below(seed, 3) == 0 ? !job.ranks[i].done && !job.ranks[i].waiting : act(i, seed);
        for (size_t i = 0; i < job.host_count; i++)
            moved |= carry_both_ways(&job.hosts[i], 1 + random_below(seed, 80));
    }
}

TEST(in_any_order_ranks_agree_and_none_waits_for_one_that_has_left)
{
    for (unsigned first_seed = 0; first_seed < 1000; first_seed++) {
        unsigned seed = first_seed;
        size_t hosts = 1 + random_below(&seed, MOST_HOSTS), passable = ROUNDS;
        size_t size = hosts + random_below(&seed, MOST_RANKS - MOST_HOSTS + 1);
        uint32_t rank_hosts[MOST_RANKS];
        for (size_t i = 0; i < size; i++)
            rank_hosts[i] = (uint32_t)(i < hosts ? i : random_below(&seed, MOST_HOSTS) * hosts / MOST_HOSTS);
        begin_job(rank_hosts, size, hosts);
        for (size_t i = 0; i < size; i++) {
            job.ranks[i].leaves_after = random_below(&seed, 8) == 0 ? random_below(&seed, ROUNDS) : ROUNDS;
            passable = HP_MIN(passable, job.ranks[i].leaves_after);
        }
        play_until_nothing_moves(&seed);
        for (const struct rank *rank = job.ranks; rank < job.ranks + size; rank++)
            if (!rank->done || rank->passed != passable || rank->refused != (rank->leaves_after > passable))
                fail_msg("seed %u: rank %td passed %zu of %zu", first_seed, rank - job.ranks, rank->passed,
                         passable);
        end_job();
    }
}

static char *longest_value(void)
{
    static char value[HP_LONGEST_VALUE + 1];

    return memset(value, 'v', HP_LONGEST_VALUE);
}

TEST(a_host_can_put_only_so_much_but_may_use_a_key_for_ever)
{
    struct hp_error error = { 0 };
    size_t count = 0;
    char key[24];

    begin_job((uint32_t[]){ 0 }, 1, 1);
    for (size_t i = 0; i < 2 * HP_MOST_SHARED_BY_HOST / HP_LONGEST_VALUE; i++)
        assert_int_equal(hp_space_put(job.hosts->space, 0, "0", longest_value(), &error), 0);
    do
        snprintf(key, sizeof key, "%zu", ++count);
    while (count < 1000 && hp_space_put(job.hosts->space, 0, key, longest_value(), &error) == 0);
    assert_int_equal(count, HP_MOST_SHARED_BY_HOST / HP_LONGEST_VALUE - 1);
    assert_non_null(strstr(error.why, "16 MB"));
    end_job();
}

TEST(pmi_answers_each_request_in_one_line)
{
    static const struct {
        const char *request, *answer;
        int status; /* With which it ends the job; -1 if it does not. */
    } rows[] = {
        { "cmd=init pmi_version=2 pmi_subversion=0", "rc=-1\n", -1 },
        { "cmd=init pmi_version=1 pmi_subversion=1", "pmi_version=1 pmi_subversion=1 rc=0\n", -1 },
        { "cmd=get_maxes", "vallen_max=1024\n", -1 },
        { "cmd=get_my_kvsname", "kvsname=job\n", -1 },
        { "cmd=get_universe_size", "size=1\n", -1 },
        { "cmd=get kvsname=job key=k", "rc=-1 msg=no_such_key\n", -1 },
        { "cmd=put kvsname=job key=k value=a key=b  c", "cmd=put_result rc=0", -1 },
        { "  key=k\tnew=1  cmd=get ", " value=a key=b  c\n", -1 },
        { "cmd=lookup_name service=s", "cmd=lookup_result rc=1", -1 },
        { "cmd=put kvsname=job value=v", "", 255 },
        { "cmd=abort exitcode=3 message=why", "", 3 },
        { "cmd=abort exitcode=0", "", 0 },
        { "cmd=abort exitcode=-1", "", 255 },
        { "cmd=abort exitcode=512", "", 255 },
        { "cmd=abort", "", 1 },
        { "cmd=dance", "", 255 },
        { "", "", 255 },
    };

    begin_job((uint32_t[]){ 0 }, 1, 1);
    struct hp_pmi pmi = { .space = job.hosts->space, .size = 1, .job_name = "job" };
    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_buffer answer = { 0 };
        char *line = hp_strdup(rows[i].request);
        int status = hp_pmi_serve(&pmi, line, &answer, &(struct hp_error){ 0 }) == HP_PMI_ENDS_JOB
                         ? (int)pmi.status
                         : -1;
        if (status != rows[i].status || !strstr(hp_buffer_text(&answer), rows[i].answer))
            fail_msg("%s: status %d, \"%s\"", rows[i].request, status, hp_buffer_text(&answer));
        hp_buffer_free(&answer);
        free(line);
    }
    end_job();
}

TEST(any_jumble_of_words_gets_one_line_or_a_reason)
{
    static const char *const pieces[] = { "cmd=",     "get",       "put", "init", "abort",
                                          "finalize", " ",         " ",   "\t",   "key=",
                                          "value=",   "exitcode=", "k",   "=",    "99999999999999999999",
                                          "\xff" };
    unsigned seed = 1;

    begin_job((uint32_t[]){ 0 }, 1, 1);
    struct hp_pmi pmi = { .space = job.hosts->space, .size = 1, .job_name = "job" };
    for (size_t i = 0; i < 20000; i++) {
        struct hp_buffer line = { 0 }, answer = { 0 };
        struct hp_error error = { 0 };
        hp_buffer_add_text(&line, (const char *[]){ "", "cmd=get key=", "cmd=put key=" }[i % 3]);
        for (size_t left = random_below(&seed, 30); left > 0; left--)
            hp_buffer_add_text(&line, pieces[random_below(&seed, HP_COUNT(pieces))]);
        if (hp_pmi_serve(&pmi, hp_buffer_text(&line), &answer, &error) == HP_PMI_ENDS_JOB)
            assert_true(*error.why && answer.length == 0);
        else
            assert_int_equal(strcspn(hp_buffer_text(&answer), "\n") + 1, answer.length);
        hp_buffer_free(&line);
        hp_buffer_free(&answer);
    }
    end_job();
}

static void expect_mapping_says(const char *mapping, const uint32_t *rank_hosts, size_t size)
{
    char *at = (char *)hp_after(mapping, "(vector");
    size_t rank = 0;

    assert_non_null(at);
    for (; hp_after(at, ",("); at++) {
        size_t first = strtoul(at + 2, &at, 10), hosts = strtoul(at + 1, &at, 10),
               each = strtoul(at + 1, &at, 10);
        assert_true(rank + hosts * each <= size);
        for (size_t i = 0; i < hosts * each; i++)
            assert_int_equal(rank_hosts[rank++], first + i / each);
    }
    assert_string_equal(at, ")");
    assert_int_equal(rank, size);
}

TEST(a_process_mapping_names_every_ranks_host_or_is_left_out)
{
    static uint32_t rank_hosts[100000];
    unsigned seed = 1;

    for (size_t trial = 0; trial < 2000; trial++) {
        size_t size = 1 + random_below(&seed, 40);
        for (size_t i = 1; i < size; i++)
            rank_hosts[i] =
                (uint32_t)(random_below(&seed, 5) == 0 ? random_below(&seed, 3)
                                                       : rank_hosts[i - 1] + random_below(&seed, 2));
        char *mapping = hp_pmi_process_mapping(rank_hosts, size);
        expect_mapping_says(mapping, rank_hosts, size);
        free(mapping);
    }
    for (uint32_t i = 0; i < HP_COUNT(rank_hosts); i++)
        rank_hosts[i] = i / 128;
    char *mapping = hp_pmi_process_mapping(rank_hosts, HP_COUNT(rank_hosts));
    assert_string_equal(mapping, "(vector,(0,781,128),(781,1,32))");
    free(mapping);
    for (uint32_t i = 0; i < HP_COUNT(rank_hosts); i++)
        rank_hosts[i] = i % 2;
    assert_null(hp_pmi_process_mapping(rank_hosts, HP_COUNT(rank_hosts)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_any_order_ranks_agree_and_none_waits_for_one_that_has_left),
        cmocka_unit_test(a_host_can_put_only_so_much_but_may_use_a_key_for_ever),
        cmocka_unit_test(pmi_answers_each_request_in_one_line),
        cmocka_unit_test(any_jumble_of_words_gets_one_line_or_a_reason),
        cmocka_unit_test(a_process_mapping_names_every_ranks_host_or_is_left_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
