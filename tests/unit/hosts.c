#include "proxy/hosts/hosts.h"

#include <stdio.h>
#include <unistd.h>

#include "tests/unit/file_with.h"

/* `want` is NAME[*SLOTS] for each host, or ! and a part of the error. */
struct row {
    const char *input, *want;
};

static void expect(const struct row *row, int result, struct hp_hosts *hosts, const struct hp_error *error)
{
    struct hp_buffer got = { 0 };

    for (size_t i = 0; i < hosts->names.count; i++) {
        char *host = hp_format(hosts->slots[i] == 1 ? "%s%s" : "%s%s*%zu", i > 0 ? " " : "",
                               hosts->names.at[i], hosts->slots[i]);
        hp_buffer_add_text(&got, host);
        free(host);
    }
    if (*row->want == '!' ? result == 0 || got.length > 0 || !strstr(error->why, row->want + 1)
                          : result < 0 || strcmp(hp_buffer_text(&got), row->want) != 0)
        fail_msg("%s: got \"%s\" (%s), want \"%s\"", row->input, hp_buffer_text(&got), error->why, row->want);
    hp_buffer_free(&got);
    hp_hosts_free(hosts);
}

static int read_file(struct hp_hosts *hosts, const char *text, struct hp_error *error)
{
    return hp_hosts_read_file(hosts, file_with(text, strlen(text)), error);
}

static int read_file_merged(struct hp_hosts *hosts, const char *text, struct hp_error *error)
{
    int result = read_file(hosts, text, error);

    hp_hosts_merge(hosts);
    return result;
}

/* Each of NAME=VALUE|NAME=VALUE is set. A value that begins with < is the text of a file. */
static int read_job(struct hp_hosts *hosts, const char *environment, struct hp_error *error)
{
    struct hp_strings variables = { 0 };

    hp_strings_split(&variables, environment, "|");
    for (size_t i = 0; i < variables.count; i++) {
        char *value = variables.at[i], *name = strsep(&value, "=");
        setenv(name, *value == '<' ? file_with(value + 1, strlen(value + 1)) : value, 1);
    }
    int result = hp_hosts_read(hosts, "@job", error);
    hp_hosts_merge(hosts);
    hp_strings_free(&variables);
    clearenv();
    return result;
}

typedef int reader(struct hp_hosts *hosts, const char *input, struct hp_error *error);

static void check(reader *read_hosts, const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct hp_hosts hosts = { 0 };
        struct hp_error error = { 0 };
        expect(&rows[i], read_hosts(&hosts, rows[i].input, &error), &hosts, &error);
    }
}

TEST(a_list_keeps_its_order_repeats_and_zeros)
{
    static const struct row rows[] = {
        { "n[8-11]", "n8 n9 n10 n11" },
        { "n[08-11]", "n08 n09 n10 n11" },
        { "n[00-2]", "n00 n01 n02" },
        { "n[005,4,11-12]", "n005 n4 n11 n12" },
        { "n[1-2,01-02]", "n1 n2 n01 n02" },
        { "n[3,1,2,1]", "n3 n1 n2 n1" },
        { "n1,n1,n1", "n1 n1 n1" },
        { "r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02" },
        { "r[1-2]c[1-2]n[1-2]", "r1c1n1 r1c1n2 r1c2n1 r1c2n2 r2c1n1 r2c1n2 r2c2n1 r2c2n2" },
        { "n[1-2]-ib0", "n1-ib0 n2-ib0" },
        { "n[1-2].ex.test", "n1.ex.test n2.ex.test" },
        { "w.[1-2].ex.test", "w.1.ex.test w.2.ex.test" },
        { "n0[8-9]", "n08 n09" },
        { "n0[9-10]", "n09 n010" },
        { "n[1-2][3-4]", "n13 n14 n23 n24" },
        { "[1-3]", "1 2 3" },
        { "10.0.0.[9-10]", "10.0.0.9 10.0.0.10" },
        { "a,b[1,3],c", "a b1 b3 c" },
        { "n[1-9/4]", "n1 n5 n9" },
        { "n1,,n2,", "n1 n2" },
        { "n1 n2", "n1 n2" },
        { "n1\nn2\n", "n1 n2" },
        { "n[1, 2]", "n1 n2" },
        { "n1-n3", "n1-n3" },
        { "db[001-003],db04,db4", "db001 db002 db003 db04 db4" },
        { "n[999999999999999998-999999999999999999]", "n999999999999999998 n999999999999999999" },
        { "", "" },
        { "n[1-2]:4,bob@m", "n1*4 n2*4 bob@m" },
        { "n[1-2]*2,m*2222,ssh://k:2222*3,[::1]*4", "n1*2 n2*2 m*2222 ssh://k:2222*3 ::1*4" },
        { "a:22,bob@b:122,c:1023,d:65536", "a*22 bob@b*122 c*1023 d*65536" },
        { "2001:db8::1", "2001:db8::1" },
        { "[2001:db8::1]", "2001:db8::1" },
        { "[2001:db8::1]:4", "2001:db8::1*4" },
        { "bob@[fe80::1%eth0]:2,2001:db8::[8-9]", "bob@fe80::1%eth0*2 2001:db8::8 2001:db8::9" },
        { "ssh://n[1-2]:22,ssh://bob@[::1]:22", "ssh://n1:22 ssh://n2:22 ssh://bob@[::1]:22" },
    };

    check(hp_hosts_expand, rows, HP_COUNT(rows));
}

