#include "agent/bootstrap/finder.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/os.h"

/* It is one line, since csh cannot quote more. $0 is the agent's path, $1 says whether the user has named it,
 * and $2 lists those who are trusted. */
static const char script[] =
    /* A forced command has passed this one on, but would never see those that an agent starts. */
    "case $SSH_ORIGINAL_COMMAND in *hproxy-looks-for-*) echo \"sshd forces a command\" >&2; exit 1;; esac; "
    /* The quotes keep a refusal that repeats this script from looking like its output. */
    "echo hproxy-looks-for-\"its-agent\"; "
    "test \"$1\" = named && test -x \"$0\" && shift 2 && exec \"$0\" \"$@\"; "
    "trusted=$2; shift 2; "
    "refuse() { echo \"$program is not run, since $*.\" >&2; exit 1; }; "
    /* Reads what stat says of our own process, and then of each file. */
    "judge() { IFS=: read -r mode me rest; "
    "while IFS=: read -r mode uid user gid group file; do "
    "test \"$user\" = UNKNOWN && user=$uid; test \"$group\" = UNKNOWN && group=$gid; "
    "test \"$uid\" = \"$me\" || case $trusted in *:u=\"$user\":*) ;; *) refuse \"$file belongs to $user\";; "
    "esac; "
    /* In a sticky folder, others cannot replace what is not theirs. A user's private group is that user. */
    "case $mode in l*|d????????[tT]) ;; ????????w?) refuse \"anyone can write to $file\";; "
    "?????w*) case ${trusted}g=$user: in *:g=\"$group\":*) ;; "
    "*) refuse \"the group $group can write to $file\";; esac;; esac; done; }; "
    /* Prints the real path if both it and the given one pass. Each is read from the top down. */
    "vet() { PATH=/usr/bin:/bin:$PATH; real=$(readlink -f \"$program\") || exit; set --; "
    "for part in \"$real\" \"$program\"; do "
    "while test \"$part\"; do set -- \"$part\" \"$@\"; part=${part%/*}; done; done; "
    "facts=$(stat -c %A:%u:%U:%g:%G:%n /proc/$$ / \"$@\") && printf \"%s\\n\" \"$facts\" | judge && "
    "printf %s \"$real\"; }; "
    "last=; for program in \"$0\" \"\"; do program=${program:-$(command -v hproxy-agent)}; "
    "case $program in \"$last\") ;; /*) test -x \"$program\" && last=$program && real=$(vet) && "
    "exec \"$real\" \"$@\";; esac; done; "
    "test \"$last\" || echo \"there is no $0, and no hproxy-agent on PATH\" >&2; exit 127";

/* By number too, for a host that has no name for it. */
static void trust(struct hp_buffer *list, char kind, unsigned id, const char *name)
{
    hp_buffer_add_format(list, "%c=%u:", kind, id);
    if (name)
        hp_buffer_add_format(list, "%c=%s:", kind, name);
}

static void trust_keepers_of(struct hp_buffer *list, const char *path)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return;
    if (file.st_uid != 0 && file.st_uid != geteuid()) {
        const struct passwd *owner = getpwuid(file.st_uid);
        trust(list, 'u', file.st_uid, owner ? owner->pw_name : NULL);
    }
    if (file.st_gid != 0 && (file.st_mode & (S_IWGRP | S_ISVTX)) == S_IWGRP) {
        const struct group *group = getgrgid(file.st_gid);
        trust(list, 'g', file.st_gid, group ? group->gr_name : NULL);
    }
}

/* It goes by the program that runs, not by the agent's path, which on a relay may be a stranger's. */
static char *list_trusted(void)
{
    struct hp_buffer list = { 0 };
    char *path = hp_program_path(0);

    hp_buffer_add_text(&list, ":");
    trust(&list, 'u', 0, "root");
    trust(&list, 'g', 0, "root");
    for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
        *end = '\0';
        trust_keepers_of(&list, *path ? path : "/");
    }
    free(path);
    return hp_buffer_text(&list);
}

void hp_finder_add(struct hp_strings *words, const char *agent_path, const struct hp_settings *settings)
{
    hp_strings_add_all(words, (char *[]){ "/bin/sh", "-c", (char *)script, (char *)agent_path }, 4);
    hp_strings_add(words, *settings->agent_path ? "named" : "guessed");
    hp_strings_take(words, list_trusted());
}
