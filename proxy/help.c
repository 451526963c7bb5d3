#include "proxy/help.h"

#include <stdio.h>
#include <stdlib.h>

#include "protocol/base/text.h"
#include "protocol/settings.h"
#include "proxy/ssh_options.h"

static const char about_hosts[] =
    "HOSTS is a list such as n[01-16,20],gpu1!n03, or @FILE for a host file, or @job for a batch job's.";

static void print_option(const struct hp_option *option)
{
    struct hp_strings names = { 0 };

    hp_strings_split(&names, option->aliases ? option->aliases : "", " ");
    hp_strings_take(&names, option->value ? hp_format("%s %s", option->name, option->value)
                                          : hp_strdup(option->name));
    char *joined = hp_join(names.at, names.count, ", ");
    printf("  %-22s  %s\n", joined, option->help);
    free(joined);
    hp_strings_free(&names);
}

static void print_ssh_options(const struct hp_subcommand *subcommand)
{
    size_t printed = 0;

    for (const struct hp_option *option = hp_shared_ssh_options; option->name; option++) {
        if (!option->help || !hp_ssh_option_is_shared(option, subcommand))
            continue;
        if (printed++ == 0)
            printf("As for ssh, whose other options go before \"%s\":\n", subcommand->name);
        print_option(option);
    }
    if (printed > 0)
        putchar('\n');
}

static void print_subcommand(const struct hp_subcommand *subcommand)
{
    printf("Usage: hproxy %s%s%s%s\n  %s\n\n", subcommand->name, subcommand->options ? " [options]" : "",
           *subcommand->arguments ? " " : "", subcommand->arguments, subcommand->summary);
    if (subcommand->options)
        puts("Options:");
    for (const struct hp_option *option = subcommand->options; option && option->name; option++)
        if (option->help)
            print_option(option);
    if (subcommand->options)
        putchar('\n');
    print_ssh_options(subcommand);
    if (subcommand->details)
        printf("%s\n\n", subcommand->details);
    if (subcommand->hosts != HP_NO_HOSTS)
        puts(about_hosts);
    puts("`hproxy --help` lists the settings, which every command takes.");
}

static void print_overview(void)
{
    puts(
        "hproxy runs commands on other hosts as ssh does, through a tree of agents that it starts itself.\n\n"
        "Usage:\n"
        "  hproxy [ssh options] [user@]HOST COMMAND...  what ssh does");
    for (const struct hp_subcommand *const *at = hp_subcommands; *at; at++) {
        char *usage = hp_format("%s %s", (*at)->name, (*at)->arguments);
        printf("  hproxy %-36s  %s\n", usage, (*at)->summary);
        free(usage);
    }
    printf("  hproxy --help | --version\n\n"
           "%s\n"
           "`hproxy run --help` lists the options of run, and so on. -v shows each step.\n"
           "With MPI: mpirun -bootstrap-exec hproxy ..., or mpirun --mca plm_rsh_agent hproxy ...\n\n"
           "Settings: --NAME=VALUE, HPROXY_NAME, or NAME = VALUE in ~/.config/hproxy/config or "
           "/etc/hproxy.conf\n",
           about_hosts);
    for (const struct hp_setting *setting = hp_setting_table; setting < hp_setting_table + hp_setting_count;
         setting++)
        printf(*setting->fallback ? "  --%-18s %s (%s)\n" : "  --%-18s %s%s\n", setting->name, setting->help,
               setting->fallback);
    puts("\nExit status: the command's (the largest, of many); 128+N after signal N; 124 after a timeout;\n"
         "255 when hproxy itself failed.");
}

void hp_help_print(const struct hp_subcommand *subcommand)
{
    if (subcommand)
        print_subcommand(subcommand);
    else
        print_overview();
}
