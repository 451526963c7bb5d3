#include "proxy/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/os.h"

enum { FULL = 256 << 10, SWAMPED = 32 << 20 };

enum manner {
    UNSEEN,
    WRITE,   /* A file, or our own non-blocking opening of a pipe or terminal. */
    SEND,    /* A socket. */
    TRICKLE, /* A pipe or terminal that we could not open again: small writes, each after a poll. */
};

static struct outlet {
    int fd;
    enum manner manner;
    struct hp_buffer queue;
    int error;
    bool ending, widened;
} outlets[HP_OUTPUTS] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };

/* When both are one file they share a queue, which keeps their order and their lines whole. */
static bool both_are_one_file(void)
{
    static int known = -1;
    struct stat out, err;

    if (known < 0)
        known = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                out.st_dev == err.st_dev && out.st_ino == err.st_ino && !S_ISREG(out.st_mode);
    return known;
}

static struct outlet *outlet_of(enum hp_stream stream)
{
    return &outlets[stream == HP_STDERR && both_are_one_file() ? HP_STDOUT : stream];
}

static void examine(struct outlet *outlet)
{
    struct stat file = { 0 };

    fstat(outlet->fd, &file);
    outlet->manner = S_ISSOCK(file.st_mode) ? SEND : WRITE;
    if (!S_ISFIFO(file.st_mode) && !isatty(outlet->fd))
        return;
    int own = hp_open_again(outlet->fd, O_WRONLY);
    if (own >= 0)
        outlet->fd = own;
    else
        outlet->manner = TRICKLE;
}

static ssize_t write_once(struct outlet *outlet, const uint8_t *bytes, size_t length)
{
    if (outlet->manner == SEND)
        return send(outlet->fd, bytes, length, MSG_DONTWAIT);
    if (outlet->manner == WRITE)
        return write(outlet->fd, bytes, length);
    errno = EAGAIN;
    bool ready = poll(&(struct pollfd){ .fd = outlet->fd, .events = POLLOUT }, 1, 0) > 0;
    return ready ? write(outlet->fd, bytes, HP_MIN(length, PIPE_BUF)) : -1;
}

/* Returns how many bytes are done with. */
static size_t write_some(struct outlet *outlet, const uint8_t *bytes, size_t length)
{
    size_t done = 0;

    if (outlet->manner == UNSEEN)
        examine(outlet);
    if (length >= HP_CHUNK && !outlet->widened) {
        outlet->widened = true;
        hp_widen_pipe(outlet->fd);
    }
    while (done < length && !outlet->error) {
        ssize_t written = write_once(outlet, bytes + done, length - done);
        if (written < 0 && errno == EAGAIN)
            return done;
        if (written < 0)
            outlet->error = errno;
        else
            done += (size_t)written;
    }
    return length;
}

void hp_outlet_set_footer(const char *text)
{
    static bool shown;

    if (shown)
        hp_buffer_add_text(&outlet_of(HP_STDERR)->queue, "\r\033[K");
    shown = text && !hp_outlet_is_full(HP_STDERR);
    if (shown)
        hp_buffer_add_text(&outlet_of(HP_STDERR)->queue, text);
}

void hp_outlet_queue(enum hp_stream stream, const void *bytes, size_t length)
{
    hp_outlet_set_footer(NULL);
    hp_buffer_add(&outlet_of(stream)->queue, bytes, length);
}

void hp_outlet_write(enum hp_stream stream, const void *bytes, size_t length)
{
    struct outlet *outlet = outlet_of(stream);
    size_t done = outlet->queue.length == 0 ? write_some(outlet, bytes, length) : 0;

    hp_buffer_add(&outlet->queue, (const uint8_t *)bytes + done, length - done);
}

static void close_stdout(struct outlet *outlet)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

    outlet->ending = false;
    if (null < 0 || both_are_one_file())
        return;
    dup2(null, outlet->fd);
    dup2(null, STDOUT_FILENO);
    close(null);
}

void hp_outlets_flush(void)
{
    for (struct outlet *outlet = outlets; outlet < outlets + HP_OUTPUTS; outlet++) {
        if (outlet->queue.length > 0)
            hp_buffer_drop(&outlet->queue, write_some(outlet, outlet->queue.bytes, outlet->queue.length));
        if (outlet->ending && outlet->queue.length == 0)
            close_stdout(outlet);
    }
}

struct pollfd hp_outlet_poll(enum hp_stream stream)
{
    return (struct pollfd){ .fd = outlets[stream].queue.length > 0 ? outlets[stream].fd : -1,
                            .events = POLLOUT };
}

void hp_outlets_drain(void)
{
    for (;;) {
        hp_outlets_flush();
        struct pollfd fds[] = { hp_outlet_poll(HP_STDOUT), hp_outlet_poll(HP_STDERR) };
        if (fds[0].fd < 0 && fds[1].fd < 0)
            return;
        poll(fds, HP_COUNT(fds), -1);
    }
}

void hp_outlet_make_room(enum hp_stream stream, int interruption)
{
    struct pollfd fds[] = { { .events = POLLOUT }, { .fd = interruption, .events = POLLIN } };

    while (hp_outlet_is_full(stream) && !fds[1].revents) {
        fds[0].fd = outlet_of(stream)->fd;
        poll(fds, HP_COUNT(fds), -1);
        hp_outlets_flush();
    }
}

bool hp_outlets_are_swamped(void)
{
    return HP_MAX(outlet_of(HP_STDOUT)->queue.length, outlet_of(HP_STDERR)->queue.length) > SWAMPED;
}

bool hp_outlet_is_full(enum hp_stream stream)
{
    return outlet_of(stream)->queue.length >= FULL;
}

int hp_outlet_error(enum hp_stream stream)
{
    return outlets[HP_STDOUT].error || outlets[HP_STDERR].error ? outlet_of(stream)->error : 0;
}

bool hp_outlet_is_closed(enum hp_stream stream)
{
    return stream == HP_STDOUT ? hp_outlet_error(stream) != 0 : hp_outlet_error(stream) == EPIPE;
}

void hp_outlet_end_stdout(void)
{
    outlets[HP_STDOUT].ending = true;
}
