#include "proxy/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/stream.h"
#include "proxy/fatal.h"
#include "system/os.h"

#define CHECK_FOREGROUND_EVERY (200 * HP_MILLISECOND)

void hp_inlet_read_whole(struct hp_inlet *inlet)
{
    for (ssize_t got = 1; got != 0;) {
        poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, -1);
        got = hp_read_some(STDIN_FILENO, &inlet->whole, HP_CHUNK);
        if (got < 0 && errno != EAGAIN)
            hp_fatal("cannot read stdin: %s", strerror(errno));
        if (inlet->whole.length > HP_INPUT_WINDOW)
            hp_fatal("with --window, stdin can be at most %d MB; nothing has run. Send it with `hproxy copy`",
                     HP_INPUT_WINDOW >> 20);
    }
    inlet->read_whole = true;
}

static void send_whole(struct hp_inlet *inlet, struct hp_link *agent)
{
    struct hp_source source = { .kept = inlet->whole, .ended = true };
    struct hp_cursor cursor = { 0 };

    for (struct hp_frame frame = { .stream = HP_STDIN }; hp_source_next(&source, &cursor, &frame);)
        hp_link_send(agent, &frame, NULL);
    hp_buffer_free(&inlet->whole);
    inlet->ended = true;
}

void hp_inlet_credit(struct hp_inlet *inlet, const struct hp_frame *frame, struct hp_link *agent)
{
    if (inlet->read_whole && !inlet->ended)
        send_whole(inlet, agent);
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

/* Another reader, such as a pager, may take what poll saw. Waiting then would hold up output and signals. */
static int stdin_without_waiting(void)
{
    static int fd = -1;
    struct stat file;

    if (fd < 0 && fstat(STDIN_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || isatty(STDIN_FILENO)) &&
        (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_WRONLY)
        fd = hp_open_again(STDIN_FILENO, O_RDONLY);
    fd = HP_MAX(fd, STDIN_FILENO);
    return fd;
}

void hp_inlet_read(struct hp_inlet *inlet, struct hp_link *agent)
{
    static uint8_t bytes[HP_CHUNK];
    struct hp_frame frame = {
        .type = HP_FRAME_DATA, .stream = HP_STDIN, .offset = inlet->sent, .payload = bytes
    };

    if (inlet->ended || is_in_background())
        return;
    ssize_t got = read(stdin_without_waiting(), bytes, HP_MIN(sizeof bytes, inlet->limit - inlet->sent));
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
