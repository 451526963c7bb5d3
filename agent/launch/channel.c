#include "agent/launch/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "system/os.h"

bool hp_channel_read(struct hp_channel *channel)
{
    static uint8_t bytes[64 << 10]; /* Shared, as there can be a thousand channels. */

    if (!channel->reader || channel->ended)
        return false;
    ssize_t got = read(event_get_fd(channel->reader), bytes, sizeof bytes);
    if (got > 0)
        hp_buffer_add(&channel->inbox, bytes, (size_t)got);
    channel->ended = got == 0 || (got < 0 && errno != EAGAIN);
    if (channel->ended)
        event_del(channel->reader);
    return got > 0;
}

void hp_channel_flush(struct hp_channel *channel)
{
    struct hp_buffer *outbox = &channel->outbox;

    if (channel->writer && outbox->length > 0 && !channel->broken) {
        ssize_t written = write(event_get_fd(channel->writer), outbox->bytes, outbox->length);
        channel->broken = written < 0 && errno != EAGAIN;
        hp_buffer_drop(outbox, (size_t)HP_MAX(written, 0));
    }
    if (channel->broken || !channel->writer)
        hp_buffer_free(outbox);
    hp_event_want(channel->writer, outbox->length > 0);
}

static void on_ready(int fd, short what, void *item)
{
    struct hp_channel *channel = item;

    (void)fd;
    if (what & EV_READ)
        hp_channel_read(channel);
    else
        hp_channel_flush(channel);
    if (channel->changed)
        channel->changed(channel->item);
}

static struct event *watch(struct hp_channel *channel, int fd, short what)
{
    if (fd < 0)
        return NULL;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return hp_event_new(fd, what, on_ready, channel);
}

void hp_channel_open(struct hp_channel *channel, int read_fd, int write_fd, void (*changed)(void *item),
                     void *item)
{
    *channel = (struct hp_channel){ .changed = changed, .item = item };
    channel->reader = watch(channel, read_fd, EV_READ);
    channel->writer = watch(channel, write_fd, EV_WRITE);
    hp_event_want(channel->reader, true);
}

bool hp_channel_is_open(const struct hp_channel *channel)
{
    return channel->reader || channel->writer;
}

void hp_channel_close(struct hp_channel *channel)
{
    if (channel->reader && channel->writer && event_get_fd(channel->reader) == event_get_fd(channel->writer))
        hp_event_free(&channel->writer);
    hp_event_close(&channel->reader);
    hp_event_close(&channel->writer);
    hp_buffer_free(&channel->inbox);
    hp_buffer_free(&channel->outbox);
}
