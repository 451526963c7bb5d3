#include "agent/spawn/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/os.h"

enum { HEAD_SIZE = 256, MOST_SCRIPTS = 5 }; /* The kernel's own limits for scripts. */
enum { LOADER_SECONDS = 5 };

/* The start of a file, which says what can run it. */
union head {
    ElfW(Ehdr) elf;
    char text[HEAD_SIZE + 1];
};

struct attempt {
    char *const *variables;
    int exec_error;
};

static bool is_executable_file(const char *path)
{
    struct stat file;

    return access(path, X_OK) == 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

char *hp_executable_find(const char *name, char *const *variables, struct hp_error *error)
{
    struct hp_strings folders = { 0 };
    char *found = NULL;

    if (strchr(name, '/'))
        return hp_strdup(name);
    while (variables && *variables && !hp_after(*variables, "PATH="))
        variables++;
    hp_strings_split(&folders, variables && *variables ? hp_after(*variables, "PATH=") : "", ":");
    for (size_t i = 0; i < folders.count && !found; i++) {
        char *candidate = hp_format("%s/%s", folders.at[i], name);
        if (is_executable_file(candidate))
            found = candidate;
        else
            free(candidate);
    }
    hp_strings_free(&folders);
    if (!found)
        hp_fail(error, HP__CODE__PROGRAM, "there is no %s on the login's PATH", name);
    return found;
}

/* Each of the functions below returns what is amiss, for the caller to free, or NULL. */

static char *blame_folders(const char *path)
{
    char *cause = NULL;

    for (const char *slash = path; !cause && *slash && (slash = strchr(slash + 1, '/'));) {
        char *folder = hp_strndup(path, (size_t)(slash - path));
        if (access(folder, X_OK) < 0)
            cause = hp_format("cannot enter %s: %s", folder, strerror(errno));
        free(folder);
    }
    return cause;
}

static char *blame_access(const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0) {
        int failure = errno;
        char *cause = blame_folders(path);
        return cause ? cause : hp_strdup(strerror(failure));
    }
    if (is_executable_file(path))
        return NULL;
    if (!S_ISREG(file.st_mode))
        return hp_strdup(S_ISDIR(file.st_mode) ? "it is a folder" : "it is not a file");
    bool marked = file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
    return hp_strdup(marked ? "its owner or a noexec mount forbids it" : "it is not executable (chmod +x)");
}

/* With --list, a loader maps a program's libraries and runs none of its code. */
static char *ask_loader(char *loader, const char *path, char *const *variables)
{
    char real_path[PATH_MAX]; /* For $ORIGIN. */
    struct hp_buffer said = { 0 };
    int ends[2], status = 0;

    if (!realpath(path, real_path) || pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t pid = fork();
    if (pid == 0) {
        alarm(LOADER_SECONDS);
        dup2(ends[1], STDERR_FILENO);
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        execve(loader, (char *[]){ loader, "--list", real_path, NULL }, variables);
        _exit(0);
    }
    close(ends[1]);
    hp_read_all(ends[0], &said);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, &status, 0);

    static const char preface[] = "error while loading shared libraries: ";
    const char *words = strstr(hp_buffer_text(&said), preface);
    char *cause = NULL;
    if (status != 0 && words) {
        words += strlen(preface);
        cause = strstr(words, "No such file")
                    ? hp_format("its shared library %.*s is not found", (int)strcspn(words, ":"), words)
                    : hp_format("cannot load %.*s", (int)strcspn(words, "\n"), words);
    }
    hp_buffer_free(&said);
    return cause;
}

/* Leaves `loader` alone for a static program. */
static void read_loader(int fd, const ElfW(Ehdr) * elf, char loader[PATH_MAX])
{
    ElfW(Phdr) segment;

    for (size_t i = 0; i < elf->e_phnum; i++) {
        if (pread(fd, &segment, sizeof segment, (off_t)(elf->e_phoff + i * sizeof segment)) != sizeof segment)
            return;
        if (segment.p_type != PT_INTERP)
            continue;
        ssize_t got = pread(fd, loader, HP_MIN(segment.p_filesz, PATH_MAX - 1), (off_t)segment.p_offset);
        loader[HP_MAX(got, 0)] = '\0';
    }
}

