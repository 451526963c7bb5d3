/* An archive's way from hp_pack to hp_unpack, in a scratch folder. */
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/copy/unpack.h"
#include "proxy/copy/pack.h"
#include "system/archive.h"
#include "system/os.h"
#include "tests/unit/remove_tree.h"
#include "tests/unit/unit.h"

enum { FILES = 12, LARGEST = 3000 };

static bool like_nfs;

/* Takes the place of the C library's, to stand for a file system whose files must have names. */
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

static size_t size_of(size_t file)
{
    return file * file * 997 % LARGEST;
}

static void write_files(const char *folder, bool old)
{
    uint8_t bytes[LARGEST];

    mkdir(folder, S_IRWXU);
    for (size_t file = 0; file < FILES; file++) {
        char *path = hp_format("%s/%zu", folder, file);
        int fd = creat(path, S_IRWXU);
        for (size_t i = 0; i < size_of(file); i++)
            bytes[i] = byte_at(file + i);
        assert_int_equal(hp_write_all(fd, old ? (uint8_t *)"old" : bytes, old ? 3 : size_of(file)), 0);
        close(fd);
        free(path);
    }
}

/* Fails unless the folder holds only those files, each old or new, and whole. Returns how many are new. */
static size_t count_new_files(const char *folder)
{
    size_t count = 0, entries = 0;

    for (size_t file = 0; file < FILES; file++) {
        struct hp_buffer content = { 0 };
        assert_int_equal(hp_read_file(&content, "%s/%zu", folder, file), 0);
        if (strcmp(hp_buffer_text(&content), "old") != 0) {
            assert_int_equal(content.length, size_of(file));
            for (size_t i = 0; i < content.length; i++)
                assert_int_equal(content.bytes[i], byte_at(file + i));
            count++;
        }
        hp_buffer_free(&content);
    }
    DIR *listing = opendir(folder);
    assert(listing);
    while (readdir(listing))
        entries++;
    closedir(listing);
    assert_int_equal(entries, FILES + 2);
    return count;
}

static struct hp_pack *pack_for(const char *destination)
{
    struct hp_pack *pack = hp_pack_new((char *[]){ "from/." }, 1, destination, &(struct hp_error){ 0 });

    assert_non_null(pack);
    return pack;
}

static void read_archive(struct hp_pack *pack, struct hp_buffer *archive)
{
    size_t size = hp_pack_size(pack);

    assert_int_equal(hp_pack_read(pack, 0, hp_buffer_reserve(archive, size), size, &(struct hp_error){ 0 }),
                     0);
    archive->length = size;
}

static int unpack(const uint8_t *bytes, size_t length)
{
    struct hp_intake intake = { .fd = memfd_create("archive", 0), .stop_fd = -1 };
    struct hp_error error = { 0 };

    assert_int_equal(pwrite(intake.fd, bytes, length, 0), length);
    int result = hp_unpack(&intake, &error);
    assert_true((result < 0) == (*error.why != '\0'));
    close(intake.fd);
    hp_buffer_free(&intake.unread);
    return result;
}

TEST(any_part_of_an_archive_can_be_read_again)
{
    struct hp_pack *pack = pack_for("to");
    struct hp_buffer whole = { 0 };
    uint8_t part[2 * LARGEST];

    read_archive(pack, &whole);
    for (unsigned seed = 1, round = 0; round < 2000; round++) {
        size_t offset = random_below(&seed, whole.length), most = HP_MIN(sizeof part, whole.length - offset);
        size_t length = 1 + random_below(&seed, most);
        assert_int_equal(hp_pack_read(pack, offset, part, length, &(struct hp_error){ 0 }), 0);
        assert_memory_equal(part, whole.bytes + offset, length);
    }
    hp_buffer_free(&whole);
    hp_pack_free(pack);
}

TEST(an_archive_that_is_cut_anywhere_leaves_only_whole_files)
{
    struct hp_pack *pack = pack_for("to");
    struct hp_buffer archive = { 0 };

    read_archive(pack, &archive);
    for (unsigned seed = 2, round = 0; round < 60; round++) {
        like_nfs = round % 2;
        write_files("to", true);
        assert_int_equal(unpack(archive.bytes, random_below(&seed, archive.length)), -1);
        count_new_files("to");
        assert_int_equal(unpack(archive.bytes, archive.length), 0);
        assert_int_equal(count_new_files("to"), FILES);
    }
    hp_buffer_free(&archive);
    hp_pack_free(pack);
}

static void add_item(struct hp_buffer *archive, Hp__Item__Kind kind, const char *name)
{
    Hp__Item item = HP__ITEM__INIT;

    item.kind = kind;
    item.name = (char *)name;
    item.mode = S_IRWXU;
    item.target = "..";
    hp_item_write(archive, &item);
}

TEST(no_sequence_of_items_writes_outside_the_destination)
{
    static const char *const names[] = { "a", "a", "b", "a/b", "..", "../b", ".", "" };

    assert_int_equal(mkdir("outer", S_IRWXU) | mkdir("outer/inner", S_IRWXU), 0);
    for (unsigned seed = 3, round = 0; round < 1000; round++) {
        struct hp_buffer archive = { 0 };
        add_item(&archive, HP__ITEM__KIND__DESTINATION, "outer/inner");
        for (size_t i = 0; i < 6; i++) {
            Hp__Item__Kind kind = (Hp__Item__Kind)random_below(&seed, HP__ITEM__KIND__DESTINATION + 2);
            add_item(&archive, kind, names[random_below(&seed, HP_COUNT(names))]);
        }
        unpack(archive.bytes, archive.length);
        assert_true(access("outer/a", F_OK) < 0 && access("outer/b", F_OK) < 0);
        remove("outer/inner/a");
        hp_buffer_free(&archive);
    }
}

static char scratch[] = "/tmp/hproxy-test-XXXXXX";

static int enter_scratch(void **state)
{
    (void)state;
    if (!mkdtemp(scratch) || chdir(scratch) < 0)
        return -1;
    write_files("from", false);
    return 0;
}

static int remove_scratch(void **state)
{
    (void)state;
    return remove_tree(scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_part_of_an_archive_can_be_read_again),
        cmocka_unit_test(an_archive_that_is_cut_anywhere_leaves_only_whole_files),
        cmocka_unit_test(no_sequence_of_items_writes_outside_the_destination),
    };

    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
