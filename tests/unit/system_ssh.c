#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

#include "protocol/ssh_symptoms.h"
#include "proxy/system_ssh.h"
#include "system/os.h"
#include "tests/unit/remove_tree.h"

static void put(const char *name, const char *text)
{
    char *path = hp_format("%s/%s", getenv("HOME"), name);

    hp_make_parents(path, 0700);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static const struct hp_rendezvous no_agent = { .directory = "/nowhere" };

TEST(an_edit_is_noticed_in_a_file_that_is_included_by_any_name)
{
    static const char *const configurations[] = {
        "Include ../site/n1.conf",      "Include ~/site/*",
        "Include %d/site/%h.conf",      "Include ~/${SITE}/n1.*",
        "Include ${HOME}/site/n1.conf",
    };
    static const struct hp_command_line line;
    char home[] = "/tmp/hproxy-home.XXXXXX";

    setenv("HOME", mkdtemp(home), 1);
    setenv("SITE", "site", 1);
    for (size_t i = 0; i < HP_COUNT(configurations); i++) {
        put(".ssh/config", configurations[i]);
        put("site/n1.conf", "HostName old");
        uint64_t before = hp_ssh_stamp(&line, &no_agent).hash;
        assert_int_equal(hp_ssh_stamp(&line, &no_agent).hash, before);
        put("site/n1.conf", "HostName new");
        assert_int_not_equal(hp_ssh_stamp(&line, &no_agent).hash, before);
    }
    remove_tree(home);
}

TEST(a_jump_hosts_banner_is_not_taken_for_a_revoked_key)
{
    struct hp_error error = { 0 };

    hp_ssh_recognize("Access may be revoked.\nalice@n1: Permission denied (password).\n", &error);
    assert_int_equal(error.code, HP__CODE__DENIED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_is_noticed_in_a_file_that_is_included_by_any_name),
        cmocka_unit_test(a_jump_hosts_banner_is_not_taken_for_a_revoked_key),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
