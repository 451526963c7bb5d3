#include "proxy/copy/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "proxy/call.h"
#include "proxy/display.h"
#include "proxy/fatal.h"
#include "proxy/outlet.h"
#include "proxy/signals.h"

enum { MOST_CALLS = 8, LONGEST_STDERR = 16 << 10 };

struct host {
    enum { PENDING, AWAITED, CONCLUDED } state;
    struct hp_buffer errors; /* Held back, since those of an attempt that is repeated are not shown. */
    Hp__Copy__Doubt *doubt;  /* From the current call. */
};

struct hp_transfer {
    const struct hp_command_line *line;
    struct hp_transfer_listener listener;
    struct hp_display display;
    struct host *hosts;
    Hp__Copy__Doubt **doubts;
    size_t doubt_count, calls;
    int signal;
    bool is_abandoned;

    /* Of the current call. */
    size_t *called; /* For each of its hosts, the index among ours. */
    size_t awaited, running;
};

struct hp_transfer *hp_transfer_new(const struct hp_command_line *line, struct hp_transfer_listener listener)
{
    struct hp_transfer *transfer = hp_alloc(sizeof *transfer);

    transfer->line = transfer->display.line = line;
    transfer->listener = listener;
    transfer->hosts = hp_alloc(line->hosts.count * sizeof *transfer->hosts);
    transfer->called = hp_alloc(line->hosts.count * sizeof *transfer->called);
    hp_display_begin(&transfer->display);
    return transfer;
}

int hp_transfer_end(struct hp_transfer *transfer)
{
    int status = transfer->is_abandoned ? HP_EXIT_FAILURE : transfer->display.status;

    hp_display_end(&transfer->display);
    hp_outlets_drain();
    if (transfer->signal)
        hp_signals_die_of(transfer->signal);
    for (size_t i = 0; i < transfer->line->hosts.count; i++)
        hp_buffer_free(&transfer->hosts[i].errors);
    for (size_t i = 0; i < transfer->doubt_count; i++)
        hp_message_free(transfer->doubts[i]);
    free(transfer->doubts);
    free(transfer->hosts);
    free(transfer->called);
    free(transfer);
    return status;
}

bool hp_transfer_wants_call(const struct hp_transfer *transfer)
{
    return !transfer->signal && !transfer->is_abandoned &&
           transfer->display.finished < transfer->line->hosts.count;
}

void hp_transfer_abandon(struct hp_transfer *transfer, const char *why)
{
    hp_say("%s", why);
    transfer->is_abandoned = true;
}

void hp_transfer_conclude(struct hp_transfer *transfer, size_t host, const Hp__Result *result)
{
    struct hp_buffer *errors = &transfer->hosts[host].errors;

    transfer->hosts[host].state = CONCLUDED;
    transfer->awaited--;
    if (errors->length > 0)
        hp_display_output(&transfer->display, host, HP_STDERR, errors->bytes, errors->length);
    hp_buffer_free(errors);
    hp_display_result(&transfer->display, host, result);
}

void hp_transfer_fail(struct hp_transfer *transfer, size_t host, const char *why)
{
    Hp__Result result = HP__RESULT__INIT;
    char *printable = hp_make_printable(hp_strdup(why));

    hp_buffer_add_format(&transfer->hosts[host].errors, "hproxy: %s\n", printable);
    free(printable);
    result.status = 1;
    hp_transfer_conclude(transfer, host, &result);
}

bool hp_transfer_try_again(struct hp_transfer *transfer, size_t host, const Hp__Copy__Doubt *doubt)
{
    if (!doubt || transfer->calls == MOST_CALLS)
        return false;
    transfer->hosts[host].state = PENDING;
    transfer->hosts[host].doubt = hp_message_copy(doubt);
    transfer->awaited--;
    hp_buffer_free(&transfer->hosts[host].errors);
    return true;
}

Hp__Copy__Doubt **hp_transfer_doubts(const struct hp_transfer *transfer, size_t *count)
{
    *count = transfer->doubt_count;
    return transfer->doubts;
}

static void keep_doubts(struct hp_transfer *transfer)
{
    for (size_t i = 0; i < transfer->line->hosts.count; i++) {
        if (!transfer->hosts[i].doubt)
            continue;
        transfer->doubts = hp_grow(transfer->doubts, transfer->doubt_count, sizeof(void *));
        transfer->doubts[transfer->doubt_count++] = transfer->hosts[i].doubt;
        transfer->hosts[i].doubt = NULL;
    }
}

static void take_output(void *context, size_t called, enum hp_stream stream, const uint8_t *bytes,
                        size_t length)
{
    struct hp_transfer *transfer = context;
    struct host *host = &transfer->hosts[transfer->called[called]];

    if (host->state != AWAITED)
        return;
    if (stream == HP_STDOUT)
        transfer->listener.output(transfer->listener.context, transfer->called[called], bytes, length);
    else
        hp_buffer_add(&host->errors, bytes, HP_MIN(length, LONGEST_STDERR - host->errors.length));
}

static void take_result(void *context, size_t called, const Hp__Result *result)
{
    struct hp_transfer *transfer = context;

    transfer->running--;
    if (transfer->hosts[transfer->called[called]].state == AWAITED)
        transfer->listener.result(transfer->listener.context, transfer->called[called], result);
}

/* Every signal is ours, so that unfinished files are removed before we end. */
static bool take_signal(void *context, int signal)
{
    if (hp_control_ends_command((uint8_t)signal))
        ((struct hp_transfer *)context)->signal = signal;
    return true;
}

static void tend(void *context, struct hp_call *call, struct hp_wait *wait)
{
    struct hp_transfer *transfer = context;

    wait->deadline = hp_display_progress(&transfer->display);
    if (transfer->signal || (transfer->awaited == 0 && transfer->running > 0))
        hp_call_leave(call);
}

void hp_transfer_call(struct hp_transfer *transfer, struct hp_command_line line, struct hp_supply *supply)
{
    struct hp_listener listener = {
        .context = transfer,
        .output = take_output,
        .result = take_result,
        .signal = take_signal,
        .tend = tend,
        .supply = supply,
    };

    line.hosts = (struct hp_strings){ 0 };
    for (size_t i = 0; i < transfer->line->hosts.count; i++) {
        if (transfer->hosts[i].state == PENDING) {
            transfer->hosts[i].state = AWAITED;
            transfer->called[line.hosts.count] = i;
            hp_strings_add(&line.hosts, transfer->line->hosts.at[i]);
        }
    }
    transfer->awaited = transfer->running = line.hosts.count;
    transfer->calls++;
    if (supply)
        hp_supply_begin(supply, line.hosts.count);
    transfer->display.supply = supply;
    transfer->is_abandoned |= hp_call(&line, &listener) != 0 || transfer->awaited > 0;
    keep_doubts(transfer);
    hp_strings_free(&line.hosts);
}

char *hp_remote_path(const char *word)
{
    const char *in_home = strcmp(word, "~") == 0 ? "" : hp_after(word, "~/");

    return in_home ? hp_format("./%s", in_home) : hp_strdup(word);
}
