#include "proxy/inlet.h"

#include <errno.h>
#include <unistd.h>

#include "protocol/stream.h"
#include "system/os.h"

#define CHECK_FOREGROUND_EVERY (200 * HP_MILLISECOND)

void hp_inlet_credit(struct hp_inlet *inlet, const struct hp_frame *frame)
{
    inlet->limit = frame->offset + HP_INPUT_WINDOW;
    inlet->ended |= frame->type == HP_FRAME_END;
}

/* What is typed then is for another program, and reading it would stop us. */
static bool is_in_background(void)
{
    static bool is_terminal = true;
    pid_t foreground = is_terminal ? tcgetpgrp(STDIN_FILENO) : -1;

    is_terminal = foreground >= 0;
    return foreground > 0 && foreground != getpgrp();
}

struct pollfd hp_inlet_poll(const struct hp_inlet *inlet, hp_time *deadline)
{
    bool wanted = !inlet->ended && inlet->sent < inlet->limit;

    if (wanted && is_in_background()) {
        *deadline = HP_MIN(*deadline, hp_clock() + CHECK_FOREGROUND_EVERY);
        wanted = false;
    }
    return (struct pollfd){ .fd = wanted ? STDIN_FILENO : -1, .events = POLLIN };
}

void hp_inlet_read(struct hp_inlet *inlet, struct hp_link *agent)
{
    static uint8_t bytes[HP_CHUNK];
    struct hp_frame frame = {
        .type = HP_FRAME_DATA, .stream = HP_STDIN, .offset = inlet->sent, .payload = bytes
    };

    if (inlet->ended || is_in_background())
        return;
    ssize_t got = read(STDIN_FILENO, bytes, HP_MIN(sizeof bytes, inlet->limit - inlet->sent));
    if (got < 0 && errno == EAGAIN)
        return;
    /* nohup leaves a stdin that cannot be read, and a terminal can hang up: both are just its end. */
    if (got < 0 && errno != EBADF && errno != EISDIR &&
        !(errno == EIO && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)) {
        inlet->error = errno;
        return;
    }
    inlet->ended = got <= 0;
    frame.type = inlet->ended ? HP_FRAME_END : HP_FRAME_DATA;
    frame.length = (size_t)HP_MAX(got, 0);
    inlet->sent += frame.length;
    hp_link_send(agent, &frame, NULL);
}
