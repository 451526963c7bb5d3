/* The file holds "ID BEGAN-AT TEXT" and a NUL. Other releases read it too. */
#include "agent/sample/badge.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/child.h"
#include "system/os.h"

enum { BADGE_FD = HP_CHILD_FD + 1 };

static int own_badge = -1;

void hp_badge_open(void)
{
    own_badge = memfd_create("hproxy-badge", MFD_CLOEXEC);
}

/* The caller frees. */
static char *text_of(const Hp__Start *start)
{
    if (start->n_argv == 0)
        return hp_strdup(start->command);
    if (!start->is_task)
        return hp_join(start->argv, start->n_argv, " ");
    return hp_format("hproxy %s %s", start->argv[0], *start->program == '(' ? "" : start->program);
}

void hp_badge_write(const Hp__Start *start)
{
    char *text = text_of(start);
    char *badge = hp_format("%" PRIu64 "@%s %" PRId64 " %.*s", start->launch, start->origin, hp_clock(),
                            HP_LONGEST_COMMAND_LINE, text);

    if (pwrite(own_badge, badge, strlen(badge) + 1, 0) < 0) /* No badge is better than the last command's. */
        hp_close(&own_badge);
    free(badge);
    free(text);
}

int hp_badge_read(pid_t shepherd, struct hp_badge *badge)
{
    struct hp_buffer file = { 0 };

    hp_read_file(&file, "/proc/%d/fd/%d", shepherd, BADGE_FD);
    char *id = hp_buffer_text(&file), *rest = strchr(id, ' ');
    if (rest) {
        snprintf(badge->id, sizeof badge->id, "%.*s", (int)(rest - id), id);
        badge->began_at = strtoll(rest, &rest, 10);
        snprintf(badge->text, sizeof badge->text, "%s", rest + (*rest == ' '));
    }
    int result = rest ? 0 : -1;
    hp_buffer_free(&file);
    return result;
}