TEST(operators_apply_from_left_to_right)
{
    static const struct row rows[] = {
        { "n[1-5]!n[2-3]", "n1 n4 n5" },
        { "n[1-5]&n[4-9]", "n4 n5" },
        { "n[1-3]^n[3-4]", "n1 n2 n4" },
        { "n[1-4],-n2", "n1 n3 n4" },
        { "n1,-n2,n[2-3]", "n1 n3" },
        { "n[1-2] ! n2,n2", "n1 n2" },
        { "n1,n2,n1!n1", "n2" },
        { "bob@n[1-2],ssh://n2:22!n2", "bob@n1" },
        { "a@n,b@n!a@n", "b@n" },
        { "n1&n2", "" },
        { "n[1-2].a.test,n1.b.test,10.0.0.1!n1.a.test,-10", "n2.a.test n1.b.test 10.0.0.1" },
        { "n[1-4]!n1!n3,n1!n2&n[1-4]", "n4 n1" },
    };

    check(hp_hosts_expand, rows, HP_COUNT(rows));
}

TEST(a_bad_list_is_an_error_that_names_the_word)
{
    static const struct row rows[] = {
        { "n[1-03]", "!\"1-03\" has zeros" },
        { "n[5-3]", "!\"5-3\" runs backwards" },
        { "a,n[1-3", "!\"[1-3\" is not closed" },
        { "a,n1-3]", "!\"n1-3]\" is not a host name" },
        { "n[]", "!\"\" is not a range" },
        { "n[1,,2]", "!\"\" is not a range" },
        { "n[1-]", "!\"1-\" is not a range" },
        { "n[a-c]", "!\"a-c\" is not a range" },
        { "n[[1-2]]", "!\"[1-2\" is not a range" },
        { "n[1 2]", "!\"1 2\" is not a range" },
        { "n[1-4/0]", "!\"1-4/0\" has a step of 0" },
        { "n[1:4]", "!range as n[1-4]" },
        { "n[1000000000000000000]", "!18 digits" },
        { "n1!", "!\"!\" lacks its hosts" },
        { "!n1", "!\"!\" lacks its hosts" },
        { "n1,^n2", "!\"^n2\" could be pdsh's file or Open MPI's exclusion" },
        { "^hosts", "!\"^hosts\" could be pdsh's file" },
        { "n[1-2].ex.test,-n2", "!n2 and n2.ex.test may be one host" },
        { "n[1-2]!n2.ex.test", "!n2 and n2.ex.test may be one host" },
        { "localhost:2222", "!write ssh://localhost:2222 or localhost*2222" },
        { "n1:222", "!could be a port" },
        { "n1:443", "!could be a port" },
        { "n1:1024", "!could be a port" },
        { "[::1]:65535", "!write ssh://[::1]:65535 or [::1]*65535" },
        { "n1:4*2", "!slots after both" },
        { "ssh://n1:65536", "!\"65536\" is not a port" },
        { "n*", "!\"n*\" is not a host name" },
        { "10.0.0.0/24", "!is not a host name" },
        { "n1:many", "!\"many\" is not a number of slots" },
        { "n1:2:n2:2", "!is not a host name" },
        { "2001:db8:::1", "!is not a host name" },
        { "ssh://[2001:db8::1", "!is not a host name" },
        { "n1;n2", "!\"n1;n2\" is not a host name" },
        { "a,bob@-oProxyCommand", "!is not a host name" },
        { "a,@job", "!\"@job\" is not a host name" },
        { "./hosts", "!@FILE" },
        { u8"n1\u2013ib", "!not ASCII" },
        { " , ", "!is empty" },
        { "n1!n1", "!is empty" },
        { "@", "!lacks a file's name" },
        { "@/no/such", "!cannot read /no/such: No such file" },
        { "@/", "!Is a directory" },
        { "@/dev/zero", "!not plain text" },
        { "n[0-1000000]", "!more than 1,000,000" },
        { "n[1-1000000],a", "!more than 1,000,000" },
        { "a!n[1-99999999999]", "!more than 1,000,000" },
        { "n[1-4294967296]c[1-4294967296]", "!more than 1,000,000" },
    };

    check(hp_hosts_read, rows, HP_COUNT(rows));
}

