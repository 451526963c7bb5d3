#include "system/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "protocol/base/text.h"

hp_time hp_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * HP_SECOND + now.tv_nsec / 1000;
}

hp_time hp_wall_time(hp_time clock)
{
    static hp_time lead; /* Read once, so that times keep their order. */
    struct timespec now;

    if (lead == 0 && clock_gettime(CLOCK_REALTIME, &now) == 0)
        lead = now.tv_sec * HP_SECOND + now.tv_nsec / 1000 - hp_clock();
    return clock + lead;
}

int hp_poll_timeout(hp_time deadline)
{
    if (deadline == HP_NEVER)
        return -1;
    hp_time left = (deadline - hp_clock() + HP_MILLISECOND - 1) / HP_MILLISECOND;
    return (int)HP_MIN(HP_MAX(left, 0), INT_MAX);
}

void hp_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void hp_close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    close(first); /* Makes room for the listing, which kernels before 5.9 need. */
    DIR *open_fds = opendir("/proc/self/fd");
    for (struct dirent *entry; open_fds && (entry = readdir(open_fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(open_fds))
            close(fd);
    }
    if (open_fds)
        closedir(open_fds);
}

void hp_fill_standard_fds(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(255);
}

int hp_open_again(int fd, int access_mode)
{
    char path[32];

    if (ioctl(fd, TIOCGPTN, &(unsigned){ 0 }) == 0) /* Opening a terminal's master makes a new terminal. */
        return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, access_mode | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

struct rlimit hp_raise_limit(unsigned resource)
{
    struct rlimit was;

    getrlimit(resource, &was);
    setrlimit(resource, &(struct rlimit){ was.rlim_max, was.rlim_max });
    return was;
}

void hp_widen_pipe(int fd)
{
    if (fcntl(fd, F_GETPIPE_SZ) < HP_STREAMING_PIPE_SIZE)
        fcntl(fd, F_SETPIPE_SZ, HP_STREAMING_PIPE_SIZE);
}

int hp_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

ssize_t hp_read_some(int fd, struct hp_buffer *buffer, size_t most)
{
    ssize_t got = read(fd, hp_buffer_reserve(buffer, most), most);

    buffer->length += (size_t)HP_MAX(got, 0);
    return got;
}

int hp_read_all(int fd, struct hp_buffer *buffer)
{
    ssize_t got;

    while ((got = hp_read_some(fd, buffer, 4096)) > 0)
        continue;
    return (int)got;
}

int hp_read_file(struct hp_buffer *buffer, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = hp_read_all(fd, buffer);
    close(fd);
    return result;
}

void hp_make_parents(char *path, mode_t mode)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, mode);
        *slash = '/';
    }
}

uint64_t hp_stamp_file(uint64_t stamp, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return hp_hash(stamp, &errno, sizeof errno);
    /* Not its ctime, which the chmod in many an rc file would change at every login. */
    const int64_t facts[] = { (int64_t)file.st_ino, file.st_size,        file.st_mode,        file.st_uid,
                              file.st_gid,          file.st_mtim.tv_sec, file.st_mtim.tv_nsec };
    return hp_hash(stamp, facts, sizeof facts);
}

unsigned long long hp_process_status(pid_t pid, const char *field, int base, unsigned long long fallback)
{
    struct hp_buffer status = { 0 };
    char *label = hp_format("\n%s:", field);

    hp_read_file(&status, "/proc/%d/status", pid);
    const char *line = strstr(hp_buffer_text(&status), label);
    unsigned long long value = line ? strtoull(line + strlen(label), NULL, base) : fallback;
    hp_buffer_free(&status);
    free(label);
    return value;
}

bool hp_process_ignores(pid_t pid, int signal)
{
    return hp_process_status(pid, "SigIgn", 16, 0) >> (signal - 1) & 1;
}

bool hp_process_is_named(pid_t pid, const char *name)
{
    struct hp_buffer comm = { 0 };

    hp_read_file(&comm, "/proc/%d/comm", pid);
    bool named = comm.length == strlen(name) + 1 && strncmp(hp_buffer_text(&comm), name, strlen(name)) == 0;
    hp_buffer_free(&comm);
    return named;
}

struct hp_strings hp_process_environment(pid_t pid)
{
    struct hp_buffer file = { 0 };
    struct hp_strings variables = { 0 };

    hp_read_file(&file, "/proc/%d/environ", pid);
    const char *text = hp_buffer_text(&file);
    for (const char *at = text; at < text + file.length; at += strlen(at) + 1)
        if (strchr(at, '='))
            hp_strings_add(&variables, at);
    hp_buffer_free(&file);
    return variables;
}

const char *hp_host_name(void)
{
    static char name[256];
    const char *node = getenv("HPROXY_NODE");

    if (node && *node)
        return node;
    gethostname(name, sizeof name - 1);
    return name;
}

char *hp_program_path(pid_t pid)
{
    char link[32] = "/proc/self/exe", path[PATH_MAX];

    if (pid > 0)
        snprintf(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t length = readlink(link, path, sizeof path);
    return hp_strndup(path, (size_t)HP_MAX(length, 0));
}

const char *hp_program_folder(void)
{
    static char *path;
    static const char *folder;

    if (!path)
        folder = dirname(path = hp_program_path(0));
    return folder;
}
