/* Keeps a target away from the machine. The kernel refuses it programs, sockets and other processes, and the
 * linker sends the product's calls of the __wrap_ functions here, where the only file is one in memory. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pwd.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proxy/hosts/private.h"
#include "system/os.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_HOSTS_IN_A_RANGE = 300 }; /* A million would take the time of ten thousand inputs. */

static int file = -1;
static char path[32];
static bool in_target, has_file, may_exit, has_exited;
static jmp_buf after_exit;
static struct hp_strings environment;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_open(const char *name, int flags, mode_t mode);
int __real_hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error);
_Noreturn void __real_exit(int status);
_Noreturn void __real__exit(int status);
__attribute__((weak)) void __sanitizer_symbolize_pc(void *at, const char *format, char *text, size_t size);

int __wrap_open(const char *name, int flags, mode_t mode)
{
    if (!in_target)
        return __real_open(name, flags, mode);
    assert((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY);
    errno = ENOENT;
    return has_file ? __real_open(path, flags, 0) : -1;
}

int __wrap_access(const char *name, int mode)
{
    (void)name;
    (void)mode;
    return has_file ? 0 : -1;
}

struct passwd *__wrap_getpwuid(uid_t user) /* The real one may ask a server. */
{
    static struct passwd account = { .pw_name = "user", .pw_dir = "/home" };

    (void)user;
    return &account;
}

static void come_back(void)
{
    assert(may_exit || !in_target);
    if (may_exit)
        longjmp(after_exit, 1);
}

void __wrap_exit(int status)
{
    come_back();
    __real_exit(status);
}

void __wrap__exit(int status)
{
    come_back();
    __real__exit(status);
}

void __wrap_hp_launcher_call_failed(const struct hp_strings *words)
{
    (void)words;
}

int __wrap_hp_pattern_count(const char *pattern, size_t *count, struct hp_error *error)
{
    int result = __real_hp_pattern_count(pattern, count, error);

    if (result == 0 && *count > MOST_HOSTS_IN_A_RANGE)
        *count = HP_MAX(*count, HP_MOST_HOSTS + 1);
    return result;
}

/* What a process holds when it ends is no leak. */
int __lsan_is_turned_off(void)
{
    return has_exited;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define REFUSE(call) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)

static void confine(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(execve),
        REFUSE(execveat),
        REFUSE(socket),
        REFUSE(socketpair),
        REFUSE(kill),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ HP_COUNT(rules), rules }) < 0) {
        perror("cannot confine the target");
        abort();
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    char name[64];

    (void)argc;
    (void)argv;
    file = memfd_create("input", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (__sanitizer_symbolize_pc) /* That starts a program, which a report could no longer do. */
        __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
    confine();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *input = hp_alloc(length + 1), **own_environment = environ;

    if (length > 0)
        memcpy(input, bytes, length);
    fuzz_environment("");
    in_target = true;
    fuzz(input, length);
    in_target = has_file = false;
    environ = own_environment;
    hp_strings_free(&environment);
    free(input);
    return 0;
}

char *fuzz_part(char **rest)
{
    static const char divider[] = "\n%%\n";
    char *part = *rest, *end = strstr(part, divider);

    *rest = end ? end + strlen(divider) : strchr(part, '\0');
    if (end)
        *end = '\0';
    return part;
}

const char *fuzz_file(const char *text)
{
    size_t length = strlen(text);

    has_file = pwrite(file, text, length, 0) == (ssize_t)length && ftruncate(file, (off_t)length) == 0;
    assert(has_file);
    return path;
}

void fuzz_environment(const char *lines)
{
    static char *none[] = { NULL };

    hp_strings_free(&environment);
    hp_strings_split(&environment, lines, "\n");
    environ = environment.at ? environment.at : none;
}

bool fuzz_survives(void (*work)(void *item), void *item)
{
    if (setjmp(after_exit) != 0) {
        may_exit = false;
        has_exited = true;
        return false;
    }
    may_exit = true;
    work(item);
    may_exit = false;
    return true;
}
