#include "proxy/copy/supply.h"

#include "proxy/words.h"
#include "system/os.h"

void hp_supply_begin(struct hp_supply *supply, size_t hosts)
{
    supply->size = hp_pack_size(supply->pack);
    supply->hosts = hosts;
    supply->began_at = hp_clock();
}

int hp_supply_answer(struct hp_supply *supply, uint64_t feed, const Hp__Fetch *fetch, struct hp_link *agent,
                     struct hp_error *error)
{
    static uint8_t bytes[HP_CHUNK];
    struct hp_frame frame = { .type = HP_FRAME_DATA, .stream = HP_STDIN, .id = feed, .payload = bytes };

    supply->delivered = (double)supply->size - (double)fetch->outstanding / (double)supply->hosts;
    for (frame.offset = fetch->from; frame.offset < fetch->to; frame.offset += frame.length) {
        frame.length = HP_MIN(sizeof bytes, fetch->to - frame.offset);
        if (hp_pack_read(supply->pack, frame.offset, bytes, frame.length, error) < 0)
            return -1;
        hp_link_send(agent, &frame, NULL);
    }
    return 0;
}

char *hp_supply_bar(const struct hp_supply *supply)
{
    static const char bar[] = "##########";
    double share = supply->delivered / (double)supply->size, width = sizeof bar - 1;

    return hp_format("[%-*.*s] %2d%% of %s, %s/s; ", (int)width, (int)(share * width), bar,
                     (int)(share * 100), hp_size((double)supply->size).text,
                     hp_size(supply->delivered / hp_seconds(hp_clock() - supply->began_at)).text);
}