TEST(a_long_list_expands_merges_and_folds_back)
{
    static const struct {
        const char *list;
        size_t count;
    } rows[] = { { "n[1-20000]", 20000 },
                 { "n[1-70000]", 70000 },
                 { "r[1-1000]n[001-999,1000]", HP_MOST_HOSTS } };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_hosts hosts = { 0 };
        assert_int_equal(hp_hosts_expand(&hosts, rows[i].list, &(struct hp_error){ 0 }), 0);
        hp_hosts_merge(&hosts);
        assert_int_equal(hosts.names.count, rows[i].count);
        char *folded = hp_hosts_fold(hosts.names.at, hosts.names.count);
        assert_string_equal(folded, rows[i].list);
        free(folded);
        hp_hosts_free(&hosts);
    }
}

TEST(a_fold_is_short)
{
    static const struct row rows[] = {
        { "", "" },
        { "n1", "n1" },
        { "n1 n2 n3 n5 gpu1 n6", "n[1-3,5],gpu1,n6" },
        { "n3 n1 n2 n1", "n[3,1-2,1]" },
        { "n9 n10 n011 n012", "n[9-10,011-012]" },
        { "db001 db002 db003 db04 db4", "db[001-003,04,4]" },
        { "n98 n99 n100", "n[98-100]" },
        { "n08 n09 n10", "n[08-10]" },
        { "n1-ib0 n2-ib0", "n[1-2]-ib0" },
        { "r1n1 r1n2 r2n1 r2n2 r3n1", "r[1-2]n[1-2],r3n1" },
        { "r1n1 r2n1 r1n2 r2n2", "r[1-2]n1,r[1-2]n2" },
    };

    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct hp_strings names = { 0 };
        hp_strings_split(&names, rows[i].input, " ");
        char *folded = hp_hosts_fold(names.at, names.count);
        assert_string_equal(folded, rows[i].want);
        free(folded);
        hp_strings_free(&names);
    }
}

static void expect_expansion(const char *list, const struct hp_strings *names)
{
    char *want = hp_join(names->at, names->count, " ");

    check(hp_hosts_expand, &(struct row){ list, want }, 1);
    free(want);
}

static void expect_round_trip(const struct hp_strings *names)
{
    char *folded = hp_hosts_fold(names->at, names->count);
    char *portable = hp_hosts_fold_portably(names->at, names->count);

    expect_expansion(folded, names);
    expect_expansion(portable, names);
    free(folded);
    free(portable);
}

