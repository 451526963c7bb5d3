#include "proxy/display.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/outlet.h"

enum { MOST_HELD = 64 << 20 }; /* Of unfinished lines. Past it, a line is broken in two. */

void hp_say(const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *line = hp_format("hproxy: %s\n", hp_make_printable(text));
    hp_outlet_queue(HP_STDERR, line, strlen(line));
    free(line);
}

static struct hp_buffer *unfinished_line(struct hp_display *display, size_t host, enum hp_stream stream)
{
    if (!display->unfinished)
        display->unfinished = hp_alloc(display->line->hosts.count * HP_OUTPUTS * sizeof *display->unfinished);
    return &display->unfinished[host * HP_OUTPUTS + stream];
}

/* Prints the label, what is held of the line, and its end. */
static void finish_line(struct hp_display *display, size_t host, enum hp_stream stream, const void *end,
                        size_t length)
{
    struct hp_buffer *start = unfinished_line(display, host, stream);
    const char *label = display->line->hosts.at[host];

    hp_outlet_queue(stream, label, strlen(label));
    hp_outlet_queue(stream, ": ", 2);
    if (start->length > 0) {
        hp_outlet_queue(stream, start->bytes, start->length);
        display->held -= start->length;
        hp_buffer_free(start);
    }
    hp_outlet_queue(stream, end, length);
}

void hp_display_output(struct hp_display *display, size_t host, enum hp_stream stream, const uint8_t *bytes,
                       size_t length)
{
    const uint8_t *end = bytes + length;

    if (display->line->hosts.count == 1) {
        hp_outlet_write(stream, bytes, length);
        return;
    }
    for (const uint8_t *newline; (newline = memchr(bytes, '\n', (size_t)(end - bytes))); bytes = newline + 1)
        finish_line(display, host, stream, bytes, (size_t)(newline + 1 - bytes));
    hp_buffer_add(unfinished_line(display, host, stream), bytes, (size_t)(end - bytes));
    display->held += (size_t)(end - bytes);
    if (display->held > MOST_HELD && bytes < end)
        finish_line(display, host, stream, "\n", 1);
}

void hp_display_event(const Hp__Event *event)
{
    hp_say("%9.3f ms %s: %s", (double)event->time / (double)HP_MILLISECOND, event->host, event->text);
}

static const char *signal_name(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
        [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };

    return (size_t)number < HP_COUNT(names) && names[number] ? names[number] : "a signal";
}

static int show_failure(struct hp_display *display, const char *host, const Hp__Result *result)
{
    struct hp_error error = hp_error_unpack(result->failure);
    bool as_asked = error.code == HP__CODE__CANCELLED && display->interrupted;

    if (!as_asked || result->outcome != HP__OUTCOME__NOT_STARTED) {
        char *description = hp_error_describe(&error, host, result->outcome);
        hp_say("%s", description);
        free(description);
    }
    if (as_asked) {
        display->signal = display->interrupted;
        return HP_EXIT_SIGNAL + display->interrupted;
    }
    display->failed = true;
    return error.code == HP__CODE__TIMEOUT ? HP_EXIT_TIMEOUT : HP_EXIT_FAILURE;
}

static int show_end(struct hp_display *display, const char *host, const Hp__Result *result)
{
    int signal = (int)result->signal;
    bool reader_left = signal == SIGPIPE && (hp_outlet_error(HP_STDOUT) || hp_outlet_error(HP_STDERR));

    if (result->busy)
        hp_say("%s is busy: its agent ends when its commands have; `hproxy down --force` ends them", host);
    if (signal != 0 && signal != display->interrupted && !reader_left)
        hp_say("the command on %s was killed by %s (%s)", host, signal_name(signal), strsignal(signal));
    else if (result->status != 0 && display->line->hosts.count > 1)
        hp_say("the command on %s exited with status %u", host, result->status);
    display->signal = signal;
    return signal != 0 ? HP_EXIT_SIGNAL + signal : (int)result->status;
}

void hp_display_result(struct hp_display *display, size_t host, const Hp__Result *result)
{
    const struct hp_strings *hosts = &display->line->hosts;
    const char *name = host < hosts->count ? hosts->at[host] : result->host;

    for (enum hp_stream stream = HP_STDOUT; display->unfinished && stream <= HP_STDERR; stream++)
        if (unfinished_line(display, host, stream)->length > 0)
            finish_line(display, host, stream, "\n", 1);
    int status = result->failure ? show_failure(display, name, result) : show_end(display, name, result);
    display->status = HP_MAX(display->status, status);
}
