#include "proxy/display.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/display/files.h"
#include "proxy/display/groups.h"
#include "proxy/display/json.h"
#include "proxy/display/lines.h"
#include "proxy/display/trouble.h"
#include "proxy/fatal.h"
#include "proxy/hosts/hosts.h"
#include "proxy/outlet.h"
#include "proxy/progress.h"
#include "system/os.h"

enum { MOST_TROUBLES_TOLD = 8, MOST_AWAITED_NAMED = 2000 }; /* The summary has the rest of the troubles. */

void hp_say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = hp_vformat(format, arguments);
    va_end(arguments);
    char *line = hp_format("hproxy: %s\n", hp_make_printable(text));
    hp_outlet_queue(HP_STDERR, line, strlen(line));
    free(line);
    free(text);
}

void hp_display_begin(struct hp_display *display)
{
    const struct hp_command_line *line = display->line;

    display->hosts = hp_alloc(line->hosts.count * sizeof *display->hosts);
    hp_spools_expect(line->hosts.count);
    if (line->output_dir)
        hp_files_create(line->output_dir, &line->hosts);
}

bool hp_display_is_direct(const struct hp_display *display)
{
    const struct hp_command_line *line = display->line;

    return line->hosts.count == 1 && !line->gather && !line->json && !line->output_dir;
}

static struct hp_lines labelled(const struct hp_display *display, size_t host, enum hp_stream stream)
{
    return (struct hp_lines){ .stream = stream, .label = display->line->hosts.at[host], .after_label = ": " };
}

void hp_display_output(struct hp_display *display, size_t host, enum hp_stream stream, const uint8_t *bytes,
                       size_t length)
{
    const struct hp_command_line *line = display->line;

    if (hp_display_is_direct(display))
        hp_outlet_write(stream, bytes, length);
    else if (line->output_dir)
        hp_files_append(line->output_dir, line->hosts.at[host], stream, bytes, length);
    else if (line->gather || line->json)
        hp_spool_add(&display->hosts[host].kept[stream], bytes, length);
    else
        hp_lines_print_whole(labelled(display, host, stream), &display->hosts[host].kept[stream], bytes,
                             length);
}

static void end_output(struct hp_display *display, size_t host, int status, const Hp__Result *result)
{
    const struct hp_command_line *line = display->line;
    struct hp_spool *kept = display->hosts[host].kept;

    if (line->json)
        hp_json_result(line->hosts.at[host], status, result, line->output_dir ? NULL : kept);
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (line->json)
            hp_spool_clear(&kept[stream]);
        else if (!line->gather)
            hp_lines_print_kept(labelled(display, host, stream), &kept[stream]);
    }
}

static int status_of(const struct hp_display *display, const Hp__Result *result)
{
    if (!result->failure)
        return result->signal != 0 ? HP_EXIT_SIGNAL + (int)result->signal : (int)result->status;
    if (result->failure->code == HP__CODE__PROGRAM && result->status != 0) /* Its loader's. */
        return (int)result->status;
    if (result->failure->code == HP__CODE__CANCELLED && display->interrupted)
        return HP_EXIT_SIGNAL + display->interrupted;
    return result->failure->code == HP__CODE__TIMEOUT ? HP_EXIT_TIMEOUT : HP_EXIT_FAILURE;
}

/* Whether the user knows it already, having caused it, or can see it in the exit status. */
static bool goes_without_saying(const struct hp_display *display, const Hp__Result *result)
{
    int signal = (int)result->signal;

    if (result->failure)
        return result->failure->code == HP__CODE__CANCELLED && display->interrupted &&
               result->outcome == HP__OUTCOME__NOT_STARTED;
    if (result->out_of_memory)
        return false;
    if (signal == SIGPIPE)
        return hp_outlet_error(HP_STDOUT) || hp_outlet_error(HP_STDERR);
    return signal != 0 ? signal == display->interrupted
                       : result->status == 0 || display->line->hosts.count == 1;
}

void hp_display_result(struct hp_display *display, size_t host, const Hp__Result *result)
{
    const struct hp_strings *hosts = &display->line->hosts;
    const char *name = host < hosts->count ? hosts->at[host] : result->host;
    bool bystander = result->failure && result->failure->code == HP__CODE__ABORTED;
    int status = status_of(display, result);

    if (host < hosts->count) {
        end_output(display, host, status, result);
        display->hosts[host].finished = true;
        display->hosts[host].killed = result->killed;
        display->finished++;
    }
    if (result->busy)
        hp_say("%s is busy: its agent ends when its commands have; `hproxy down --force` ends them", name);
    if (!goes_without_saying(display, result)) {
        display->troubles++;
        if (host < hosts->count)
            display->hosts[host].trouble = hp_message_copy(result);
        bool is_urgent = !bystander && (result->failure || result->signal || result->out_of_memory);
        if ((is_urgent && display->troubles_told < MOST_TROUBLES_TOLD) || host >= hosts->count) {
            display->troubles_told++;
            hp_trouble_tell("", name, result);
        }
    }
    if (bystander)
        return;
    display->failed |= result->failure && status != HP_EXIT_SIGNAL + display->interrupted;
    display->signal =
        status > HP_EXIT_SIGNAL && (result->failure || result->signal) ? status - HP_EXIT_SIGNAL : 0;
    display->status = HP_MAX(display->status, status);
}

