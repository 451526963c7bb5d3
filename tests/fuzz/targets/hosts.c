/* HOSTS as typed; a scheduler's variables; and a file. What is read must fold to a list that reads the same.
 */
#include "proxy/hosts/hosts.h"

#include "tests/fuzz/fuzz.h"

static void check_folding(const struct hp_strings *names)
{
    struct hp_hosts again = { 0 };
    char *folded = hp_hosts_fold(names->at, names->count);
    struct hp_error error = { 0 };

    if (hp_hosts_expand(&again, folded, &error) < 0) {
        assert(strstr(error.why, "limit")); /* The harness has a low one. */
    } else {
        assert(again.names.count == names->count);
        for (size_t i = 0; i < names->count; i++)
            assert(strcmp(again.names.at[i], names->at[i]) == 0);
    }
    hp_hosts_free(&again);
    free(folded);
}

void fuzz(char *input, size_t length)
{
    const char *text = fuzz_part(&input);
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };

    (void)length;
    fuzz_environment(fuzz_part(&input));
    fuzz_file(input);
    if (hp_hosts_read(&hosts, text, &error) < 0) {
        assert(hosts.names.count == 0 && *error.why);
        return;
    }
    assert(hosts.names.count > 0);
    for (size_t i = 0; i < hosts.names.count; i++) /* ssh would take it for an option. */
        assert(*hosts.names.at[i] && *hosts.names.at[i] != '-');
    hp_hosts_merge(&hosts);
    check_folding(&hosts.names);
    hp_hosts_free(&hosts);
}
