/* An archive's way from hp_pack to hp_unpack, in a scratch directory. */
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "system/copy/archive.h"
#include "system/copy/identity.h"
#include "system/copy/pack.h"
#include "system/copy/unpack.h"
#include "system/os.h"
#include "tests/unit/remove_tree.h"
#include "tests/unit/unit.h"

/* While this is set, the next four functions, which take the place of the C library's, show the scratch
 * directory as an NFS client sees it: another type, other device numbers, no files without names, and no
 * way to find holes. */
static bool like_nfs;

int openat(int fd, const char *file, int oflag, ...)
{
    bool unnamed = (oflag & O_TMPFILE) == O_TMPFILE;
    va_list arguments;

    va_start(arguments, oflag);
    mode_t mode = unnamed || (oflag & O_CREAT) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    errno = EOPNOTSUPP;
    return unnamed && like_nfs ? -1 : (int)syscall(SYS_openat, fd, file, oflag, mode);
}

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
    int result = (int)syscall(SYS_statx, dirfd, path, flags, mask, buf);

    if (result == 0 && like_nfs)
        buf->stx_dev_major += 1000;
    return result;
}

int statfs(const char *file, struct statfs *buf)
{
    (void)file;
    *buf = (struct statfs){ .f_type = like_nfs ? NFS_SUPER_MAGIC : EXT4_SUPER_MAGIC };
    return 0;
}

off_t lseek(int fd, off_t offset, int whence)
{
    if (like_nfs && whence == SEEK_DATA)
        return offset;
    return like_nfs && whence == SEEK_HOLE ? syscall(SYS_lseek, fd, 0, SEEK_END)
                                           : syscall(SYS_lseek, fd, offset, whence);
}

/* What a shell command prints. It must succeed. The caller frees. */
static char *output_of(const char *command)
{
    struct hp_buffer output = { 0 };
    FILE *pipe = popen(command, "re");

    assert_non_null(pipe);
    hp_read_all(fileno(pipe), &output);
    if (pclose(pipe) != 0)
        fail_msg("failed: %s", command);
    return hp_buffer_text(&output);
}

static void run(const char *command)
{
    free(output_of(command));
}

static char *snapshot_of(const char *directory)
{
    char *command = hp_format("find %s -printf '%%p %%y %%m %%i %%s %%C@ %%l\\n' | sort", directory);
    char *snapshot = output_of(command);

    free(command);
    return snapshot;
}

/* Frees `before`. */
static void expect_unchanged(const char *directory, char *before, const char *what)
{
    char *after = snapshot_of(directory);

    if (strcmp(before, after) != 0)
        fail_msg("%s: %s was\n%sand is\n%s", what, directory, before, after);
    free(before);
    free(after);
}

static struct hp_pack *pack_of(const char *source)
{
    struct hp_error error = { 0 };
    struct hp_pack *pack = hp_pack_new((char *[]){ (char *)source }, 1, &error);

    if (!pack)
        fail_msg("%s", error.why);
    return pack;
}

static struct hp_buffer archive_of(const char *source)
{
    struct hp_pack *pack = pack_of(source);
    struct hp_buffer archive = { 0 };
    size_t size = hp_pack_size(pack);

    assert_int_equal(hp_pack_read(pack, 0, hp_buffer_reserve(&archive, size), size, &(struct hp_error){ 0 }),
                     0);
    archive.length = size;
    hp_pack_free(pack);
    return archive;
}

struct outcome {
    int result;
    struct hp_error error;
    Hp__Copy__Doubt doubt; /* Zeroed if there is none. */
};

/* Hands the bytes over in pieces of `step`. */
static struct outcome unpack(struct hp_unpack_options options, const uint8_t *bytes, size_t length,
                             size_t step)
{
    struct hp_unpacker *unpacker = hp_unpacker_new(&options);
    struct hp_buffer input = { 0 };
    struct outcome outcome = { 0 };

    for (size_t at = 0; at < length && outcome.result >= 0; at += step) {
        hp_buffer_add(&input, bytes + at, HP_MIN(step, length - at));
        outcome.result = hp_unpack(unpacker, &input, &outcome.error);
    }
    assert_true((outcome.result < 0) == (*outcome.error.why != '\0'));
    if (hp_unpacker_doubt(unpacker))
        outcome.doubt = *hp_unpacker_doubt(unpacker);
    hp_unpacker_free(unpacker);
    hp_buffer_free(&input);
    return outcome;
}

#define MAKE_TREE                                                                                           \
    "mkdir -p from/d/e; for i in 0 1 70 900; do seq $i >from/$i; seq $i >from/d/$i; done; ln -s 1 from/l; " \
    "truncate -s 20000 from/holes; echo data >>from/holes; truncate -s 50000 from/holes"