hp_time hp_display_progress(const struct hp_display *display)
{
    const struct hp_strings *hosts = &display->line->hosts;

    if (hosts->count < 2 && !display->supply)
        return HP_NEVER;
    if (hp_clock() < hp_progress_due())
        return hp_progress_due();
    char *awaited[MOST_AWAITED_NAMED];
    size_t count = 0;
    for (size_t i = 0; i < hosts->count && count < HP_COUNT(awaited); i++)
        if (!display->hosts[i].finished)
            awaited[count++] = hosts->at[i];
    char *folded = hp_hosts_fold(awaited, count);
    char *bar = display->supply ? hp_supply_bar(display->supply) : hp_strdup("");
    char *text =
        hp_format("%s%zu of %zu done, %zu failed; waiting for %s%s", bar, display->finished, hosts->count,
                  display->troubles, folded, count + display->finished < hosts->count ? ",..." : "");
    hp_progress_show(text);
    free(text);
    free(bar);
    free(folded);
    return hp_progress_due();
}

struct gathering {
    const struct hp_display *display;
    enum hp_stream stream;
};

static int compare_output(size_t a, size_t b, void *context)
{
    const struct gathering *gathering = context;
    const struct hp_shown_host *hosts = gathering->display->hosts;

    return hp_spool_compare(&hosts[a].kept[gathering->stream], &hosts[b].kept[gathering->stream]);
}

/* The output is indented, so that none of it can pass for a heading. */
static void print_group(size_t first, const char *folded, size_t count, void *context)
{
    const struct gathering *gathering = context;
    const struct hp_spool *kept = &gathering->display->hosts[first].kept[gathering->stream];

    if (hp_spool_is_empty(kept))
        return;
    char *heading = count > 1 ? hp_format("%s (%zu hosts):\n", folded, count) : hp_format("%s:\n", folded);
    hp_outlet_queue(gathering->stream, heading, strlen(heading));
    hp_lines_print_spool(&(struct hp_lines){ .stream = gathering->stream, .label = "  ", .after_label = "" },
                         kept);
    free(heading);
}

static int compare_troubles(size_t a, size_t b, void *context)
{
    const struct hp_display *display = context;

    return hp_trouble_compare(display->hosts[a].trouble, display->hosts[b].trouble);
}

static void tell_group(size_t first, const char *folded, size_t count, void *context)
{
    const struct hp_display *display = context;

    (void)count;
    if (display->hosts[first].trouble)
        hp_trouble_tell(display->troubles > 1 ? "  " : "", folded, display->hosts[first].trouble);
}

static void tell_killed(const struct hp_display *display)
{
    const struct hp_command_line *line = display->line;
    struct hp_strings killed = { 0 };

    for (size_t i = 0; i < line->hosts.count; i++)
        if (display->hosts[i].killed)
            hp_strings_add(&killed, line->hosts.at[i]);
    hp_trouble_tell_killed(&killed, line->config.settings.kill_grace);
}

void hp_display_end(struct hp_display *display)
{
    const struct hp_command_line *line = display->line;

    hp_progress_erase();
    if (line->json && line->action == HP_RUN)
        hp_json_end();
    for (enum hp_stream stream = HP_STDOUT; line->gather && stream <= HP_STDERR; stream++)
        hp_groups_show(&line->hosts, compare_output, print_group, &(struct gathering){ display, stream });
    tell_killed(display);
    if (display->troubles > 1 && line->hosts.count > 1)
        hp_say("%zu of %zu hosts did not succeed:", display->troubles, line->hosts.count);
    if (display->troubles > 1 || display->troubles > display->troubles_told)
        hp_groups_show(&line->hosts, compare_troubles, tell_group, display);
    for (size_t i = 0; i < line->hosts.count; i++) {
        hp_message_free(display->hosts[i].trouble);
        hp_spool_clear(&display->hosts[i].kept[HP_STDOUT]);
        hp_spool_clear(&display->hosts[i].kept[HP_STDERR]);
    }
    free(display->hosts);
}