TEST(fold_then_expand_gives_the_same_names)
{
    static const char *const shapes[] = {
        "n%2$0*1$d",          "r%3$dn%2$0*1$d",           "n%2$0*1$d-ib%3$d",
        "10.0.%3$d.%2$0*1$d", "bob%3$d@n%2$0*1$d.test",   "2001:db8::%3$d:%2$0*1$d",
        "%3$d%2$0*1$d",       "ssh://[::%2$0*1$d]:2%3$d", "n99999999999999999999%3$d%2$0*1$d",
    };

    for (unsigned first = 0, seed = 0; first < 3000; seed = ++first) {
        struct hp_strings names = { 0 };
        size_t shape = first % HP_COUNT(shapes);
        int width = 1, number = 8, rack = 8;
        for (size_t left = random_below(&seed, 40); left > 0; left--, number++) {
            size_t change = random_below(&seed, 20);
            shape = change == 0 ? random_below(&seed, HP_COUNT(shapes)) : shape;
            width = change == 1 ? 1 + (int)random_below(&seed, 3) : width;
            number = change == 2 ? (int)random_below(&seed, 102) : number == 11 ? 8 : number;
            rack += number == 8;
            hp_strings_take(&names, hp_format(shapes[shape], width, number, rack));
        }
        expect_round_trip(&names);
        hp_strings_free(&names);
    }
}

TEST(ranges_expand_as_nested_loops_do)
{
    for (unsigned first = 0, seed = 0; first < 1000; seed = ++first) {
        struct hp_strings names = { 0 };
        size_t rack = random_below(&seed, 12), racks = 1 + random_below(&seed, 3);
        size_t from = random_below(&seed, 110), to = from + random_below(&seed, 12);
        size_t step = 1 + random_below(&seed, 3);
        int width = 1 + (int)random_below(&seed, 4);
        char *list =
            hp_format("r[%zu-%zu]n[%0*zu-%0*zu/%zu]x", rack, rack + racks - 1, width, from, width, to, step);
        for (; racks > 0; racks--, rack++)
            for (size_t number = from; number <= to; number += step)
                hp_strings_take(&names, hp_format("r%zun%0*zux", rack, width, number));
        expect_expansion(list, &names);
        hp_strings_free(&names);
        free(list);
    }
}

TEST(any_text_gives_an_error_or_names_that_read_back)
{
    static const char *const pieces[] = {
        "a",      "b",     "n",      "1",  "02",    "[",        "]",      "[1-3]",   "-",
        ",",      " ",     "\n",     ":",  "::",    "@",        "!",      "^",       "&",
        "/",      "#",     "/*",     "*/", "+e",    "=",        "ssh://", " slots=", " user=",
        " port=", "rank ", "lapw0:", "*",  "host ", " ++cpus ", " 1\n",
    };
    size_t accepted = 0;

    for (unsigned first = 0, seed = 0; first < 40000; seed = ++first) {
        struct hp_buffer text = { 0 };
        struct hp_hosts hosts = { 0 };
        struct hp_error error = { 0 };
        for (size_t left = 1 + random_below(&seed, 8); left > 0; left--)
            hp_buffer_add_text(&text, pieces[random_below(&seed, left % 2 ? 8 : HP_COUNT(pieces))]);
        int result = (first % 2 ? read_file : hp_hosts_expand)(&hosts, hp_buffer_text(&text), &error);
        assert_true(result == 0 ? !*error.why : *error.why && hosts.names.count == 0);
        accepted += result == 0;
        expect_round_trip(&hosts.names);
        hp_hosts_free(&hosts);
        hp_buffer_free(&text);
    }
    assert_in_range(accepted, 4000, 36000);
}

TEST(a_file_keeps_the_order_of_ranks)
{
    static const struct row rows[] = {
        { "a:2\na\nb\na\n", "a*3 b a" },
        { "a:2\nb:2\na:1\n", "a*2 b*2 a" },
    };

    check(read_file, rows, HP_COUNT(rows));
}