TEST(any_part_of_an_archive_can_be_read_again)
{
    uint8_t part[6000];

    run(MAKE_TREE);
    struct hp_pack *pack = pack_of("from");
    struct hp_buffer whole = { 0 };
    size_t size = hp_pack_size(pack);
    assert_int_equal(hp_pack_read(pack, 0, hp_buffer_reserve(&whole, size), size, &(struct hp_error){ 0 }),
                     0);
    for (unsigned seed = 1, round = 0; round < 2000; round++) {
        size_t offset = random_below(&seed, size),
               length = 1 + random_below(&seed, HP_MIN(sizeof part, size - offset));
        assert_int_equal(hp_pack_read(pack, offset, part, length, &(struct hp_error){ 0 }), 0);
        assert_memory_equal(part, whole.bytes + offset, length);
    }
    hp_buffer_free(&whole);
    hp_pack_free(pack);
}

TEST(an_archive_that_is_cut_anywhere_leaves_only_whole_files)
{
    struct hp_unpack_options options = { .directory = "to" };

    run(MAKE_TREE "; echo old >old");
    struct hp_buffer archive = archive_of("from/.");
    for (unsigned seed = 2, round = 0; round < 30; round++) {
        size_t step = 1 + random_below(&seed, 300);
        like_nfs = round % 2;
        run("rm -rf to; cp -r from to; find to -type f -exec cp old {} ';'");
        assert_int_equal(unpack(options, archive.bytes, random_below(&seed, archive.length), step).result, 0);
        run("cd to; for f in $(find . -type f); do cmp -s $f ../old || cmp $f ../from/$f || exit; done");
        assert_int_equal(unpack(options, archive.bytes, archive.length, step).result, 1);
        run("diff -r --no-dereference from to");
    }
    hp_buffer_free(&archive);
}

/* The whole archive is on its way when the source changes, so the sender cannot notice. Each attempt after
 * the first has a new manifest, and the doubts from before. */
static void expect_source_kept(const char *source, const char *destination, const char *change, bool is_nfs)
{
    char *what = hp_format("%s to %s%s, after `%s`", source, destination, is_nfs ? " on NFS" : "", change);
    Hp__Copy__Doubt doubt, *doubts[] = { &doubt };
    struct hp_unpack_options options = { .directory = destination, .preserves = true, .doubts = doubts };

    like_nfs = false;
    run("rm -rf w; mkdir -p w/a/d/e w/other w/links; cd w; echo 1 >a/f; : >a/d/log; echo 2 >a/d/e/g; ln -s f "
        "a/l;"
        "ln -s a current; ln -s ../a/f links/f; ln -s ../a/d/e/g links/g; ln a/f other/f; echo 3 >g");
    struct hp_buffer archive = archive_of(source);
    run(change);
    char *before = snapshot_of("w");
    like_nfs = is_nfs;
    doubt = unpack(options, archive.bytes, archive.length, archive.length).doubt;
    like_nfs = false;
    if (doubt.inode != 0 && access(source, F_OK) == 0) {
        hp_buffer_free(&archive);
        archive = archive_of(source);
        options.doubt_count = 1;
        like_nfs = is_nfs;
        unpack(options, archive.bytes, archive.length, archive.length);
    }
    expect_unchanged("w", before, what);
    hp_buffer_free(&archive);
    free(what);
}

