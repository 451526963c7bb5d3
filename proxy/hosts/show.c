#include "proxy/hosts/show.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"

static const char *const options[] = {
    [HP_HOSTS_FOLDED] = "--fold", [HP_HOSTS_COUNT] = "--count", [HP_HOSTS_JSON] = "--json"
};

bool hp_hosts_form_choose(enum hp_hosts_form *form, const char *option)
{
    for (size_t i = HP_HOSTS_FOLDED; i < HP_COUNT(options); i++) {
        if (strcmp(option, options[i]) != 0)
            continue;
        if (*form != HP_HOSTS_NAMES && *form != i)
            hp_fatal("%s cannot be used with %s; choose one", option, options[*form]);
        *form = (enum hp_hosts_form)i;
        return true;
    }
    return false;
}

/* A host at a time: a million of jansson's objects would take half a gigabyte. */
static void print_json(const struct hp_hosts *hosts)
{
    size_t slots = 0;

    fputs("{\n  \"hosts\": [", stdout);
    for (size_t i = 0; i < hosts->names.count; i++) {
        json_t *name = json_string(hosts->names.at[i]);
        printf("%s\n    {\"host\": ", i > 0 ? "," : "");
        json_dumpf(name, stdout, JSON_ENCODE_ANY);
        printf(", \"slots\": %zu}", hosts->slots[i]);
        json_decref(name);
        slots += hosts->slots[i];
    }
    printf("\n  ],\n  \"slots\": %zu\n}\n", slots);
}

void hp_hosts_show(const char *text, enum hp_hosts_form form)
{
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };
    bool is_list = *text != '@'; /* Which may be empty, and whose repeats are shown as written. */

    if ((is_list ? hp_hosts_expand : hp_hosts_read)(&hosts, text, &error) < 0)
        hp_fatal("%s", error.why);
    if (!is_list || form == HP_HOSTS_COUNT || form == HP_HOSTS_JSON)
        hp_hosts_merge(&hosts);
    if (form == HP_HOSTS_JSON) {
        print_json(&hosts);
    } else if (form == HP_HOSTS_COUNT) {
        printf("%zu\n", hosts.names.count);
    } else if (form == HP_HOSTS_FOLDED) {
        char *list = hp_hosts_fold(hosts.names.at, hosts.names.count);
        puts(list);
        free(list);
    } else {
        for (size_t i = 0; i < hosts.names.count; i++)
            puts(hosts.names.at[i]);
    }
    hp_hosts_free(&hosts);
}
