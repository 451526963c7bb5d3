#include "proxy/view/feed.h"

#include <errno.h>

#include "system/os.h"

int hp_feed_send(int fd, const struct hp_readings *readings)
{
    struct hp_buffer frames = { 0 };

    for (size_t i = 0; i < readings->count; i++) {
        struct hp_frame frame = hp_message_pack(readings->at[i]);
        frame.type = HP_FRAME_DATA;
        hp_frame_write(&frames, &frame, NULL);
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