TEST(every_dialect_of_host_file_is_read)
{
    static const struct row rows[] = {
        /* Hydra and Intel MPI */
        { "# nodes\n\na:2 binding=user:0,1 user=bob\nb ifhn=b-ib\n", "bob@a*2 b" },
        { "a:2:mlx5_0\n", "a*2" },
        { "a\na\nb\n", "a*2 b" },
        { "n[1-2],gpu1\nm[1, 3]:2\n", "n1 n2 gpu1 m1*2 m3*2" },
        { "2001:db8::1\n[2001:db8::2]:4\n::1 slots=2\n", "2001:db8::1 2001:db8::2*4 ::1*2" },
        { "w.1.ex.test\nw.2.ex.test\n", "w.1.ex.test w.2.ex.test" },
        /* Open MPI */
        { "a\n", "a" },
        { "a slots = 3\nb slots=3 # c\nc slots= 0\n", "a*3 b*3 c*0" },
        { "a cpu=4\nb count=2\n", "a*4 b*2" },
        { "a max_slots=5\nb slots-max=6\nc max-cpu=7 slots=2\nd count_max=8\n", "a*5 b*6 c*2 d*8" },
        { "a slots=2\na\n", "a*3" },
        { "a\na slots=2\n", "a*3" },
        { "a slots=2\na slots=2\n", "a*4" },
        { "a 4\n", "a*4" },
        { "bob@a\nb username=eve port=2222\n::1 port=22\n", "bob@a ssh://eve@b:2222 ssh://[::1]:22" },
        { "^b\na\nbob@b slots=2\nc\nd\n-d\n", "a c" },
        { "a // one\n/* b\nc */ d /* e */ slots=2\nssh://f:22 //g\n", "a d*2 ssh://f:22" },
        { "rank 0=a slot=0:1\nrank 1 = b slot=0:*\nrank 2=a slot=1\n", "a*2 b" },
        /* WIEN2k */
        { "a:4 b:4\na:2\n", "a*6 b*4" },
        { "lapw0: a:4 d:4\n1:a:4\n1:b:2 c:2\n2:10.0.0.1\ngranularity:1\nextrafine:1\nomp_global:2\n",
          "a*4 d*0 b*2 c*2 10.0.0.1" },
        /* GNU parallel, Julia and Slurm */
        { "8/n1\n2/bob@n2:2222,4/n3\n1/[::1]:22\n", "n1*8 ssh://bob@n2:2222*2 n3*4 ssh://[::1]:22" },
        { ":\nn1\n4/:\n", "here*5 n1" },
        { "4*n1\n2*bob@n2:22 10.0.0.2:9000\n", "n1*4 ssh://bob@n2:22*2" },
        { "n1*4\nn2,n3*2\n10.0.0.1*2\n", "n1*4 n2 n3*2 10.0.0.1*2" },
        /* DeepSpeed and Horovod */
        { "worker-1 slots=8\nworker-2 slots=8\n", "worker-1*8 worker-2*8" },
        /* Charm++ */
        { "group main\nhost n1\n  host n2 ++cpus 4\nhost n1\n", "n1*2 n2*4" },
        { "# lab\nhost n1\nhost 10.0.0.2\n", "n1 10.0.0.2" },
        { "group main ++cpus 2 ++login bob ++shell ssh\nhost a\nhost b login * cpus 8\nhost c\n",
          "bob@a*2 b*8 bob@c*2" },
        { "group old ++cpus 9\nhost a\ngroup main\nhost b\ngroup new\nhost c\n", "b" },
        { "++cpus 2\ngroup main\nhost a ++pathfix /x /y\ncpus 3\nhost b ++setup cd /tmp\n", "a*2 b*3" },
        { "host 4\ngroup slots=2\n", "host*4 group*2" },
        /* LSF's affinity file, and files of HOST SLOTS that are not */
        { "n1 16\nn1 17\nn2 3\n", "n1*2 n2" },
        { "n1 0,8\nn2 0\n", "n1 n2" },
        { "n1 4 0 2\nn2 4 0,1 1\n", "n1 n2" },
        { "n1 16\nn2 3\n", "n1*16 n2*3" },
        { "n1 4\nn1 4\nn2 2\nn1 1\n", "n1*9 n2*2" },
        { "n1 4\nn1 2\nn2 slots=2\n", "n1*6 n2*2" },
        /* Comments that pdsh does not follow */
        { "# include x\n #include x\n#included by all\na #include x\n/*\n#include x\n*/", "a" },
        /* As editors and people leave them */
        { "a slots=2\r\n\r\nb\rc # last", "a*2 b c" },
        { u8"\uFEFFa\u00A0Slots=2\u200B\n\uFEFF\tb\t4 \n", "a*2 b*4" },
        { "a : 2\nb, c,\nd#e\n", "a*2 b c d" },
    };

    setenv("HPROXY_NODE", "here", 1);
    check(read_file_merged, rows, HP_COUNT(rows));
    clearenv();
}

