#include "agent/persistent/persist.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/persistent/gate.h"
#include "proxy/config.h"
#include "proxy/fatal.h"
#include "system/os.h"

#define REFRESH_EVERY (5 * HP_SECOND)

static void read_settings(struct hp_config *config, char **options, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *flag = options[i], *value = strchr(flag, '=');
        if (value)
            *value++ = '\0';
        if (strcmp(flag, "--port-range") != 0 && strcmp(flag, "--interface") != 0)
            hp_fatal("--persist has no option %s; see `hproxy-agent --help`", flag);
        if (!value && ++i == count)
            hp_fatal("%s needs a value", flag);
        hp_config_choose(config, flag + 2, value ? value : options[i], flag);
    }
    hp_config_complete(config);
}

/* The lock ends with this process, and no fork inherits it. */
static void be_the_only_one(const struct hp_settings *settings)
{
    struct flock lock = { .l_type = F_WRLCK };
    struct hp_rendezvous rendezvous;
    struct hp_error error = { 0 };

    hp_rendezvous_init(&rendezvous, settings->runtime_dir, "");
    if (hp_rendezvous_open(&rendezvous, &error) < 0)
        hp_fatal("%s", error.why);
    char *path = hp_format("%s/persistent.%s", rendezvous.directory, hp_host_name());
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        hp_fatal("cannot make %s: %s", path, strerror(errno));
    if (fcntl(fd, F_SETLK, &lock) < 0 && fcntl(fd, F_GETLK, &lock) == 0)
        hp_fatal("a persistent agent of yours already runs on %s, as process %d", hp_host_name(), lock.l_pid);
    free(path);
}

/* The protocol is that of sd_notify(3). */
static void announce_readiness(void)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    fprintf(stderr, "hproxy-agent: ready on %s, as process %d\n", hp_host_name(), getpid());
    if (!name || strlen(name) >= sizeof address.sun_path)
        return;
    snprintf(address.sun_path, sizeof address.sun_path, "%s", name);
    if (*name == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        sendto(fd, "READY=1", strlen("READY=1"), 0, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)));
    hp_close(&fd);
}

static int ending_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGCHLD, SIG_IGN); /* Nobody waits for a login. */
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void on_signal(int fd, short what, void *item)
{
    (void)fd;
    (void)what;
    (void)item;
    event_base_loopbreak(hp_agent.loop);
}

static void on_refresh(int fd, short what, void *timer)
{
    static struct hp_error told;
    struct hp_error error = { 0 };

    (void)fd;
    (void)what;
    hp_gates_refresh(&error);
    if (error.code != HP__CODE__NONE && strcmp(error.why, told.why) != 0)
        fprintf(stderr, "hproxy-agent: %s\n", error.why);
    told = error;
    hp_event_after(timer, REFRESH_EVERY);
}

int hp_persist_main(char **options, size_t count)
{
    static struct hp_config config;
    struct hp_error error = { 0 };
    const char *home = getenv("HOME");

    read_settings(&config, options, count);
    if (*config.settings.job)
        hp_fatal("a persistent agent would lend job %s to other callers; start it outside any job",
                 config.settings.job);
    if (!home || *home != '/' || access(home, F_OK) < 0 || chdir("/") < 0)
        hp_fatal("a persistent agent needs a home directory for its secret; set HOME");
    hp_close_from(STDERR_FILENO + 1);
    be_the_only_one(&config.settings);
    hp_loop_open();
    struct event *signals = hp_event_new(ending_signals(), EV_READ, on_signal, NULL);
    struct event *timer = hp_event_new(-1, 0, on_refresh, event_self_cbarg());
    event_add(signals, NULL);
    hp_event_after(timer, REFRESH_EVERY);
    hp_gates_open(&config.settings);
    if (hp_gates_refresh(&error) < 0)
        hp_fatal("%s", error.why);
    announce_readiness();
    event_base_dispatch(hp_agent.loop);
    hp_gates_close();
    hp_event_free(&timer);
    hp_event_close(&signals);
    return 0;
}
