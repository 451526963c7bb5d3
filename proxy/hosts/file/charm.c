/* A Charm++ node list. Its lines are `group NAME`, `host NAME` or neither, and then options. As for charmrun,
 * the hosts are those of the group main. */
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"

static bool begins_with(char *const *words, const char *keyword)
{
    return strcmp(words[0], keyword) == 0 && words[1];
}

bool hp_is_charm_node_list(struct hp_lines *lines)
{
    bool has_line;

    do
        has_line = hp_lines_next(lines, &(struct hp_error){ 0 });
    while (has_line && lines->comment);
    char *const *words = lines->words.at;
    /* In `host 4` and `host slots=4` it is a host's name. */
    bool is_charm = has_line && (hp_after(words[0], "++") ||
                                 ((begins_with(words, "group") || begins_with(words, "host")) &&
                                  !hp_is_number(words[1]) && !strchr(words[1], '=')));
    hp_lines_rewind(lines);
    return is_charm;
}

static void set_login(struct hp_charm_options *options, const char *login)
{
    free(options->login);
    options->login = login && strcmp(login, "*") != 0 ? hp_strdup(login) : NULL;
}

static void inherit(struct hp_charm_options *options, const struct hp_charm_options *from)
{
    options->cpus = from->cpus;
    set_login(options, from->login);
}

/* Those that are passed over say how charmrun starts its own program. */
static int take_options(struct hp_charm_options *options, char *const *words, struct hp_error *error)
{
    while (*words) {
        const char *name = *words + strspn(*words, "+");
        size_t values = strcmp(name, "pathfix") == 0 ? 2 : 1;
        if (!hp_matches_any("cpus,login,shell,speed,nice,ext,pathfix,setup,passwd,debugger,xterm", name))
            return hp_fail(error, HP__CODE__USAGE,
                           "\"%.60s\" is not known in a Charm++ node list; write host NAME ++cpus 4, and put "
                           "ssh's options in ~/.ssh/config",
                           *words);
        if (!words[1] || !words[values])
            return hp_fail(error, HP__CODE__USAGE, "\"%s\" lacks a value; add it", name);
        if (strcasecmp(name, "setup") == 0) /* A command, to the end of the line. */
            return 0;
        if (strcasecmp(name, "cpus") == 0 && hp_slots_parse(words[1], &options->cpus, error) < 0)
            return -1;
        if (strcasecmp(name, "login") == 0)
            set_login(options, words[1]);
        words += 1 + values;
    }
    return 0;
}

static void take_host(struct hp_file_reader *reader, char *const *words)
{
    struct hp_charm_options options = { 0 };
    struct hp_attributes attributes = HP_NO_ATTRIBUTES;

    inherit(&options, &reader->charm.of_group);
    if (take_options(&options, words + 1, reader->error) == 0) {
        attributes.slots = options.cpus;
        attributes.user = options.login;
        hp_entry_take(reader, words[0], &attributes);
    }
    free(options.login);
}

void hp_charm_take_line(struct hp_file_reader *reader, char *const *words)
{
    struct hp_charm *charm = &reader->charm;

    if (begins_with(words, "group")) {
        charm->in_other_group = strcmp(words[1], "main") != 0;
        inherit(&charm->of_group, &charm->of_file);
        take_options(&charm->of_group, words + 2, reader->error);
    } else if (!begins_with(words, "host")) {
        take_options(&charm->of_file, words, reader->error);
        take_options(&charm->of_group, words, reader->error);
    } else if (!charm->in_other_group) {
        take_host(reader, words + 1);
    }
}

struct hp_charm hp_charm_start(void)
{
    return (struct hp_charm){ .of_file.cpus = 1, .of_group.cpus = 1 };
}

void hp_charm_free(struct hp_charm *charm)
{
    free(charm->of_file.login);
    free(charm->of_group.login);
}