TEST(a_file_that_could_be_misread_is_refused_by_name)
{
    static const struct row rows[] = {
        { "a\nalice@n1:2222\n",
          "!:2: the 2222 after \"alice@n1\" could be a port, as in pssh, or slots, as in MPI; "
          "write ssh://alice@n1:2222 or alice@n1*2222" },
        { "alice@n1:22\n", "!could be a port" },
        { "a:2 alice@n1:4\n", "!could be a port" },
        { "n1:2222\n", "!write ssh://n1:2222 or n1*2222" },
        { "n1 2222\n", "!write ssh://n1:2222 or n1*2222" },
        { "n1 alice\n", "!\"alice\" cannot follow a host, since it could be pssh's user" },
        { "n1 0\nn2 0\n", "!:1: \"n1 0\" could give no slots or LSF's CPU 0" },
        { "n1 0,1\nn2 slots=2\n", "!:1: \"0,1\" cannot follow a host" },
        { "n1 1,000\n", "!\"1,000\" cannot follow a host" },
        { "n1.ex.test\nn2\n^n1\n", "!n1 and n1.ex.test may be one host" },
        /* GNU parallel, dsh and ClusterShell */
        { "8/ssh -p 2222 n1\n", "!\"-p\" cannot follow a host" },
        { "@web/8/n1\n", "!\"@web/8/n1\" is a group" },
        { "n1\n@netgroup\n", "!:2: \"@netgroup\" is a group" },
        { "compute: n[1-4]\n", "!\"compute:\" names a group" },
        /* Ansible */
        { "n1\n[web]\nn2\n", "!:2: \"[web]\" begins a section" },
        { "[db:children]\n", "!begins a section" },
        { "all:\n  hosts:\n", "!\"all:\" names a group" },
        { "n1 ansible_port=2222\n", "!\"ansible_port=2222\" is not known" },
        { "www[01:50]\n", "!is not a host name" },
        /* genders, /etc/hosts, Torque's nodes and ssh's configuration */
        { "n[1-4] compute,gpu\n", "!\"compute,gpu\" cannot follow a host" },
        { "127.0.0.1 localhost\n", "!\"localhost\" cannot follow a host" },
        { "n1 np=4\n", "!\"np=4\" is not known" },
        { "host n1\n  port 2222\n", "!:2: \"port\" is not known in a Charm++ node list" },
        /* Charm++ */
        { "group main ++shell ssh -p 2222\nhost a\n", "!:1: \"-p\" is not known" },
        { "host a ++cpus\n", "!\"cpus\" lacks a value" },
        { "group lab\nhost a\n", "!no host in Charm++'s group main" },
        { "cpus 4\nhost a\n", "!:2: \"a\" cannot follow a host" },
    };

    check(read_file, rows, HP_COUNT(rows));
}

TEST(the_affinity_file_that_lsf_names_has_a_rank_on_each_line)
{
    static const char text[] = "n1 16\nn2 0\n";
    const char *path = file_with(text, strlen(text));

    setenv("LSB_AFFINITY_HOSTFILE", path, 1);
    check(hp_hosts_read_file, &(struct row){ path, "n1 n2" }, 1);
    clearenv();
}

