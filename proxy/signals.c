#include "proxy/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "proxy/fatal.h"

static bool wants_stop, taken_over, unblocked;
static int fd = -1;
static sigset_t watched, mask_before;

void hp_signals_want_stop(void)
{
    wants_stop = true;
}

int hp_signals_take_over(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP };
    struct sigaction action;

    if (unblocked)
        sigprocmask(SIG_BLOCK, &watched, NULL);
    unblocked = false;
    if (taken_over)
        return fd;
    taken_over = true;
    sigemptyset(&watched);
    for (size_t i = 0; i < HP_COUNT(numbers); i++)
        if ((numbers[i] != SIGTSTP || wants_stop) && sigaction(numbers[i], NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN)
            sigaddset(&watched, numbers[i]);
    fd = signalfd(-1, &watched, SFD_CLOEXEC);
    if (fd < 0)
        sigemptyset(&watched);

    /* Failed writes and reads tell us all that these would. */
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGTTIN);
    sigprocmask(SIG_BLOCK, &blocked, &mask_before);
    return fd;
}

int hp_signals_fd(void)
{
    return fd;
}

int hp_signals_read(void)
{
    struct signalfd_siginfo signal;

    return read(fd, &signal, sizeof signal) == sizeof signal ? (int)signal.ssi_signo : 0;
}

void hp_signals_stop(void)
{
    sigset_t stop;

    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

void hp_signals_unblock(void)
{
    unblocked = taken_over;
    if (taken_over)
        sigprocmask(SIG_UNBLOCK, &watched, NULL);
}

void hp_signals_restore(void)
{
    if (taken_over)
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
}

void hp_signals_die_of(int number)
{
    if (number == SIGINT) {
        hp_signals_unblock();
        raise(number);
    }
    _exit(HP_EXIT_SIGNAL + number);
}
