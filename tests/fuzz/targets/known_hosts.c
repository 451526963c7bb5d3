/* What `ssh -G` prints, and the known_hosts file that it names. */
#include "agent/bootstrap/known_hosts.h"

#include "tests/fuzz/fuzz.h"

void fuzz(char *input, size_t length)
{
    struct hp_ssh_config config = { 0 };

    (void)length;
    hp_strings_split(&config.lines, fuzz_part(&input), "\r\n");
    fuzz_file(input);
    struct hp_strings keys = hp_known_keys(&config);
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = strchr(keys.at[i], ' ');
        assert(key && strstr(input, key + 1));
    }
    hp_strings_free(&keys);
    hp_strings_free(&config.lines);
}