TEST(a_source_is_never_written_to)
{
    static const struct {
        const char *source, *destination, *change;
    } rows[] = {
        { "w/a/f", "w/a", ":" },
        { "w/a/f", "w/a", "echo saved in place >w/a/f" },
        { "w/a/f", "w/a", "echo saved by rename >w/new; mv w/new w/a/f" },
        { "w/a/f", "w/a", ": >w/a/f" },
        { "w/a/f", "w/a", "rm w/a/f" },
        { "w/a/f", "w/a", "mv w/a w/old; mkdir w/a; echo new >w/a/f" },
        { "w/a/f", "w/b", "mv w/a w/b; echo more >>w/b/f" },
        { "w/a/f", "w/current", "echo more >>w/a/f" },
        { "w/a/f", "w/links", "echo new >w/new; mv w/new w/a/f" },
        { "w/a/f", "w/other", "echo more >>w/a/f" },
        { "w/a/l", "w/a", "echo more >>w/a/f" },
        { "w/a/l", "w/a", "ln -sf ../g w/a/l" },
        { "w/current/f", "w/a", "echo new >w/new; mv w/new w/a/f" },
        { "w/current/f", "w/current", "mkdir w/b; echo new >w/b/f; ln -sfn b w/current" },
        { "w/a/d", "w/a", ":" },
        { "w/a/d", "w/a", "echo line >>w/a/d/log" },
        { "w/a/d", "w/a", "chmod 700 w/a/d w/a/d/e" },
        { "w/a/d", "w/a", "mv w/a/d/e w/a/d/moved" },
        { "w/a/d", "w/a", "mv w/a/d w/a/old" },
        { "w/a/d", "w/a", "mv w/a/d w/a/old; cp -r w/a/old w/a/d; echo line >w/a/d/log" },
        { "w/a/d", "w/a", "mv w/a w/old; cp -r w/old w/a; echo line >w/a/d/log" },
        { "w/a/d", "w/other", "mv w/a/d w/other; echo line >w/other/d/log" },
        { "w/a/d", "w/a/d", ":" },
        { "w/a/d", "w/a/d/e", "touch w/a/d/new" },
        { "w/a/d/.", "w/a/d", "echo line >>w/a/d/log" },
        { "w/a/d/.", "w/a/d/e", ":" },
        { "w/a/d/e/.", "w/links", "echo more >>w/a/d/e/g" },
    };

    for (size_t i = 0; i < 2 * HP_COUNT(rows); i++)
        expect_source_kept(rows[i / 2].source, rows[i / 2].destination, rows[i / 2].change, i % 2);
}

TEST(a_copy_beside_its_source_is_not_refused_on_nfs)
{
    run(MAKE_TREE "; mkdir to");
    struct hp_buffer archive = archive_of("from");
    like_nfs = true;
    for (int round = 0; round < 2; round++)
        assert_int_equal(
            unpack((struct hp_unpack_options){ .directory = "to" }, archive.bytes, archive.length, 100)
                .result,
            1);
    run("diff -r --no-dereference from to/from");
    hp_buffer_free(&archive);
}

TEST(holes_stay_holes_where_the_sender_cannot_see_them)
{
    run("mkdir to; for i in 1 2 3; do truncate -s +1000000 sparse; seq 2000 >>sparse; done; truncate -s "
        "+99999 sparse");
    like_nfs = true;
    struct hp_buffer archive = archive_of("sparse");
    assert_true(archive.length > 3000000);
    assert_int_equal(
        unpack((struct hp_unpack_options){ .directory = "to" }, archive.bytes, archive.length, 10007).result,
        1);
    run("cmp sparse to/sparse && test $(du -k to/sparse | cut -f 1) -lt 200");
    hp_buffer_free(&archive);
}

/* Writes an archive from words: f:NAME:SIZE:LENGTH, h::SIZE:LENGTH, l:NAME, d:NAME, e, and any other letter
 * for an unknown kind. Each link leads to `target`. */
static struct hp_buffer forge(const char *script, const char *target)
{
    static const char letters[] = "fhlde"; /* In the order of the kinds. */
    struct hp_buffer archive = { 0 };
    struct hp_strings words = { 0 };

    hp_archive_add(&archive, &(Hp__Copy__Manifest)HP__COPY__MANIFEST__INIT);
    hp_strings_split(&words, script, " ");
    for (size_t i = 0; i < words.count; i++) {
        Hp__Copy__Item item = HP__COPY__ITEM__INIT;
        char *rest = words.at[i];
        item.kind = (Hp__Copy__Item__Kind)strcspn(letters, strsep(&rest, ":"));
        item.name = rest ? strsep(&rest, ":") : "";
        item.size = rest ? strtoull(strsep(&rest, ":"), NULL, 0) : 0;
        item.length = rest ? strtoull(rest, NULL, 0) : 0;
        item.mode = ALLPERMS;
        item.target = (char *)target;
        hp_archive_add(&archive, &item);
        hp_buffer_add(&archive, "content", HP_MIN(item.length, strlen("content")));
    }
    hp_strings_free(&words);
    return archive;
}

static const struct hp_unpack_options confined = { .directory = "jail/host",
                                                   .preserves = true,
                                                   .is_confined = true };

static void make_jail(void)
{
    run("mkdir -p jail/host outside; echo precious >outside/file");
}

/* Frees the archive. */
static struct outcome unpack_confined(struct hp_buffer archive)
{
    struct outcome outcome = unpack(confined, archive.bytes, archive.length, archive.length);

    hp_buffer_free(&archive);
    return outcome;
}

