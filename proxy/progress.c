#include "proxy/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/base/text.h"
#include "proxy/outlet.h"
#include "system/os.h"

#define FIRST_AFTER (500 * HP_MILLISECOND)
#define EVERY (200 * HP_MILLISECOND)

static hp_time due;

/* A pipe may lead to a program that writes to the same terminal. */
static bool has_terminal(void)
{
    const char *type = getenv("TERM");
    struct stat out;

    return isatty(STDERR_FILENO) && !(type && strcmp(type, "dumb") == 0) && fstat(STDOUT_FILENO, &out) == 0 &&
           !S_ISFIFO(out.st_mode);
}

hp_time hp_progress_due(void)
{
    if (due == 0)
        due = has_terminal() ? hp_clock() + FIRST_AFTER : HP_NEVER;
    return due;
}

void hp_progress_show(const char *text)
{
    struct winsize size = { 0 };
    pid_t foreground = tcgetpgrp(STDERR_FILENO);

    due = hp_clock() + EVERY;
    if (foreground > 0 && foreground != getpgrp())
        return;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int width = size.ws_col > 4 ? size.ws_col - 1 : 79;
    char *line = strlen(text) > (size_t)width ? hp_format("%.*s...", width - 3, text) : hp_strdup(text);
    hp_outlet_set_footer(hp_make_printable(line));
    free(line);
}

void hp_progress_erase(void)
{
    hp_outlet_set_footer(NULL);
}
