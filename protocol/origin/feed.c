/* The stdin of a copy. It is an archive, of which the client can send any part again.
 *
 * A feed is a window on the archive. The runs that share one get equal frames, which merge, so each byte
 * crosses each link once. A run that keeps the others waiting is left behind; when it has room again, it gets
 * another feed from where it was. */
#include <stdlib.h>

#include "protocol/origin/private.h"

#define GATHER_FOR (500 * HP_MILLISECOND) /* After the latest run that has come to wait for a new feed. */
#define MOST_LAG HP_SECOND
enum { MOST_FEEDS = 8, HALF_WINDOW = HP_INPUT_WINDOW / 2 };

struct hp_feed {
    uint64_t id;
    struct hp_entry entry;
    struct hp_source window;
    uint64_t asked; /* Where the window ends once the client has answered. */
};

static uint64_t archive_size(const struct hp_call *call)
{
    return call->caller->request->archive_size;
}

bool hp_feed_next(struct hp_run *run, struct hp_frame *frame)
{
    if (!run->feed)
        hp_timer_soon(&run->call->timer);
    return run->feed && run->input_cursor.sent < hp_source_length(&run->feed->window) &&
           hp_source_next(&run->feed->window, &run->input_cursor, frame);
}

void hp_feeds_take(struct hp_call *call, const struct hp_frame *frame)
{
    HP_EACH (struct hp_feed, feed, &call->feeds.open, entry)
        if (feed->id == frame->id)
            hp_buffer_add(&feed->window.kept, frame->payload, frame->length);
    hp_timer_soon(&call->timer); /* Runs that have these bytes already send no further ACK to slide it. */
}

static void feed_free(struct hp_feed *feed)
{
    hp_list_remove(&feed->entry);
    hp_buffer_free(&feed->window.kept);
    free(feed);
}

void hp_feeds_free(struct hp_call *call)
{
    HP_EACH (struct hp_feed, feed, &call->feeds.open, entry)
        feed_free(feed);
}

static bool lacks_feed(const struct hp_run *run)
{
    return !run->feed && !run->input_closed && run->input_cursor.sent < archive_size(run->call);
}

static bool waits_for_feed(const struct hp_run *run)
{
    return lacks_feed(run) && hp_run_takes_input(run) &&
           run->input_cursor.sent - run->input_cursor.acked <= HALF_WINDOW;
}

static void take_on_runs(struct hp_call *call, struct hp_feed *feed)
{
    HP_EACH (struct hp_run, run, &call->runs, in_call) {
        uint64_t at = run->input_cursor.acked;
        if (waits_for_feed(run) && at >= feed->window.first && at - feed->window.first <= HALF_WINDOW) {
            run->feed = feed;
            hp_timer_soon(&run->timer);
        }
    }
}

/* Opens a feed for the runs that wait for one, once no more are likely to come. */
static void gather(struct hp_call *call)
{
    struct hp_feeds *feeds = &call->feeds;
    size_t lacking = 0, waiting = 0;
    uint64_t first = UINT64_MAX;

    HP_EACH (struct hp_run, run, &call->runs, in_call) {
        lacking += lacks_feed(run);
        if (waits_for_feed(run)) {
            waiting++;
            first = HP_MIN(first, run->input_cursor.acked);
        }
    }
    if (waiting > feeds->waiting) {
        feeds->gathered_at = hp_now(call->origin) + GATHER_FOR;
        hp_timer_soon(&call->timer); /* If all feeds are in use, slide() must look for laggards. */
    }
    feeds->waiting = waiting;
    if (waiting == 0 || feeds->open.count == MOST_FEEDS ||
        (waiting < lacking && !hp_timer_reached(&call->timer, feeds->gathered_at)))
        return;

    struct hp_feed *feed = hp_alloc(sizeof *feed);
    feed->id = ++call->origin->last_id;
    feed->window.first = feed->asked = first;
    hp_list_append(&feeds->open, &feed->entry, feed);
    take_on_runs(call, feed);
    hp_timer_soon(&call->timer);
}

static void fetch(struct hp_call *call, struct hp_feed *feed)
{
    Hp__Fetch fetch = HP__FETCH__INIT;

    fetch.from = feed->asked;
    fetch.to = feed->asked = HP_MIN(feed->window.first + HP_INPUT_WINDOW, archive_size(call));
    if (fetch.from == fetch.to)
        return;
    HP_EACH (struct hp_run, run, &call->runs, in_call)
        fetch.outstanding += archive_size(call) - run->input_cursor.acked;
    hp_link_send_message(call->client, feed->id, HP_MESSAGE(FETCH, fetch, &fetch));
}

/* Moves the window up to the slowest run, and notes who keeps others waiting. */
static void slide(struct hp_call *call, struct hp_feed *feed)
{
    uint64_t end = hp_source_length(&feed->window), slowest = UINT64_MAX, quickest = 0;

    HP_EACH (struct hp_run, run, &call->runs, in_call) {
        if (run->feed == feed && (run->input_closed || run->input_cursor.sent == archive_size(call)))
            run->feed = NULL;
        if (run->feed == feed) {
            slowest = HP_MIN(slowest, run->input_cursor.acked);
            quickest = HP_MAX(quickest, run->input_cursor.acked);
        }
    }
    if (slowest == UINT64_MAX) {
        feed_free(feed);
        return;
    }
    hp_source_trim(&feed->window, HP_MIN(slowest, end));
    fetch(call, feed);

    bool crowded = call->feeds.open.count == MOST_FEEDS && call->feeds.waiting > 0;
    bool wanted = crowded || (quickest + HP_INPUT_WINDOW / 4 > end && end < archive_size(call));
    HP_EACH (struct hp_run, run, &call->runs, in_call)
        if (run->feed == feed)
            run->lagging = wanted && run->input_cursor.acked + HALF_WINDOW < end;
}

/* Lag wears off as fast as it grows, so hosts that only take turns at being last stay together. */
static void leave_laggards_behind(struct hp_call *call)
{
    hp_time elapsed = hp_now(call->origin) - call->feeds.judged_at;
    bool overdue = false;

    call->feeds.judged_at += elapsed;
    HP_EACH (struct hp_run, run, &call->runs, in_call) {
        run->lagging &= run->feed != NULL;
        run->lag = run->lagging ? run->lag + elapsed : HP_MAX(run->lag - elapsed, 0);
        overdue |= run->lagging && run->lag >= MOST_LAG;
    }
    if (!overdue)
        return;
    HP_EACH (struct hp_run, run, &call->runs, in_call) {
        if (run->lagging && run->lag >= MOST_LAG / 2) { /* Those that are nearly as slow keep it company. */
            hp_run_note(run, HP_TOPIC(COMMAND, 1), "it lags, and is served apart from now on");
            run->feed = NULL;
            run->lag = 0;
        }
    }
}

void hp_feeds_advance(struct hp_call *call)
{
    leave_laggards_behind(call);
    HP_EACH (struct hp_feed, feed, &call->feeds.open, entry) {
        take_on_runs(call, feed);
        slide(call, feed);
    }
    gather(call);
    HP_EACH (struct hp_run, run, &call->runs, in_call)
        if (run->feed && run->lagging)
            hp_timer_by(&call->timer, hp_now(call->origin) + MOST_LAG - run->lag);
}
