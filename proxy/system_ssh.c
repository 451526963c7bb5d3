#include "proxy/system_ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/launcher.h"
#include "proxy/outlet.h"
#include "proxy/ssh_options.h"
#include "proxy/trace/log.h"
#include "system/os.h"
#include "system/spawn.h"

enum { DEEPEST_INCLUDE = 16 }; /* As in OpenSSH. */

static bool is_this_program(const struct stat *file)
{
    struct stat self;

    return stat("/proc/self/exe", &self) == 0 && self.st_dev == file->st_dev && self.st_ino == file->st_ino;
}

/* Users put a link or script named ssh on their PATH that leads to hproxy. HPROXY_SSH names the ssh that
 * hproxy last ran, so if that has led back here, the search goes on after it. */
char *hp_ssh_find(void)
{
    const char *path = getenv("PATH"), *tried = getenv("HPROXY_SSH");
    struct hp_strings folders = { 0 };
    char *found = NULL;
    struct stat file;

    hp_strings_split(&folders, path ? path : "", ":");
    hp_strings_add(&folders, "/usr/bin");
    for (size_t i = 0; i < folders.count && !found; i++) {
        char *candidate = hp_format("%s/ssh", folders.at[i]);
        bool may_be_ssh = !tried || i + 1 == folders.count;
        if (tried && strcmp(candidate, tried) == 0)
            tried = NULL;
        if (may_be_ssh && stat(candidate, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & 0111) &&
            !is_this_program(&file))
            found = candidate;
        else
            free(candidate);
    }
    hp_strings_free(&folders);
    return found ? found : hp_strdup("");
}

static void stamp_config(struct hp_ssh_stamp *stamp, const char *path, const char *folder, int depth);

/* What the token at the front of `text` stands for, or NULL if it stands for itself. */
static const char *widen_token(const char *text, bool is_first, size_t *length)
{
    if (hp_after(text, "${") && strchr(text, '}')) {
        *length = strcspn(text, "}") + 1;
        char *name = hp_strndup(text + 2, *length - 3);
        const char *value = getenv(name);
        free(name);
        return value;
    }
    *length = text[0] == '%' && text[1] ? 2 : 1;
    if (hp_after(text, "%d") || (is_first && hp_after(text, "~/")))
        return getenv("HOME");
    return *length == 2 ? "*" : NULL;
}

/* A pattern for all that an Include can mean, whatever the host. The caller frees. */
static char *widen_tokens(const char *text)
{
    struct hp_buffer pattern = { 0 };

    for (size_t length; *text; text += length) {
        const char *value = widen_token(text, pattern.length == 0, &length);
        hp_buffer_add(&pattern, value ? value : text, value ? strlen(value) : length);
    }
    return hp_buffer_text(&pattern);
}

static void stamp_include(struct hp_ssh_stamp *stamp, const char *text, const char *folder, int depth)
{
    char *pattern = widen_tokens(text), *full = hp_format("%s/%s", *pattern == '/' ? "" : folder, pattern);
    glob_t files;

    if (glob(full, 0, NULL, &files) == 0) {
        for (size_t i = 0; i < files.gl_pathc; i++)
            stamp_config(stamp, files.gl_pathv[i], folder, depth + 1);
        globfree(&files);
    }
    free(full);
    free(pattern);
}

/* ssh replaces ${NAME} in many values, and since 10.0 in User and SetEnv. */
static uint64_t stamp_variables(uint64_t stamp, const char *text)
{
    for (size_t length; (text = strstr(text, "${")); text += length) {
        const char *value = widen_token(text, false, &length);
        if (value)
            stamp = hp_hash(stamp, value, strlen(value) + 1);
    }
    return stamp;
}

/* Such a `Match` can choose differently from one call to the next. */
static bool runs_program(const char *line)
{
    struct hp_strings words = { 0 };
    bool found = false;

    hp_strings_split(&words, strncasecmp(line, "match", strlen("match")) == 0 ? line : "", " \t\r=\"!");
    for (size_t i = 1; i < words.count; i++)
        found |= hp_matches_any("exec,localnetwork", words.at[i]);
    hp_strings_free(&words);
    return found;
}

