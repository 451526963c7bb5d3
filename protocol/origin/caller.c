/* Who asked, with which settings and credentials. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/base/text.h"
#include "protocol/origin/private.h"

static char *identity_of(const Hp__Request *request)
{
    struct hp_strings parts = { 0 };

    hp_strings_take(&parts, hp_format("%" PRIx64, request->ssh_stamp));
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

bool hp_callers_log_in_alike(const struct hp_caller *a, const struct hp_caller *b)
{
    static const char *const credentials[] = { "SSH_AUTH_SOCK", "KRB5CCNAME" };

    for (size_t i = 0; a != b && i < HP_COUNT(credentials); i++) {
        const char *of_a = hp_variable(a->request->environment, a->request->n_environment, credentials[i]);
        const char *of_b = hp_variable(b->request->environment, b->request->n_environment, credentials[i]);
        if (strcmp(of_a ? of_a : "", of_b ? of_b : "") != 0)
            return false;
    }
    return a->request->extras == b->request->extras &&
           a->settings.connect_timeout == b->settings.connect_timeout &&
           a->settings.start_timeout == b->settings.start_timeout;
}
