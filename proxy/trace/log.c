#include "proxy/trace/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/trace/recorder.h"
#include "proxy/display.h"
#include "proxy/outlet.h"
#include "proxy/trace/words.h"
#include "proxy/words.h"
#include "system/os.h"

enum { LONGEST_LOG = 8 << 20 };

static uint32_t levels;
static hp_time began_at;
static char *path;
static int fd = -1;

static const char *rank_of(const struct hp_command_line *line)
{
    static const char *const variables[] = { "HPROXY_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK",
                                             "SLURM_PROCID" };

    for (size_t i = 1; i < line->words.count; i++)
        if (hp_matches_any("--proxy-id,ess_base_vpid", line->words.at[i - 1]))
            return line->words.at[i];
    for (size_t i = 0; i < HP_COUNT(variables); i++)
        if (getenv(variables[i]))
            return getenv(variables[i]);
    return "none";
}

/* What is put in stays one part of the path. */
static void add_part(struct hp_buffer *name, const char *text)
{
    for (; *text; text++)
        hp_buffer_add(name, *text == '/' ? "_" : text, *text != '"');
}

static char *expand(const char *pattern, const struct hp_command_line *line)
{
    struct hp_buffer name = { 0 };
    char pid[16];

    snprintf(pid, sizeof pid, "%d", getpid());
    if (hp_after(pattern, "~/") && getenv("HOME")) {
        hp_buffer_add_text(&name, getenv("HOME"));
        pattern++;
    }
    for (; *pattern; pattern++) {
        if (*pattern != '%' || !pattern[1] || !strchr("hpr%", pattern[1]))
            hp_buffer_add(&name, pattern, 1);
        else if (*++pattern == 'h')
            add_part(&name, line->hosts.count == 1 ? line->hosts.at[0] : hp_host_name());
        else
            add_part(&name, *pattern == 'p' ? pid : *pattern == 'r' ? rank_of(line) : "%");
    }
    return hp_buffer_text(&name);
}

static void open_file(void)
{
    hp_close(&fd);
    fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
}

/* Several calls may share the file, so another may have set it aside already. */
static void set_aside_if_full(void)
{
    struct stat ours, named;

    if (fstat(fd, &ours) < 0 || !S_ISREG(ours.st_mode) || ours.st_size < LONGEST_LOG)
        return;
    char *aside = hp_format("%s.old", path);
    if (stat(path, &named) == 0 && named.st_ino == ours.st_ino)
        rename(path, aside);
    free(aside);
    open_file();
}

static void write_line(hp_time time, const char *host, bool remote, const char *text)
{
    char *line = hp_format("%9.3f ms %s%s: %s", (double)(time - began_at) / (double)HP_MILLISECOND,
                           remote ? "on " : "", host, text);

    if (fd >= 0)
        set_aside_if_full();
    if (fd >= 0)
        dprintf(fd, "%s hproxy[%d]: %s\n", hp_timestamp(hp_wall_time(time)).text, getpid(),
                hp_make_printable(line));
    else
        hp_say("%s", line);
    free(line);
}

void hp_log(struct hp_topic topic, const char *format, ...)
{
    va_list arguments;

    if (!hp_levels_show(levels, topic))
        return;
    va_start(arguments, format);
    write_line(hp_clock(), hp_host_name(), false, hp_event_format(topic, format, arguments).text);
    va_end(arguments);
}

void hp_log_event(const Hp__Event *event)
{
    char *text = hp_event_words(event);

    write_line(event->time, event->host, event->remote, text);
    free(text);
}

char *hp_log_value(const struct hp_config *config, size_t setting)
{
    const char *value = config->choices[setting].value;

    value = value ? value : hp_setting_table[setting].fallback;
    /* Its arguments might hold a password. */
    size_t shown =
        strcspn(value, strcmp(hp_setting_table[setting].name, "bootstrap-command") == 0 ? " \t" : "");
    return hp_format("%.*s%s", (int)shown, value, value[shown] ? " ..." : "");
}

void hp_log_open(const struct hp_command_line *line)
{
    const struct hp_config *config = &line->config;

    if (config->settings.verbose == 0 || levels != 0)
        return;
    levels = config->settings.verbose;
    began_at = hp_clock();
    if (*config->settings.log_file) {
        path = expand(config->settings.log_file, line);
        hp_make_parents(path, 0700);
        open_file();
    }
    if (path && fd < 0) /* No reason to fail a job. */
        hp_say("cannot open the log-file %s: %s; logging to stderr", path, strerror(errno));
    hp_log(HP_TOPIC(CALL, 1), "hproxy " HP_VERSION);
    for (size_t i = 0; i < hp_setting_count; i++) {
        const struct hp_choice *choice = &config->choices[i];
        char *value = hp_log_value(config, i);
        hp_log(HP_TOPIC(CALL, choice->value ? 1 : 2), "%s = %s (%s)", hp_setting_table[i].name, value,
               choice->value ? choice->source : "default");
        free(value);
    }
    hp_outlets_flush();
}
