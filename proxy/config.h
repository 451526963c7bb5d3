/* The call's settings, and where each came from: a flag, HPROXY_NAME, the user's file, or the system's.
 * A bad one is fatal. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/settings.h"

enum { HP_MOST_SETTINGS = 48 };

/* Starts zeroed. Indexed like hp_setting_table; NULL for a setting at its default. */
struct hp_config {
    struct hp_settings settings;
    struct hp_choice {
        char *value, *source;
        bool from_file;
    } choices[HP_MOST_SETTINGS];
};

/* The first value given for a setting stands, so flags go in before hp_config_complete. */
void hp_config_choose(struct hp_config *config, const char *name, const char *value, const char *source);
/* The same, but a bad value is returned as an error. */
int hp_config_offer(struct hp_config *config, const char *name, const char *value, const char *source,
                    struct hp_error *error);
void hp_config_complete(struct hp_config *config);
void hp_config_be_verbose(struct hp_config *config, const char *source); /* Unless `verbose` is set. */

struct hp_strings hp_config_assignments(const struct hp_config *config); /* NAME=VALUE, for the agent. */
/* Adds HPROXY_NAME=VALUE for what nested calls should inherit, and could not read from a file. */
void hp_config_export(const struct hp_config *config, struct hp_strings *variables);
