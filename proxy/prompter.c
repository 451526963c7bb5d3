#include "proxy/prompter.h"

#include <fcntl.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "proxy/launcher.h"
#include "proxy/outlet.h"
#include "proxy/progress.h"
#include "proxy/signals.h"
#include "system/os.h"
#include "system/prompt.h"

static int listener = -1;

/* Returns -1 for a job in the background, which the terminal would stop. */
static int open_terminal(void)
{
    int terminal = open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);

    if (terminal >= 0 && tcgetpgrp(terminal) != getpgrp())
        hp_close(&terminal);
    return terminal;
}

const char *hp_prompter_open(const struct hp_command_line *line)
{
    static char name[HP_PROMPT_NAME_SIZE];

    if (listener >= 0 || !line->subcommand || !hp_matches_any("up,run", line->subcommand->name) ||
        line->batch || hp_launcher_of(&line->words) != HP_NO_LAUNCHER)
        return name;
    int terminal = open_terminal();
    if (terminal >= 0)
        listener = hp_prompt_listen(name);
    hp_close(&terminal);
    return name;
}

struct pollfd hp_prompter_poll(void)
{
    return (struct pollfd){ .fd = listener, .events = POLLIN };
}

/* A server words the question, so it must not act on the terminal. */
static void show(int terminal, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        hp_make_printable(line);
        hp_write_all(terminal, line, strlen(line));
        hp_write_all(terminal, "\n", text != NULL);
    }
}

/* A byte at a time, so that what is typed after the line is left for its own reader. */
static bool read_line(int terminal, int asker, char *answer)
{
    struct pollfd fds[] = { { .fd = terminal, .events = POLLIN },
                            { .fd = asker },
                            { .fd = hp_signals_fd(), .events = POLLIN } };
    char byte;

    for (size_t length = 0;;) {
        if (poll(fds, HP_COUNT(fds), -1) < 0)
            continue;
        if (fds[1].revents || fds[2].revents || read(terminal, &byte, 1) != 1)
            return false;
        if (byte == '\n' || byte == '\r')
            return true;
        if (length < HP_LONGEST_ANSWER)
            answer[length++] = byte;
    }
}

static bool ask(int terminal, const struct hp_prompt *prompt, char *answer)
{
    struct termios before;

    if (tcgetattr(terminal, &before) < 0)
        return false;
    struct termios asking = before;
    if (prompt->kind == HP_PROMPT_SECRET)
        asking.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
    tcsetattr(terminal, TCSAFLUSH, &asking);
    show(terminal, prompt->text);
    bool answered = prompt->kind == HP_PROMPT_NOTICE || read_line(terminal, prompt->asker, answer);
    /* Half a password must not be left for the shell to read. */
    tcsetattr(terminal, answered ? TCSANOW : TCSAFLUSH, &before);
    hp_write_all(terminal, "\n", !answered || prompt->kind != HP_PROMPT_CHOICE);
    return answered;
}

void hp_prompter_serve(void)
{
    char answer[HP_LONGEST_ANSWER + 1] = "";
    struct hp_prompt prompt;

    if (!hp_prompt_take(listener, &prompt))
        return;
    hp_progress_erase();
    hp_outlets_flush();
    bool is_withdrawn = poll(&(struct pollfd){ .fd = prompt.asker }, 1, 0) > 0;
    int terminal = is_withdrawn ? -1 : open_terminal();
    hp_prompt_end(&prompt, terminal >= 0 && ask(terminal, &prompt, answer) ? answer : NULL);
    explicit_bzero(answer, sizeof answer);
    hp_close(&terminal);
}