TEST(a_bad_line_is_an_error_with_its_number_and_word)
{
    static const struct row rows[] = {
        { "a\r\n\r\n10.0.0.5 worker1", "!:3: \"worker1\" cannot follow a host" },
        { "a slots=2 foo=1\n", "!:1: \"foo=1\" is not known" },
        { "a\nb:many\n", "!:2: \"many\" is not a number of slots" },
        { "a slots=-1\n", "!:1: \"-1\" is not a number of slots" },
        { "a slots=\n", "!:1: \"\" is not a number of slots" },
        { "a:99999999999999999999\n", "!is not a number of slots" },
        { "a 4 b 2\n", "!:1: \"b\" cannot follow a host" },
        { "a,4\n", "!:1: \"4\" is a number" },
        { "a:2 slots=3\n", "!slots a second time" },
        { "a slots=2 cpu=3\n", "!\"cpu=3\" gives the slots a second time" },
        { "bob@a user=eve\n", "!user a second time" },
        { "a user=bob user=eve\n", "!\"user=eve\" gives the user a second time" },
        { "a port=22 port=23\n", "!\"port=23\" gives the port a second time" },
        { "a user=-oX\n", "!is not a host name" },
        { "a slots=3 max_slots=2\n", "!more slots than its max_slots" },
        { "a port=65536\n", "!\"65536\" is not a port" },
        { "a\n/* b\nc\n", "!:2: \"/*\" is not closed" },
        { "a\n- b\n", "!:2: \"b\" cannot follow" },
        { "a\nn[2-1]\n", "!:2: \"2-1\" runs backwards" },
        { "a\nn[1-1000000]\n", "!:2: more than 1,000,000" },
        { "+n0\n", "!:1: this is not inside a job" },
        { "# nothing\n", "!names no host" },
    };

    check(read_file, rows, HP_COUNT(rows));
}

TEST(utf_16_is_named_and_not_cut_short)
{
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };
    int result = hp_hosts_read_file(&hosts, file_with("a\0\n\0b\0", 6), &error);

    expect(&(struct row){ "UTF-16", "!save it as UTF-8" }, result, &hosts, &error);
}

TEST(a_file_may_refer_to_the_jobs_hosts)
{
    static const struct row rows[] = {
        { "+n1\n+n0 slots=1\n", "b*2 a" },
        { "b\n+e\n", "b a*2 c*2" },
        { "+n0\n+e:1\n", "a*2 b*2" },
        { "rank 0=+n2 slot=0\n", "c" },
        { "+n3\n", "!more than the job's 3 hosts" },
        { "a\n+e:3\n", "!more than the job's 3 hosts" },
        { "+x\n", "!\"+x\" is not a host" },
    };

    setenv("LSB_MCPU_HOSTS", "a 2 b 2 c 2", 1);
    check(read_file, rows, HP_COUNT(rows));
    clearenv();
}

TEST(every_schedulers_allocation_is_read)
{
    static const struct row rows[] = {
        { "SLURM_JOB_NODELIST=n[08-10],gpu1|SLURM_TASKS_PER_NODE=2(x3),1", "n08*2 n09*2 n10*2 gpu1" },
        { "SLURM_NODELIST=a,b|SLURM_TASKS_PER_NODE=40,8|SLURM_JOB_CPUS_PER_NODE=64(x2)", "a*40 b*8" },
        { "SLURM_JOB_NODELIST=gpu-[08-09],big,r2n[1,3]|SLURM_TASKS_PER_NODE=4(x2),1,2(x2)",
          "gpu-08*4 gpu-09*4 big r2n1*2 r2n3*2" },
        { "SLURM_JOB_NODELIST=a,b|SLURM_TASKS_PER_NODE=2(x3),1", "a*2 b*2" },
        { "SLURM_JOB_NODELIST=a,b|SLURM_STEP_NODELIST=a|SLURM_TASKS_PER_NODE=1|SLURM_JOB_CPUS_PER_NODE=4(x2)",
          "a*4 b*4" },
        { "SLURM_JOB_NODELIST=a,b|SLURM_STEP_NODELIST=a|SLURM_STEP_ID=4294967290|SLURM_TASKS_PER_NODE=2(x2)|"
          "SLURM_JOB_CPUS_PER_NODE=64(x2)",
          "a*2 b*2" },
        { "SLURM_JOB_NODELIST=a,b|SLURM_STEP_NODELIST=a|SLURM_STEP_ID=-6|SLURM_TASKS_PER_NODE=2(x2)|"
          "SLURM_JOB_CPUS_PER_NODE=64(x2)",
          "a*2 b*2" },
        { "SLURM_JOB_NODELIST_HET_GROUP_0=a,b|SLURM_TASKS_PER_NODE_HET_GROUP_0=2(x2)", "a*2 b*2" },
        { "SLURM_JOB_NODELIST=b,a|SLURM_NODELIST=b|PBS_NODEFILE=<c", "b a" },
        { "SLURM_JOB_NODELIST=|PBS_NODEFILE=<a\na\nb\na\n", "a*3 b" },
        { "PE_HOSTFILE=<a 4 all.q@a UNDEFINED\nb 2 all.q@b <NULL>\na 1 long.q@a 0,0:0,1\n", "a*5 b*2" },
        { "LSB_HOSTS=a a b", "a*2 b" },
        { "LSB_MCPU_HOSTS=a 2 b 1 ", "a*2 b" },
        { "LSB_MCPU_HOSTS=a 1 b 40 |LSB_HOSTS=a", "a b*40" },
        { "LSB_DJOB_HOSTFILE=<a\nb\nb\n", "a b*2" },
        { "OAR_NODEFILE=<a\na\nb\nb\n", "a*2 b*2" },
        { "OAR_NODE_FILE=<a", "a" },
        { "OAR_FILE_NODES=<a", "a" },
        { "SSS_HOSTLIST=a,a b:c;d/e", "a*2 b c d e" },
    };

    check(read_job, rows, HP_COUNT(rows));
}

