/* What `hproxy hosts` prints. */
#pragma once

#include <stdbool.h>

enum hp_hosts_form { HP_HOSTS_NAMES, HP_HOSTS_FOLDED, HP_HOSTS_COUNT, HP_HOSTS_JSON };

/* Takes --fold, --count or --json, if `option` is one. A second one is fatal. */
bool hp_hosts_form_choose(enum hp_hosts_form *form, const char *option);
void hp_hosts_show(const char *text, enum hp_hosts_form form); /* A mistake in `text` is fatal. */
