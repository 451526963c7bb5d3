#include "proxy/copy/gather.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "proxy/copy/transfer.h"
#include "proxy/display/files.h"
#include "system/copy/path.h"
#include "system/copy/unpack.h"

enum { SPARE_DESCRIPTORS = 32 };

/* One host's archive, as it comes in. Zeroed until it begins. */
struct arrival {
    char *directory;
    struct hp_unpacker *unpacker;
    struct hp_buffer unread;
    bool is_complete;
};

struct gathering {
    const struct hp_command_line *line;
    struct hp_transfer *transfer;
    bool preserves;
    struct arrival *arrivals;
};

static void begin(struct gathering *gathering, size_t host)
{
    const struct hp_command_line *line = gathering->line;
    struct arrival *arrival = &gathering->arrivals[host];
    struct hp_unpack_options options = { .preserves = gathering->preserves, .is_confined = true };

    arrival->directory =
        hp_path_join(line->words.at[line->words.count - 1], hp_files_name(line->hosts.at[host]));
    options.directory = arrival->directory;
    options.doubts = hp_transfer_doubts(gathering->transfer, &options.doubt_count);
    arrival->unpacker = hp_unpacker_new(&options);
}

static void clear(struct arrival *arrival)
{
    hp_unpacker_free(arrival->unpacker);
    hp_buffer_free(&arrival->unread);
    free(arrival->directory);
    *arrival = (struct arrival){ 0 };
}

static void take_output(void *context, size_t host, const uint8_t *bytes, size_t length)
{
    struct gathering *gathering = context;
    struct arrival *arrival = &gathering->arrivals[host];
    struct hp_error error = { 0 };

    if (!arrival->unpacker)
        begin(gathering, host);
    hp_buffer_add(&arrival->unread, bytes, length);
    int result = hp_unpack(arrival->unpacker, &arrival->unread, &error);
    hp_buffer_shrink(&arrival->unread);
    arrival->is_complete = result > 0;
    if (result >= 0)
        return;
    if (!hp_transfer_try_again(gathering->transfer, host, hp_unpacker_doubt(arrival->unpacker)))
        hp_transfer_fail(gathering->transfer, host, error.why);
    clear(arrival);
}

static void take_result(void *context, size_t host, const Hp__Result *result)
{
    struct gathering *gathering = context;
    bool claims_success = !result->failure && result->status == 0 && result->signal == 0;

    if (claims_success && !gathering->arrivals[host].is_complete)
        hp_transfer_fail(gathering->transfer, host, "the host's archive was cut short");
    else
        hp_transfer_conclude(gathering->transfer, host, result);
    clear(&gathering->arrivals[host]);
}

/* How many hosts may send at a time, or 0 if our descriptors are enough for all. */
static uint32_t window_for(size_t hosts)
{
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t most = (HP_MAX(limit.rlim_cur, SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS) / HP_UNPACKER_DESCRIPTORS;
    return most >= hosts ? 0 : (uint32_t)HP_MAX(most, 1);
}

int hp_gather(const struct hp_command_line *line, bool preserves)
{
    struct gathering gathering = { .line = line, .preserves = preserves };
    struct hp_command_line task = *line;

    hp_files_check_names(&line->hosts);
    gathering.transfer =
        hp_transfer_new(line, (struct hp_transfer_listener){ &gathering, take_output, take_result });
    gathering.arrivals = hp_alloc(line->hosts.count * sizeof *gathering.arrivals);
    task.action = HP_TASK;
    task.program = "(copy)";
    task.no_stdin = true;
    task.window = window_for(line->hosts.count);
    task.words = (struct hp_strings){ 0 };
    hp_strings_add(&task.words, "gather");
    for (size_t i = 0; i + 1 < line->words.count; i++)
        hp_strings_take(&task.words, hp_remote_path(line->words.at[i]));
    while (hp_transfer_wants_call(gathering.transfer))
        hp_transfer_call(gathering.transfer, task, NULL);

    for (size_t i = 0; i < line->hosts.count; i++)
        clear(&gathering.arrivals[i]);
    free(gathering.arrivals);
    hp_strings_free(&task.words);
    return hp_transfer_end(gathering.transfer);
}