static char *blame_binary(const char *path, int fd, const ElfW(Ehdr) * elf, const struct attempt *attempt)
{
    extern const ElfW(Ehdr) own __asm__("__ehdr_start"); /* From the linker. */
    char loader[PATH_MAX] = "";

    if (elf->e_machine != own.e_machine || elf->e_ident[EI_CLASS] != own.e_ident[EI_CLASS])
        return attempt->exec_error ? hp_strdup("it is built for another kind of processor") : NULL;
    read_loader(fd, elf, loader);
    if (!*loader)
        return NULL;
    if (!is_executable_file(loader))
        return hp_format("its loader %s is missing, so it was built for another system", loader);
    return attempt->exec_error ? NULL : ask_loader(loader, path, attempt->variables);
}

static char *blame_file(const char *path, const struct attempt *attempt, int depth);

static char *blame_interpreter(const char *name, const struct attempt *attempt, int depth)
{
    char *path = hp_executable_find(name, attempt->variables, &(struct hp_error){ 0 });
    char *inner = path ? blame_file(path, attempt, depth + 1) : hp_strdup("it is not on the login's PATH");
    char *cause = inner ? hp_format("its interpreter %s: %s", name, inner) : NULL;

    free(inner);
    free(path);
    return cause;
}

static char *blame_script(char *line, const struct attempt *attempt, int depth)
{
    struct hp_strings words = { 0 };
    char *cause = NULL;

    line[strcspn(line, "\n")] = '\0';
    if (strchr(line, '\r'))
        return hp_strdup("its #! line ends in a carriage return, as on Windows (dos2unix mends that)");
    hp_strings_split(&words, line, " \t");
    if (words.count > 0)
        cause = blame_interpreter(words.at[0], attempt, depth);
    /* With an option or an assignment, env may search elsewhere. */
    if (!cause && words.count == 2 && strcmp(basename(words.at[0]), "env") == 0 && *words.at[1] != '-' &&
        !strchr(words.at[1], '='))
        cause = blame_interpreter(words.at[1], attempt, depth);
    hp_strings_free(&words);
    return cause;
}

static char *blame_contents(const char *path, int fd, const struct attempt *attempt, int depth)
{
    union head head = { .text = "" };

    if (read(fd, &head, HEAD_SIZE) < 0)
        return NULL;
    if (hp_after(head.text, ELFMAG))
        return blame_binary(path, fd, &head.elf, attempt);
    if (hp_after(head.text, "#!"))
        return blame_script(head.text + 2, attempt, depth);
    if (attempt->exec_error != ENOEXEC) /* binfmt_misc knows more formats. */
        return NULL;
    return hp_strdup(hp_after(head.text, "\xef\xbb\xbf#!")
                         ? "a byte order mark hides its #! line (dos2unix mends that)"
                         : "it is not a binary, and has no #! line");
}

static char *blame_file(const char *path, const struct attempt *attempt, int depth)
{
    char *cause = depth > MOST_SCRIPTS ? hp_strdup("too many scripts run each other") : blame_access(path);
    int fd = cause ? -1 : open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0) /* A program can run without being readable. */
        cause = blame_contents(path, fd, attempt, depth);
    hp_close(&fd);
    return cause;
}

int hp_executable_blame(const char *path, char *const *variables, int exec_error, struct hp_error *error)
{
    char *cause = blame_file(path, &(struct attempt){ variables, exec_error }, 0);

    if (!cause && exec_error == 0)
        return 0;
    hp_fail(error, HP__CODE__PROGRAM, "cannot run %s: %s", path, cause ? cause : strerror(exec_error));
    free(cause);
    return -1;
}
