/* The ranks' stdout and stderr, sent on in whole lines, so that those of different ranks do not mix. */
#include <stdlib.h>
#include <string.h>

#include "agent/launch/private.h"
#include "protocol/stream.h"

#define PART_LINE_WAITS (250 * HP_MILLISECOND) /* It may be a prompt, or a progress bar. */
enum { FULL = 128 << 10, ALWAYS_WHOLE = 64 << 10, STDIO_BLOCK = 4096 };

struct tap {
    struct hp_channel pipe;
    struct hp_entry in_taps, in_paused;
    struct event *timer;
    uint32_t rank;
    enum hp_stream stream;
    size_t held; /* How much of the inbox has been seen, and has no newline. */
    bool in_line;
};

static struct hp_channel to_client;
static struct hp_list taps, paused;

static void pass_on(struct tap *tap, size_t length)
{
    struct hp_buffer *inbox = &tap->pipe.inbox;

    if (length > 0) {
        hp_wire_add_data(&to_client.outbox, tap->stream, tap->rank, inbox->bytes, length);
        tap->in_line = inbox->bytes[length - 1] != '\n';
        hp_buffer_drop(inbox, length);
        hp_event_free(&tap->timer);
    }
    tap->held = inbox->length;
}

static void tap_free(struct tap *tap)
{
    hp_list_remove(&tap->in_taps);
    hp_list_remove(&tap->in_paused);
    hp_event_free(&tap->timer);
    hp_channel_close(&tap->pipe);
    free(tap);
}

static void on_waited(int fd, short what, void *item)
{
    struct tap *tap = item;

    (void)fd;
    (void)what;
    if (tap->in_paused.list) /* The rest of the line may be in the pipe. */
        hp_event_after(tap->timer, PART_LINE_WAITS);
    else
        pass_on(tap, tap->held);
}

static void pass_on_lines(struct tap *tap)
{
    const struct hp_buffer *inbox = &tap->pipe.inbox;
    size_t fresh = inbox->length - tap->held;
    const uint8_t *newline = fresh > 0 ? memrchr(inbox->bytes + tap->held, '\n', fresh) : NULL;

    pass_on(tap, newline ? (size_t)(newline + 1 - inbox->bytes) : 0);
    /* Where stdio has cut a line at the end of its buffer, nobody is waiting to see the first part. */
    if (tap->held > 0 && !tap->timer && fresh % STDIO_BLOCK != 0) {
        tap->timer = hp_event_new(-1, 0, on_waited, tap);
        hp_event_after(tap->timer, PART_LINE_WAITS);
    }
}

/* The client may hold a part of one from every host at once. */
static size_t longest_whole_line(void)
{
    return HP_MAX(hp_output_window(hp_crew.plan->host_count), ALWAYS_WHOLE);
}

static void on_output(void *item)
{
    struct tap *tap = item;

    if (hp_crew.plan->n_rank_hosts > 1 && !tap->pipe.ended)
        pass_on_lines(tap);
    if (hp_crew.plan->n_rank_hosts == 1 || tap->pipe.ended || tap->held > longest_whole_line())
        pass_on(tap, tap->pipe.inbox.length);
    if (tap->pipe.ended) {
        if (tap->in_line)
            hp_wire_add_mark(&to_client.outbox, HP_FRAME_END, tap->stream, tap->rank, 0);
        tap_free(tap);
    } else if (to_client.outbox.length >= FULL) {
        event_del(tap->pipe.reader);
        hp_list_append(&paused, &tap->in_paused, tap);
    }
}

void hp_output_open(int fd)
{
    hp_channel_open(&to_client, -1, fd, NULL, NULL);
}

void hp_output_tap(uint32_t rank, enum hp_stream stream, int fd)
{
    struct tap *tap = hp_alloc(sizeof *tap);

    tap->rank = rank;
    tap->stream = stream;
    hp_list_append(&taps, &tap->in_taps, tap);
    hp_channel_open(&tap->pipe, fd, -1, on_output, tap);
}

void hp_output_refuse(enum hp_stream stream)
{
    HP_EACH (struct tap, tap, &taps, in_taps)
        if (tap->stream == stream)
            tap_free(tap);
}

void hp_output_say_done(void)
{
    hp_wire_add_message(&to_client.outbox, HP_BARE(DONE, done));
    hp_channel_flush(&to_client);
}

bool hp_output_tend(void)
{
    hp_channel_flush(&to_client);
    for (struct tap *tap; to_client.outbox.length < FULL && (tap = HP_FIRST(&paused));) {
        hp_list_remove(&tap->in_paused);
        event_add(tap->pipe.reader, NULL);
    }
    return taps.count == 0 && to_client.outbox.length == 0;
}