TEST(an_unreadable_allocation_is_an_error_and_nothing_stands_in)
{
    static const struct row rows[] = {
        { "", "!not inside a job" },
        { "SLURM_JOB_NODELIST=n[1-|LSB_HOSTS=a", "!SLURM_JOB_NODELIST: \"[1-\" is not closed" },
        { "SLURM_JOB_NODELIST=n[1-3]|SLURM_TASKS_PER_NODE=2(x2)", "!counts for 2 of the 3 hosts" },
        { "SLURM_JOB_NODELIST=a|SLURM_TASKS_PER_NODE=2(x", "!SLURM_TASKS_PER_NODE: \"2(x\"" },
        { "LSB_MCPU_HOSTS=a 2 b", "!LSB_MCPU_HOSTS: \"b\" has no number of slots" },
        { "LSB_MCPU_HOSTS=a b", "!\"b\" is not a number of slots" },
        { "LSB_HOSTS= ", "!LSB_HOSTS: it names no host" },
        { "PBS_NODEFILE=/no/such|LSB_HOSTS=a", "!PBS_NODEFILE: cannot read /no/such" },
        { "PBS_NODEFILE=<+n0", "!\"+n0\" is not a host" },
    };

    check(read_job, rows, HP_COUNT(rows));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_keeps_its_order_repeats_and_zeros),
        cmocka_unit_test(operators_apply_from_left_to_right),
        cmocka_unit_test(a_bad_list_is_an_error_that_names_the_word),
        cmocka_unit_test(a_long_list_expands_merges_and_folds_back),
        cmocka_unit_test(a_fold_is_short),
        cmocka_unit_test(fold_then_expand_gives_the_same_names),
        cmocka_unit_test(ranges_expand_as_nested_loops_do),
        cmocka_unit_test(any_text_gives_an_error_or_names_that_read_back),
        cmocka_unit_test(a_file_keeps_the_order_of_ranks),
        cmocka_unit_test(every_dialect_of_host_file_is_read),
        cmocka_unit_test(a_file_that_could_be_misread_is_refused_by_name),
        cmocka_unit_test(the_affinity_file_that_lsf_names_has_a_rank_on_each_line),
        cmocka_unit_test(a_bad_line_is_an_error_with_its_number_and_word),
        cmocka_unit_test(utf_16_is_named_and_not_cut_short),
        cmocka_unit_test(a_file_may_refer_to_the_jobs_hosts),
        cmocka_unit_test(every_schedulers_allocation_is_read),
        cmocka_unit_test(an_unreadable_allocation_is_an_error_and_nothing_stands_in),
    };

    clearenv(); /* The tests may themselves run inside a job. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