/* Hashes the text too: a file system's clock may not tell two quick edits apart. */
static void stamp_config(struct hp_ssh_stamp *stamp, const char *path, const char *folder, int depth)
{
    struct hp_buffer text = { 0 };

    if (depth > DEEPEST_INCLUDE || hp_read_file(&text, "%s", path) < 0)
        return;
    stamp->hash = hp_hash(hp_stamp_file(stamp->hash, path), text.bytes, text.length);
    for (char *rest = hp_buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " \t");
        if (*line == '#')
            continue;
        stamp->hash = stamp_variables(stamp->hash, line);
        stamp->has_variables |= strstr(line, "${") != NULL;
        stamp->runs_programs |= runs_program(line);
        if (strncasecmp(line, "include", strlen("include")) != 0)
            continue;
        struct hp_strings patterns = { 0 };
        line += strlen("include");
        hp_ssh_split_words(&patterns, line + strspn(line, " \t="));
        for (size_t i = 0; i < patterns.count; i++)
            stamp_include(stamp, patterns.at[i], folder, depth);
        hp_strings_free(&patterns);
    }
    hp_buffer_free(&text);
}

/* ssh takes this from passwd's home, but what it includes from $HOME. */
static char *users_config(const struct hp_rendezvous *rendezvous, const char *folder)
{
    char *name = hp_format("%s/" HP_SSH_CONFIG_LINK, rendezvous->directory), file[PATH_MAX];
    ssize_t length = *rendezvous->directory ? readlink(name, file, sizeof file) : 0;

    free(name);
    return length > 0 ? hp_strndup(file, (size_t)length) : hp_format("%s/config", folder);
}

struct hp_ssh_stamp hp_ssh_stamp(const struct hp_command_line *line, const struct hp_rendezvous *rendezvous)
{
    const char *home = getenv("HOME");
    char *folder = hp_format("%s/.ssh", home ? home : ""), *users = users_config(rendezvous, folder);
    struct hp_ssh_stamp stamp = { 0 };

    stamp_config(&stamp, users, folder, 0);
    stamp_config(&stamp, "/etc/ssh/ssh_config", "/etc/ssh", 0);
    for (size_t i = 1; i < line->ssh_options.count; i++) {
        stamp.hash = stamp_variables(stamp.hash, line->ssh_options.at[i]);
        if (strcmp(line->ssh_options.at[i - 1], "-F") == 0)
            stamp_config(&stamp, line->ssh_options.at[i], folder, 0);
    }
    free(users);
    free(folder);
    return stamp;
}

static bool can_run(char *ssh)
{
    static const int fds[] = { HP_FD_NULL, HP_FD_CAPTURED, HP_FD_CAPTURED, HP_FD_NULL };
    struct hp_buffer said = { 0 };

    hp_capture((char *[]){ ssh, "-V", NULL }, environ, fds, &said);
    bool runs = strstr(hp_buffer_text(&said), "OpenSSH_");
    hp_buffer_free(&said);
    return runs;
}

/* One such as conda's may hold a libcrypto that ssh cannot load. */
static void drop_harmful_library_path(char *ssh)
{
    const char *value = getenv("LD_LIBRARY_PATH");

    if (!value || can_run(ssh))
        return;
    char *path = hp_strdup(value);
    unsetenv("LD_LIBRARY_PATH");
    if (!can_run(ssh))
        setenv("LD_LIBRARY_PATH", path, 1);
    free(path);
}

void hp_ssh_hand_over(const struct hp_command_line *line, const char *reason)
{
    struct hp_strings argv = { 0 };
    char *ssh = hp_ssh_find();

    hp_log_open(line);
    hp_log(HP_TOPIC(SSH, 1), "handing over to ssh: %s", reason);
    hp_outlets_drain();
    if (!*ssh)
        hp_fatal("this call needs the system's ssh (%s), which is not on PATH; install OpenSSH's client",
                 reason);
    if (line->config.settings.timeout > 0) { /* It ends with our own status for that, 124. */
        hp_strings_split(&argv, "timeout --foreground", " ");
        hp_strings_take(&argv, hp_format("%f", hp_seconds(line->config.settings.timeout)));
    }
    hp_strings_add(&argv, ssh);
    if (hp_launcher_of(&line->words) != HP_NO_LAUNCHER) {
        hp_close_from(STDERR_FILENO + 1);
        hp_strings_add(&argv, "-oBatchMode=yes");
    }
    hp_strings_add_all(&argv, line->for_ssh.at, line->for_ssh.count);
    setenv("HPROXY_SSH", ssh, 1);
    drop_harmful_library_path(ssh);
    execvp(argv.at[0], argv.at);
    hp_fatal("cannot run %s: %s", argv.at[0], strerror(errno));
}

bool hp_ssh_could_prompt(const struct hp_command_line *line)
{
    if (line->batch || hp_launcher_of(&line->words) != HP_NO_LAUNCHER)
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);
    bool in_foreground = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
    hp_close(&terminal);
    return in_foreground || getenv("SSH_ASKPASS");
}
