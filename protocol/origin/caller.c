/* Who asked, with which settings and credentials. */
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

static char *identity_of(const Hp__Request *request)
{
    /* These choose the credentials, and how names are resolved. */
    static const char *const chosen_by[] = { "HOME",        "SSH_AUTH_SOCK", "KRB5CCNAME", "KRB5_CONFIG",
                                             "HOSTALIASES", "LOCALDOMAIN",   "RES_OPTIONS" };
    struct hp_strings parts = { 0 };

    hp_strings_add_all(&parts, (char *[]){ request->ssh_path, request->agent_path }, 2);
    for (size_t i = 0; i < HP_COUNT(chosen_by); i++) {
        const char *value = hp_variable(request->environment, request->n_environment, chosen_by[i]);
        hp_strings_add(&parts, value ? value : "");
    }
    for (size_t i = 0; i < request->n_settings; i++)
        if (hp_assignment_has(request->settings[i], HP_SETTING_IDENTITY))
            hp_strings_add(&parts, request->settings[i]);
    hp_strings_add_all(&parts, request->ssh_options, request->n_ssh_options);
    char *identity = hp_join(parts.at, parts.count, "\n");
    hp_strings_free(&parts);
    return identity;
}

static void caller_free(struct hp_caller *caller)
{
    hp_message_free(caller->request);
    free(caller->identity);
    free(caller);
}

struct hp_caller *hp_caller_new(const Hp__Request *request, struct hp_error *error)
{
    struct hp_caller *caller = hp_alloc(sizeof *caller);

    caller->request = hp_message_copy(request);
    caller->identity = identity_of(request);
    if (hp_settings_parse(&caller->settings, caller->request->settings, request->n_settings, error) < 0) {
        caller_free(caller);
        return NULL;
    }
    return caller;
}

void hp_caller_set(struct hp_caller **holder, struct hp_caller *caller)
{
    if (caller)
        caller->holders++;
    if (*holder && --(*holder)->holders == 0)
        caller_free(*holder);
    *holder = caller;
}

uint64_t hp_caller_hash(const struct hp_caller *caller, bool with_environment)
{
    const Hp__Request *request = caller->request;
    uint64_t hash = hp_hash(0, request->directory, strlen(request->directory) + 1);

    for (size_t i = 0; with_environment && i < request->n_environment; i++)
        hash = hp_hash(hash, request->environment[i], strlen(request->environment[i]) + 1);
    return hash;
}

/* Of two that have the same identity. */
bool hp_callers_log_in_alike(const struct hp_caller *a, const struct hp_caller *b)
{
    if (a == b)
        return true;
    return a->request->ssh_stamp == b->request->ssh_stamp &&
           strcmp(a->request->prompter, b->request->prompter) == 0 &&
           hp_caller_hash(a, true) == hp_caller_hash(b, true) && a->request->extras == b->request->extras &&
           a->settings.connect_timeout == b->settings.connect_timeout &&
           a->settings.start_timeout == b->settings.start_timeout;
}
