#include "agent/bootstrap/forced.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/child.h"
#include "system/os.h"

const struct hp_error hp_forced_by_key = { HP__CODE__FORCED, "sshd forces a command on this key" };

/* The second wording is that of sshd before 7.7. */
bool hp_forced_is_announced(const char *message)
{
    return strstr(hp_after_label(message, ": key options:"), " command") ||
           hp_after(message, "Forced command");
}

char *hp_forced_note_path(const struct hp_ssh_config *config)
{
    static const char *const choosers[] = { "user ",      "hostname ",     "port ",
                                            "proxyjump ", "proxycommand ", "identityfile " };
    const char *home = getenv("HOME");
    uint64_t hash = 0;

    for (size_t i = 0; i < config->lines.count; i++)
        for (size_t j = 0; j < HP_COUNT(choosers); j++)
            if (hp_after(config->lines.at[i], choosers[j]))
                hash = hp_hash(hash, config->lines.at[i], strlen(config->lines.at[i]) + 1);
    return home && *home == '/' ? hp_format("%s/.local/state/hproxy/forced/%016" PRIx64, home, hash)
                                : hp_strdup("");
}

int hp_forced_recall(const char *path, struct hp_error *error)
{
    struct hp_buffer note = { 0 };
    int result = hp_read_file(&note, "%s", path) < 0
                     ? 0
                     : hp_fail(error, HP__CODE__FORCED, "at an earlier login, %s", hp_buffer_text(&note));

    hp_buffer_free(&note);
    return result;
}

static void on_written(void *item, int wait_status)
{
    (void)item;
    (void)wait_status;
}

/* The home directory may hang, so a child writes there. */
void hp_forced_remember(const char *path, const char *why)
{
    if (!*path || hp_child_fork("hproxy-login", (int[]){ -1, -1, -1, -1 }, on_written, NULL) != 0)
        return;
    hp_make_parents(hp_strdup(path), 0700);
    _exit(hp_write_all(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), why, strlen(why)) < 0);
}
