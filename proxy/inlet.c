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
        got = hp_read_some(STDIN_FILENO, &inlet->given, HP_CHUNK);
        if (got < 0 && errno != EAGAIN)
            hp_fatal("cannot read stdin: %s", strerror(errno));
        if (inlet->given.length > HP_INPUT_WINDOW)
            hp_fatal("with --window, stdin can be at most %d MB; nothing has run. Send it with `hproxy copy`",
                     HP_INPUT_WINDOW >> 20);
    }
    inlet->is_given = inlet->all_given = true;
}

static void send_bytes(struct hp_inlet *inlet, const uint8_t *bytes, size_t length, struct hp_link *agent)
{
    struct hp_frame frame = { .type = length > 0 ? HP_FRAME_DATA : HP_FRAME_END,
                              .stream = HP_STDIN,
                              .offset = inlet->sent,
                              .payload = bytes,
                              .length = length };

    inlet->ended = length == 0;
    inlet->sent += length;
    hp_link_send(agent, &frame, NULL);
}

void hp_inlet_send_given(struct hp_inlet *inlet, struct hp_link *agent)
{
    struct hp_buffer *given = &inlet->given;

    while (!inlet->ended && given->length > 0 && inlet->sent < inlet->limit) {
        size_t length = HP_MIN(HP_MIN(given->length, HP_CHUNK), inlet->limit - inlet->sent);
        send_bytes(inlet, given->bytes, length, agent);
        hp_buffer_drop(given, length);
    }
    if (!inlet->ended && inlet->all_given && given->length == 0 && inlet->limit > 0)
        send_bytes(inlet, NULL, 0, agent);
    if (inlet->ended)
        hp_buffer_free(given);
}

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
    bool wanted = !inlet->is_given && !inlet->ended && inlet->sent < inlet->limit;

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

ssize_t hp_inlet_take(struct hp_inlet *inlet, const uint8_t **taken)
{
    static uint8_t bytes[HP_CHUNK];

    *taken = bytes;
    if (inlet->ended || is_in_background())
        return -1;
    ssize_t got = read(stdin_without_waiting(), bytes, HP_MIN(sizeof bytes, inlet->limit - inlet->sent));
    if (got < 0 && errno == EAGAIN)
        return -1;
    /* nohup leaves a stdin that cannot be read, and a terminal can hang up: both are just its end. */
    if (got < 0 && errno != EBADF && errno != EISDIR &&
        !(errno == EIO && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)) {
        inlet->error = errno;
        return -1;
    }
    if (got >= HP_DEFAULT_PIPE_SIZE / 2 && !inlet->widened)
        hp_widen_pipe(STDIN_FILENO);
    inlet->widened |= got >= HP_DEFAULT_PIPE_SIZE / 2;
    return HP_MAX(got, 0);
}

void hp_inlet_read(struct hp_inlet *inlet, struct hp_link *agent)
{
    const uint8_t *bytes;
    ssize_t got = hp_inlet_take(inlet, &bytes);

    if (got >= 0)
        send_bytes(inlet, bytes, (size_t)got, agent);
}
