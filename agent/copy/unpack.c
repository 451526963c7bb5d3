#include "agent/copy/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/copy/destination.h"
#include "agent/copy/folder.h"
#include "protocol/base/text.h"
#include "protocol/frame.h"
#include "system/archive.h"
#include "system/os.h"

struct unpacking {
    struct hp_intake *intake;
    struct hp_buffer path; /* Of what is being written, for messages. */
    struct hp_error *error;
};

static int cannot_write(struct unpacking *unpacking, const char *why)
{
    return hp_fail(unpacking->error, HP__CODE__STOPPED, "cannot write %.300s: %s",
                   hp_buffer_text(&unpacking->path), why);
}

static int put_file(struct unpacking *unpacking, struct hp_folder *folder, const char *name,
                    const Hp__Item *item)
{
    struct hp_draft draft;

    /* The copy may have another owner, whose rights set-id bits would lend out. */
    bool done = hp_draft_open(&draft, folder, item->mode & ACCESSPERMS) == 0 &&
                hp_intake_content(unpacking->intake, item->size, draft.fd, unpacking->error) == 0 &&
                hp_draft_publish(&draft, name) == 0;
    hp_draft_close(&draft);
    return done ? 0 : cannot_write(unpacking, strerror(errno));
}

static int put_leaf(struct unpacking *unpacking, struct hp_folder *folder, const char *name,
                    const Hp__Item *item)
{
    struct stat old;

    if (fstatat(folder->fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0) {
        if (hp_file_identity(&old) == item->identity) /* It is the source itself. */
            return hp_intake_content(unpacking->intake, item->size, -1, unpacking->error);
        if (S_ISREG(old.st_mode) && hp_file_identity(&old) == item->target_identity)
            return cannot_write(unpacking, "the source is a link to this very file, which would be lost");
        if (!S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode))
            return cannot_write(unpacking, S_ISDIR(old.st_mode) ? "a folder is in the way"
                                                                : "a special file is in the way");
    }
    if (item->kind == HP__ITEM__KIND__FILE)
        return put_file(unpacking, folder, name, item);
    return hp_folder_put_link(folder, name, item->target) < 0 ? cannot_write(unpacking, strerror(errno)) : 0;
}

static int put_rest(struct unpacking *unpacking, struct hp_folder *folder);

static int put_folder(struct unpacking *unpacking, struct hp_folder *parent, const char *name,
                      const Hp__Item *item)
{
    struct hp_folder folder;

    if (hp_folder_open(&folder, parent, name, item->mode & ALLPERMS) < 0)
        return cannot_write(unpacking, strerror(errno));
    int result = put_rest(unpacking, &folder);
    return hp_folder_close(&folder) < 0 ? cannot_write(unpacking, strerror(errno)) : result;
}

static int put(struct unpacking *unpacking, struct hp_folder *folder, const char *name, const Hp__Item *item)
{
    size_t outer_length = unpacking->path.length;
    int result;

    if (outer_length > 0 && unpacking->path.bytes[outer_length - 1] != '/')
        hp_buffer_add_text(&unpacking->path, "/");
    hp_buffer_add_text(&unpacking->path, name);
    if (item->kind == HP__ITEM__KIND__FOLDER)
        result = put_folder(unpacking, folder, name, item);
    else if (item->kind == HP__ITEM__KIND__FILE || item->kind == HP__ITEM__KIND__LINK)
        result = put_leaf(unpacking, folder, name, item);
    else
        result = cannot_write(unpacking, "it is of an unknown kind");
    unpacking->path.length = outer_length;
    return result;
}

/* Puts items into the folder, up to its end. */
static int put_rest(struct unpacking *unpacking, struct hp_folder *folder)
{
    for (Hp__Item *item; (item = hp_intake_item(unpacking->intake, unpacking->error));) {
        bool ended = item->kind == HP__ITEM__KIND__END;
        int result = ended ? 0 : put(unpacking, folder, item->name, item);
        hp_message_free(item);
        if (ended || result < 0)
            return result;
    }
    return -1;
}

static int put_sources(struct unpacking *unpacking, const struct hp_destination *destination,
                       const Hp__Item *first)
{
    struct hp_folder folder = { .mode = S_IRWXU };

    hp_buffer_add_text(&unpacking->path, destination->folder);
    folder.fd = open(destination->folder, O_PATH | O_DIRECTORY);
    if (folder.fd < 0)
        return cannot_write(unpacking, strerror(errno));
    int result = put(unpacking, &folder, destination->name ? destination->name : first->name, first);
    if (result == 0)
        result = put_rest(unpacking, &folder);
    hp_folder_close(&folder);
    return result;
}

int hp_unpack(struct hp_intake *intake, struct hp_error *error)
{
    struct unpacking unpacking = { .intake = intake, .error = error };
    struct hp_destination destination = { 0 };
    Hp__Item *wanted = hp_intake_item(intake, error), *first = wanted ? hp_intake_item(intake, error) : NULL;
    int result = first ? hp_destination_find(&destination, wanted, first, error) : -1;

    if (result == 0)
        result = put_sources(&unpacking, &destination, first);
    free(destination.folder);
    free(destination.name);
    hp_message_free(first);
    hp_message_free(wanted);
    hp_buffer_free(&unpacking.path);
    return result;
}

int hp_unpack_main(char **argv)
{
    struct hp_intake intake = { .fd = STDIN_FILENO };
    struct hp_error error = { 0 };
    sigset_t all, ending;

    (void)argv;
    umask(0);

    /* A signal takes effect only after the cleaning up. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigemptyset(&ending);
    for (uint8_t number = 1; number < SIGSYS; number++)
        if (hp_control_ends_command(number))
            sigaddset(&ending, number);
    intake.stop_fd = signalfd(-1, &ending, 0);
    if (hp_unpack(&intake, &error) == 0)
        return 0;
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    dprintf(STDERR_FILENO, "hproxy: %s\n", hp_make_printable(error.why));
    return 1;
}
