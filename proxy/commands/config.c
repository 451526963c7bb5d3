#include <stdio.h>

#include "proxy/command_line.h"
#include "proxy/json.h"

static int config_main(struct hp_command_line *line)
{
    json_t *settings = json_object();

    for (size_t i = 0; i < hp_setting_count; i++) {
        const struct hp_choice *choice = &line->config.choices[i];
        const char *name = hp_setting_table[i].name, *source = choice->value ? choice->source : "default";
        const char *value = choice->value ? choice->value : hp_setting_table[i].fallback;
        if (line->json)
            json_object_set_new(
                settings, name,
                json_pack("{so so}", "value", hp_json_text(value), "source", hp_json_text(source)));
        else
            printf("%-17s = %-12s # %s\n", name, value, source);
    }
    if (line->json)
        hp_json_print(settings);
    else
        json_decref(settings);
    return 0;
}

const struct hp_subcommand hp_config_subcommand = {
    .name = "config",
    .arguments = "",
    .summary = "each setting, and where it came from",
    .options = (const struct hp_option[]){ HP_JSON_OPTION, { 0 } },
    .main = config_main,
};
