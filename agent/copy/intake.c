#include "agent/copy/intake.h"

#include <poll.h>
#include <string.h>

#include "protocol/frame.h"
#include "system/archive.h"
#include "system/os.h"

static int await(struct hp_intake *intake, size_t length, struct hp_error *error)
{
    struct pollfd fds[] = { { .fd = intake->fd, .events = POLLIN },
                            { .fd = intake->stop_fd, .events = POLLIN } };

    while (intake->unread.length < length) {
        poll(fds, HP_COUNT(fds), -1);
        if (fds[1].revents || hp_read_some(intake->fd, &intake->unread, 2 * HP_CHUNK) <= 0)
            return hp_fail(error, HP__CODE__STOPPED, "the copy was cut short");
    }
    return 0;
}

static bool is_sound(const Hp__Item *item)
{
    if (item->kind == HP__ITEM__KIND__END)
        return true;
    if (item->kind == HP__ITEM__KIND__DESTINATION)
        return *item->name;
    return *item->name && !strchr(item->name, '/') && strcmp(item->name, "..") != 0;
}

Hp__Item *hp_intake_item(struct hp_intake *intake, struct hp_error *error)
{
    if (await(intake, HP_ITEM_PREFIX, error) < 0)
        return NULL;
    size_t length = hp_item_length(intake->unread.bytes);
    if (await(intake, HP_ITEM_PREFIX + length, error) < 0)
        return NULL;
    Hp__Item *item = hp__item__unpack(NULL, length, intake->unread.bytes + HP_ITEM_PREFIX);
    hp_buffer_drop(&intake->unread, HP_ITEM_PREFIX + length);
    if (item && is_sound(item))
        return item;
    hp_message_free(item);
    hp_fail(error, HP__CODE__LINK, "what arrived is not hproxy's archive");
    return NULL;
}

int hp_intake_content(struct hp_intake *intake, uint64_t size, int fd, struct hp_error *error)
{
    while (size > 0) {
        if (await(intake, 1, error) < 0)
            return -1;
        size_t length = HP_MIN(size, intake->unread.length);
        if (fd >= 0 && hp_write_all(fd, intake->unread.bytes, length) < 0)
            return -1;
        hp_buffer_drop(&intake->unread, length);
        size -= length;
    }
    return 0;
}
