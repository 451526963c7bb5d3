#include "agent/copy/tasks.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/copy/destination.h"
#include "protocol/frame.h"
#include "system/copy/archive.h"
#include "system/copy/pack.h"
#include "system/copy/unpack.h"
#include "system/os.h"

static int exit_status(struct hp_error *error)
{
    if (error->code == HP__CODE__NONE)
        return 0;
    dprintf(STDERR_FILENO, "hproxy: %s\n", hp_make_printable(error->why));
    return 1;
}

struct input {
    struct hp_buffer unread;
    int signals; /* Readable once a signal wants us to end. */
    bool is_cut_short;
};

static int read_more(struct input *input, struct hp_error *error)
{
    struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                            { .fd = input->signals, .events = POLLIN } };

    poll(fds, HP_COUNT(fds), -1);
    input->is_cut_short = fds[1].revents || hp_read_some(STDIN_FILENO, &input->unread, 2 * HP_CHUNK) <= 0;
    return input->is_cut_short ? hp_fail(error, HP__CODE__STOPPED, "the copy was cut short") : 0;
}

static void reply(bool leaves_marker, const Hp__Copy__Doubt *doubt)
{
    Hp__Copy__Reply message = HP__COPY__REPLY__INIT;

    message.leaves_marker = leaves_marker;
    message.doubt = (Hp__Copy__Doubt *)doubt;
    struct hp_frame packed = hp_message_pack(&message);
    hp_write_all(STDOUT_FILENO, packed.payload, packed.length);
}

static void unpack(struct input *input, const Hp__Copy__Order *order,
                   const struct hp_destination *destination, struct hp_error *error)
{
    struct hp_unpacker *unpacker = hp_unpacker_new(&(struct hp_unpack_options){
        .directory = destination->directory,
        .name = destination->name,
        .marker = destination->needs_marker ? order->marker : NULL,
        .preserves = order->preserves,
        .doubts = order->doubts,
        .doubt_count = order->n_doubts,
    });

    while (hp_unpack(unpacker, &input->unread, error) == 0 && read_more(input, error) == 0)
        continue;
    reply(destination->needs_marker, hp_unpacker_doubt(unpacker));
    hp_unpacker_free(unpacker);
    if (destination->needs_marker && input->is_cut_short) /* The caller may be gone. */
        hp_destination_unmark(order->destination, order->marker);
}

static void receive(struct input *input, struct hp_error *error)
{
    struct hp_destination destination = { 0 };
    Hp__Copy__Order *order = NULL;

    while (!order && error->code == HP__CODE__NONE && read_more(input, error) == 0)
        order = hp_archive_take(&input->unread, &hp__copy__order__descriptor, error);
    if (order && hp_destination_find(&destination, order, error) == 0)
        unpack(input, order, &destination, error);
    free(destination.directory);
    free(destination.name);
    hp_message_free(order);
}

int hp_copy_main(char **argv)
{
    struct input input = { 0 };
    struct hp_error error = { 0 };
    sigset_t all, ending;

    (void)argv;

    /* A signal takes effect only after the cleaning up. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigemptyset(&ending);
    for (uint8_t number = 1; number < SIGSYS; number++)
        if (hp_control_ends_command(number))
            sigaddset(&ending, number);
    input.signals = signalfd(-1, &ending, 0);
    receive(&input, &error);
    hp_buffer_free(&input.unread);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    return exit_status(&error);
}

int hp_unmark_main(char **argv)
{
    return !argv[1] || !argv[2] || hp_destination_unmark(argv[1], argv[2]) < 0;
}

/* As in scp, a source may be a pattern. A file that has that very name comes first. */
static void add_matches(struct hp_strings *sources, char *word)
{
    glob_t matches;

    if (lstat(word, &(struct stat){ 0 }) == 0 || glob(word, 0, NULL, &matches) != 0) {
        hp_strings_add(sources, word);
        return;
    }
    hp_strings_add_all(sources, matches.gl_pathv, matches.gl_pathc);
    globfree(&matches);
}

static void write_archive(struct hp_pack *pack, struct hp_error *error)
{
    static uint8_t bytes[HP_CHUNK];

    for (uint64_t offset = 0; offset < hp_pack_size(pack); offset += sizeof bytes) {
        size_t length = HP_MIN(sizeof bytes, hp_pack_size(pack) - offset);
        if (hp_pack_read(pack, offset, bytes, length, error) < 0)
            return;
        if (hp_write_all(STDOUT_FILENO, bytes, length) < 0) {
            hp_fail(error, HP__CODE__STOPPED, "cannot send the archive: %s", strerror(errno));
            return;
        }
    }
}

int hp_gather_main(char **argv)
{
    struct hp_strings sources = { 0 };
    struct hp_error error = { 0 };

    while (*++argv)
        add_matches(&sources, *argv);
    struct hp_pack *pack = hp_pack_new(sources.at, sources.count, &error);
    if (pack)
        write_archive(pack, &error);
    hp_pack_free(pack);
    hp_strings_free(&sources);
    return exit_status(&error);
}