TEST(a_bad_archive_is_refused)
{
    static const char bad[] = "not hproxy's archive", in_the_way[] = "in the way";
    static const struct {
        const char *script, *why;
    } rows[] = {
        { "f:..", bad },
        { "d:..", bad },
        { "f:../../outside/file", bad },
        { "f:/outside", bad },
        { "f:", bad },
        { "f:.", in_the_way },
        { "l:.", in_the_way },
        { "l:a d:a f:file", in_the_way },
        { "d:b e l:b", in_the_way },
        { "x:c", bad },
        { "h::1", bad },
        { "f:c:1:2", bad },
        { "l:c:1:1", bad },
        { "f:c:2:1 e", bad },
        { "f:c:2:1 h::2", bad },
        { "f:c:2:1 h::1:1", bad },
        { "f:c:2:1 h::0xffffffffffffffff:2", bad },
        { "f:c:0x8000000000000000", bad },
        { "e f:c", bad },
    };

    make_jail();
    char *before = snapshot_of("outside");
    for (size_t i = 0; i < HP_COUNT(rows); i++) {
        struct outcome outcome = unpack_confined(forge(rows[i].script, "../../outside"));
        if (outcome.result != -1 || !strstr(outcome.error.why, rows[i].why))
            fail_msg("%s: got %d, \"%s\"", rows[i].script, outcome.result, outcome.error.why);
    }
    assert_int_equal(unpack(confined, (uint8_t *)"Welcome to n1\n", 14, 14).result, -1);
    expect_unchanged("outside", before, "bad archives");
    run("test ! -e jail/host/c");
}

TEST(a_confined_file_replaces_a_link_and_has_no_set_id_bits)
{
    make_jail();
    assert_int_equal(unpack_confined(forge("l:a f:a:7:7 e", "../../outside/file")).result, 1);
    run("test \"$(cat outside/file jail/host/a) $(stat -c %A jail/host/a)\" = 'precious\ncontent "
        "-rwxrwxrwx'");
}

TEST(an_archive_cannot_be_deeper_than_a_source)
{
    struct hp_buffer script = { 0 };

    for (size_t i = 0; i < 3000; i++)
        hp_buffer_add_text(&script, "d:. ");
    assert_non_null(
        strstr(unpack_confined(forge(hp_buffer_text(&script), "")).error.why, "not hproxy's archive"));
    hp_buffer_free(&script);
}

static size_t count_descriptors(void)
{
    size_t count = 0;

    for (int fd = 0; fd < 100; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

TEST(no_archive_writes_outside_its_directory)
{
    static const char *const words[] = { "d:a",        "d:b",     "d:.",    "d:..",   "e",
                                         "e",          "l:a",     "l:b",    "l:file", "f:a:3:3",
                                         "f:file:3:3", "f:b:9:1", "h::5:3", "d:a/b" };
    static const char *const targets[] = { "..", "../..", "../../outside", "../../outside/file",
                                           "../../outside/new" };
    size_t descriptors = count_descriptors();

    make_jail();
    char *before = snapshot_of("outside");
    for (unsigned seed = 3, round = 0; round < 5000; round++) {
        struct hp_buffer script = { 0 };
        for (size_t i = 0; i < 8; i++)
            hp_buffer_add_format(&script, "%s ", words[random_below(&seed, HP_COUNT(words))]);
        struct hp_buffer archive =
            forge(hp_buffer_text(&script), targets[random_below(&seed, HP_COUNT(targets))]);
        if (round % 3 == 0)
            archive.bytes[random_below(&seed, archive.length)] = (uint8_t)random_below(&seed, 128);
        like_nfs = round % 2;
        unpack_confined(archive);
        hp_buffer_free(&script);
        if (round % 100 == 99) /* What earlier archives left is in the way of more and more. */
            run("chmod -R u+rwx jail && rm -r jail/host && mkdir jail/host");
    }
    expect_unchanged("outside", before, "random archives");
    run("test \"$(echo * jail/*)\" = 'jail outside jail/host'");
    assert_int_equal(count_descriptors(), descriptors);
}

static int enter_scratch(void **state)
{
    *state = hp_strdup("/tmp/hproxy-test-XXXXXX");
    like_nfs = false;
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_scratch(void **state)
{
    int result = remove_tree(*state);

    free(*state);
    return result;
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, remove_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(any_part_of_an_archive_can_be_read_again),
        IN_SCRATCH(an_archive_that_is_cut_anywhere_leaves_only_whole_files),
        IN_SCRATCH(a_source_is_never_written_to),
        IN_SCRATCH(a_copy_beside_its_source_is_not_refused_on_nfs),
        IN_SCRATCH(holes_stay_holes_where_the_sender_cannot_see_them),
        IN_SCRATCH(a_bad_archive_is_refused),
        IN_SCRATCH(a_confined_file_replaces_a_link_and_has_no_set_id_bits),
        IN_SCRATCH(an_archive_cannot_be_deeper_than_a_source),
        IN_SCRATCH(no_archive_writes_outside_its_directory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
