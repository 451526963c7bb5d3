#include "proxy/view/feed.h"

#include <errno.h>
#include <stdlib.h>

#include "system/os.h"

int hp_feed_send(int fd, const struct hp_readings *readings)
{
    struct hp_buffer frames = { 0 };

    for (size_t i = 0; i < readings->count; i++) {
        uint8_t *packed = hp_alloc(hp__reading__get_packed_size(readings->at[i]));
        size_t length = hp__reading__pack(readings->at[i], packed);
        hp_frame_write(
            &frames, &(struct hp_frame){ .type = HP_FRAME_DATA, .payload = packed, .length = length }, NULL);
        free(packed);
    }
    hp_frame_write(&frames, &(struct hp_frame){ .type = HP_FRAME_END }, NULL);
    int result = hp_write_all(fd, frames.bytes, frames.length);
    hp_buffer_free(&frames);
    return result;
}

int hp_feed_receive(struct hp_talk *talk, struct hp_readings *readings)
{
    struct hp_frame frame;
    int got;

    while ((got = hp_talk_receive(talk, &frame, false)) > 0 && frame.type == HP_FRAME_DATA)
        hp_readings_add(readings, hp_allocated(hp__reading__unpack(NULL, frame.length, frame.payload)));
    return got > 0 ? 1 : got < 0 && errno == EAGAIN ? 0 : -1;
}
