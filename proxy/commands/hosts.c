#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/options.h"

static const struct hp_option options[] = {
    { .name = "--fold", .help = "as one folded list" },
    { .name = "--count", .help = "only how many there are" },
    { .name = "--json", .help = "as JSON, with their slots" },
    { 0 },
};

static void check_one_form(const struct hp_command_line *line)
{
    const char *chosen = NULL;

    for (const struct hp_option *option = options; option->name; option++) {
        if (hp_option(line, option->name) && chosen)
            hp_fatal("%s cannot be used with %s; choose one", option->name, chosen);
        chosen = hp_option(line, option->name) ? option->name : chosen;
    }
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

static int hosts_main(struct hp_command_line *line)
{
    const char *text = line->words.count == 1 ? line->words.at[0] : NULL;
    struct hp_hosts hosts = { 0 };
    struct hp_error error = { 0 };

    check_one_form(line);
    if (line->words.count > 1)
        hp_fatal("`hproxy hosts` does not take \"%s\"; hosts are separated by commas", line->words.at[1]);
    if (!text)
        hp_fatal("`hproxy hosts` needs a list of hosts, @FILE or @job");
    bool is_list = *text != '@'; /* Which may be empty, and whose repeats are shown as written. */
    if ((is_list ? hp_hosts_expand : hp_hosts_read)(&hosts, text, &error) < 0)
        hp_fatal("%s", error.why);
    if (!is_list || hp_option(line, "--count") || line->json)
        hp_hosts_merge(&hosts);
    if (line->json) {
        print_json(&hosts);
    } else if (hp_option(line, "--count")) {
        printf("%zu\n", hosts.names.count);
    } else if (hp_option(line, "--fold")) {
        char *list = hp_hosts_fold_portably(hosts.names.at, hosts.names.count);
        puts(list);
        free(list);
    } else {
        for (size_t i = 0; i < hosts.names.count; i++)
            puts(hosts.names.at[i]);
    }
    hp_hosts_free(&hosts);
    return 0;
}

const struct hp_subcommand hp_hosts_subcommand = {
    .name = "hosts",
    .arguments = "HOSTS",
    .summary = "the names in a list, one a line",
    .words = HP_SOME_WORDS,
    .options = options,
    .main = hosts_main,
};
