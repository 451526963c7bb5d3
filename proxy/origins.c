#include "proxy/origins.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "system/os.h"

#define OTHERS_ANSWER_WITHIN (3 * HP_SECOND)

static bool call_has_failed;

struct hp_command_line hp_origin_line(const struct hp_command_line *line,
                                      const struct hp_known_origin *origin)
{
    struct hp_command_line aimed = *line;

    aimed.origin = origin->socket;
    return aimed;
}

static void note_failure(void *context, size_t host, const Hp__Result *result)
{
    (void)context;
    (void)host;
    (void)result;
    call_has_failed = true;
}

bool hp_origin_ask(const struct hp_command_line *line, const struct hp_known_origin *origin,
                   struct hp_listener listener)
{
    struct hp_command_line asking = hp_origin_line(line, origin);

    asking.hosts = asking.words = (struct hp_strings){ 0 };
    if (origin->socket) {
        asking.config.settings.start_timeout = HP_MAX(OTHERS_ANSWER_WITHIN, line->patience);
        listener.result = note_failure;
    }
    call_has_failed = false;
    if (hp_call(&asking, &listener) != 0)
        exit(HP_EXIT_FAILURE);
    return !call_has_failed;
}

static void keep_tree(void *context, const Hp__Status *tree)
{
    *(Hp__Status **)context = hp_message_copy(tree);
}

/* Takes the origin's socket. One that has ended meanwhile is left out. */
static void add(struct hp_origins *origins, const struct hp_command_line *line, struct hp_known_origin origin,
                pid_t pid)
{
    struct hp_command_line asking = *line;

    asking.action = HP_STATUS;
    if (hp_origin_ask(&asking, &origin,
                      (struct hp_listener){ .context = &origin.tree, .status = keep_tree }) &&
        !origin.tree) {
        free(origin.socket);
        return;
    }
    origin.name = origin.tree ? hp_format("%s:%u", origin.tree->host, origin.tree->pid)
                              : hp_format("%s:%d", hp_host_name(), pid);
    origins->at = hp_grow(origins->at, origins->count, sizeof origin);
    origins->at[origins->count++] = origin;
}

static int precedence_of(const struct hp_known_origin *origin)
{
    if (!origin->socket)
        return 0;
    if (!origin->tree || origin->tree->retired)
        return 3;
    return origin->is_logins ? 2 : 1;
}

static int compare_origins(const void *left, const void *right)
{
    const struct hp_known_origin *a = left, *b = right;
    int order = precedence_of(a) - precedence_of(b);

    return order ? order : strverscmp(a->name, b->name);
}

struct hp_agent_sockets hp_origins_list_sockets(const struct hp_command_line *line)
{
    struct hp_rendezvous rendezvous;
    size_t kept = 0;

    hp_rendezvous_init(&rendezvous, line->config.settings.runtime_dir, line->config.settings.job);
    struct hp_agent_sockets sockets = hp_agent_sockets_list(&rendezvous);
    for (size_t i = 0; i < sockets.count; i++)
        if (sockets.at[i].is_in_scope)
            sockets.at[kept++] = sockets.at[i];
    sockets.count = kept;
    return sockets;
}

struct hp_origins hp_origins_find(const struct hp_command_line *line)
{
    /* Listed first, so that an origin of ours that starts meanwhile is not taken for another's. */
    struct hp_agent_sockets sockets = hp_origins_list_sockets(line);
    struct hp_origins origins = { 0 };

    add(&origins, line, (struct hp_known_origin){ 0 }, 0);
    pid_t own = origins.count > 0 ? (pid_t)origins.at[0].tree->pid : 0;
    for (size_t i = 0; i < sockets.count; i++) {
        const struct hp_agent_socket *other = &sockets.at[i];
        if (other->pid != own)
            add(&origins, line,
                (struct hp_known_origin){ .socket = hp_strdup(other->name), .is_logins = other->is_logins },
                other->pid);
    }
    if (origins.count > 0)
        qsort(origins.at, origins.count, sizeof *origins.at, compare_origins);
    free(sockets.at);
    return origins;
}

void hp_origins_free(struct hp_origins *origins)
{
    for (size_t i = 0; i < origins->count; i++) {
        free(origins->at[i].name);
        free(origins->at[i].socket);
        hp_message_free(origins->at[i].tree);
    }
    free(origins->at);
    *origins = (struct hp_origins){ 0 };
}

const struct hp_known_origin *hp_origins_own(const struct hp_origins *origins)
{
    return origins->count > 0 && !origins->at[0].socket ? origins->at : NULL;
}

void hp_origins_tell_silent(const struct hp_origins *origins)
{
    for (size_t i = 0; i < origins->count; i++)
        if (!origins->at[i].tree)
            fprintf(stderr, "hproxy: your agent %s does not answer, so its hosts and launches are left out\n",
                    origins->at[i].name);
}
