#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/copy/gather.h"
#include "proxy/copy/send.h"
#include "proxy/fatal.h"
#include "proxy/options.h"

static const struct hp_option options[] = {
    { .name = "--preserve", .aliases = "-p", .help = "keep modes and times" },
    { .name = "--gather", .synonyms = "--rcopy", .help = "the other way: from each host, into DEST/HOST/" },
    { .name = "--recursive", .synonyms = "-r -R" }, /* It always is. */
    { 0 },
};

/* Those of scp, cp and pdcp. */
static const struct hp_foreign_option foreign_options[] = {
    { "-P", "give the port as -o Port=2222" },
    { "-l", "it has no limit on bandwidth; for another user, write USER@HOST or -o User=USER" },
    { "-l", "it has no limit on bandwidth, as scp has; for another user, give -o User=NAME" },
    { "-a --archive", "-p keeps modes and times; directories and links need no option" },
    { "-f --force", "remove a read-only file first, with `hproxy run HOSTS rm -f FILE`" },
    { "-w --dest", "write `hproxy copy HOSTS SOURCE... DEST`" },
    { 0 },
};

/* In scp's way, which would be taken for a file with that name. */
static void refuse_host_in(const char *path, const char *role, const struct hp_strings *hosts)
{
    char *host = hp_strndup(path, strcspn(path, ":"));

    if (strchr(path, ':') && hp_strings_contain(hosts, host))
        hp_fatal(
            "%s is a path alone: leave out \"%s:\", or write ./ before it; --gather copies from the hosts",
            role, host);
    free(host);
}

static int copy_main(struct hp_command_line *line)
{
    const struct hp_strings *words = &line->words;

    if (words->count < 2)
        hp_fatal("`hproxy copy` needs hosts, one source or more, and a destination");
    const char *destination = words->at[words->count - 1];
    if (!*destination || strlen(destination) >= PATH_MAX)
        hp_fatal("the destination is %s", *destination ? "longer than a path can be"
                                                       : "empty; write . for the current or home directory");
    for (size_t i = 0; i < words->count; i++)
        refuse_host_in(words->at[i], i + 1 < words->count ? "a source" : "the destination", &line->hosts);
    return (hp_option(line, "--gather") ? hp_gather : hp_send)(line, hp_option(line, "--preserve") != NULL);
}

const struct hp_subcommand hp_copy_subcommand = {
    .name = "copy",
    .arguments = "HOSTS SOURCE... DEST",
    .summary = "files and directories to every host, or back, as cp -r would",
    .hosts = HP_NEEDS_HOSTS,
    .words = HP_SOME_WORDS,
    .options = options,
    .foreign_options = foreign_options,
    .ssh_letters = "iJFo46Cq",
    .main = copy_main,
};
