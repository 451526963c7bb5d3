/* glibc has these names only from 2.32. */
#include "proxy/signal_names.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"

static const char *const names[] = {
    [SIGHUP] = "SIGHUP",       [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT",     [SIGILL] = "SIGILL",
    [SIGTRAP] = "SIGTRAP",     [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",       [SIGFPE] = "SIGFPE",
    [SIGKILL] = "SIGKILL",     [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV",     [SIGUSR2] = "SIGUSR2",
    [SIGPIPE] = "SIGPIPE",     [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM",     [SIGCHLD] = "SIGCHLD",
    [SIGCONT] = "SIGCONT",     [SIGSTOP] = "SIGSTOP", [SIGTSTP] = "SIGTSTP",     [SIGTTIN] = "SIGTTIN",
    [SIGTTOU] = "SIGTTOU",     [SIGURG] = "SIGURG",   [SIGXCPU] = "SIGXCPU",     [SIGXFSZ] = "SIGXFSZ",
    [SIGVTALRM] = "SIGVTALRM", [SIGPROF] = "SIGPROF", [SIGWINCH] = "SIGWINCH",   [SIGIO] = "SIGIO",
    [SIGPWR] = "SIGPWR",       [SIGSYS] = "SIGSYS",   [SIGSTKFLT] = "SIGSTKFLT",
};

const char *hp_signal_name(int number)
{
    return (size_t)number < HP_COUNT(names) && names[number] ? names[number] : "a signal";
}

/* RTMIN, RTMIN+N, RTMAX-N or RTMAX. */
static int real_time_number(const char *name)
{
    if (!hp_matches_any("RTMIN,RTMIN+[0-9],RTMIN+[0-9][0-9],RTMAX,RTMAX-[0-9],RTMAX-[0-9][0-9]", name))
        return 0;
    long number =
        (hp_matches_any("RTMIN*", name) ? SIGRTMIN : SIGRTMAX) + strtol(name + strlen("RTMIN"), NULL, 10);
    return number >= SIGRTMIN && number <= SIGRTMAX ? (int)number : 0;
}

int hp_signal_number(const char *name)
{
    if (strncasecmp(name, "SIG", strlen("SIG")) == 0)
        name += strlen("SIG");
    for (int number = 0; number < (int)HP_COUNT(names); number++)
        if (names[number] && strcasecmp(name, names[number] + strlen("SIG")) == 0)
            return number;
    return strcasecmp(name, "POLL") == 0 ? SIGPOLL : real_time_number(name);
}
