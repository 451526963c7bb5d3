/* A configuration file, and the environment. The agent must accept whatever the client has accepted. */
#include "proxy/config.h"
#include "tests/fuzz/fuzz.h"

static void complete(void *config)
{
    hp_config_complete(config);
}

static void check_passing_on(const struct hp_config *config)
{
    struct hp_strings assignments = hp_config_assignments(config), variables = { 0 };
    struct hp_settings settings;
    struct hp_error error = { 0 };

    hp_settings_parse(&settings, assignments.at, assignments.count, &error);
    assert(error.code == HP__CODE__NONE && settings.fanout == config->settings.fanout &&
           settings.lost_after == config->settings.lost_after);
    hp_config_export(config, &variables);
    hp_strings_free(&assignments);
    hp_strings_free(&variables);
}

void fuzz(char *input, size_t length)
{
    struct hp_config config = { 0 };

    (void)length;
    fuzz_file(fuzz_part(&input));
    fuzz_environment(input);
    if (fuzz_survives(complete, &config))
        check_passing_on(&config);
    for (size_t i = 0; i < HP_MOST_SETTINGS; i++) {
        free(config.choices[i].value);
        free(config.choices[i].source);
    }
}
