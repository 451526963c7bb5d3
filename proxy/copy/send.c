#include "proxy/copy/send.h"

#include <stdlib.h>

#include "proxy/copy/transfer.h"
#include "proxy/display.h"
#include "proxy/survey.h"
#include "system/copy/path.h"

#define UNMARK_WITHIN (5 * HP_SECOND)
enum { LONGEST_REPLY = 1024 };

struct host {
    struct hp_buffer reply; /* In the current call. */
    bool leaves_marker;
};

struct sending {
    const struct hp_command_line *line;
    struct hp_transfer *transfer;
    struct host *hosts;
    Hp__Copy__Order order;
    uint64_t version; /* Of the sources, at the first call. */
};

static void take_output(void *context, size_t index, const uint8_t *bytes, size_t length)
{
    struct hp_buffer *reply = &((struct sending *)context)->hosts[index].reply;

    hp_buffer_add(reply, bytes, HP_MIN(length, LONGEST_REPLY - reply->length));
}

static void take_result(void *context, size_t index, const Hp__Result *result)
{
    struct sending *sending = context;
    struct host *host = &sending->hosts[index];
    Hp__Copy__Reply *reply = hp__copy__reply__unpack(NULL, host->reply.length, host->reply.bytes);

    host->leaves_marker |= reply && reply->leaves_marker && !result->failure;
    if (!reply || !hp_transfer_try_again(sending->transfer, index, reply->doubt))
        hp_transfer_conclude(sending->transfer, index, result);
    hp_message_free(reply);
    hp_buffer_free(&host->reply);
}

/* Lists the sources anew each time, since that is what settles a doubt. */
static void attempt(struct sending *sending)
{
    struct hp_command_line line = *sending->line;
    Hp__Copy__Order *order = &sending->order;
    struct hp_error error = { 0 };
    struct hp_supply supply = { .pack = hp_pack_new(line.words.at, order->source_count, &error) };

    order->doubts = hp_transfer_doubts(sending->transfer, &order->n_doubts);
    if (!supply.pack) {
        hp_transfer_abandon(sending->transfer, error.why);
    } else if (order->n_doubts > 0 && hp_pack_version(supply.pack) != sending->version) {
        hp_transfer_abandon(sending->transfer,
                            "a source changed during the copy; copy it again once it is at rest");
    } else {
        sending->version = hp_pack_version(supply.pack);
        order->is_one_directory = hp_pack_is_one_directory(supply.pack);
        hp_pack_prepend(supply.pack, order);
        line.action = HP_COPY;
        hp_transfer_call(sending->transfer, line, &supply);
    }
    hp_pack_free(supply.pack);
}

static void remove_markers(const struct sending *sending)
{
    struct hp_command_line line = *sending->line;
    const Hp__Copy__Order *order = &sending->order;

    line.hosts = (struct hp_strings){ 0 };
    for (size_t i = 0; i < sending->line->hosts.count; i++)
        if (sending->hosts[i].leaves_marker)
            hp_strings_add(&line.hosts, sending->line->hosts.at[i]);
    line.patience = UNMARK_WITHIN;
    struct hp_answer *answers =
        hp_survey(&line, (char *[]){ "unmark", order->destination, order->marker, NULL });
    for (size_t i = 0; i < line.hosts.count; i++)
        if (!hp_answer_is_good(&answers[i]))
            hp_say("the empty file %s may be left beside %s on %s; it can be removed", order->marker,
                   order->destination, line.hosts.at[i]);
    hp_answers_free(answers, line.hosts.count);
    hp_strings_free(&line.hosts);
}

int hp_send(const struct hp_command_line *line, bool preserves)
{
    size_t source_count = line->words.count - 1;
    struct sending sending = { .line = line, .order = HP__COPY__ORDER__INIT };

    sending.transfer =
        hp_transfer_new(line, (struct hp_transfer_listener){ &sending, take_output, take_result });
    sending.hosts = hp_alloc(line->hosts.count * sizeof *sending.hosts);
    sending.order.destination = hp_remote_path(line->words.at[source_count]);
    sending.order.source_count = (uint32_t)source_count;
    sending.order.preserves = preserves;
    sending.order.marker = hp_path_temporary_name();
    while (hp_transfer_wants_call(sending.transfer))
        attempt(&sending);
    remove_markers(&sending);

    for (size_t i = 0; i < line->hosts.count; i++)
        hp_buffer_free(&sending.hosts[i].reply);
    free(sending.hosts);
    free(sending.order.destination);
    free(sending.order.marker);
    return hp_transfer_end(sending.transfer);
}
