#include "proxy/trace/saved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "protocol/frame.h"
#include "protocol/trace/recorder.h"
#include "proxy/display.h"
#include "proxy/display/trouble.h"
#include "proxy/json.h"
#include "proxy/trace/document.h"
#include "proxy/trace/log.h"
#include "proxy/words.h"
#include "system/os.h"
#include "system/rendezvous.h"

/* The first failure of a burst tells the most, so the young are spared while there is room. */
enum {
    ALWAYS_KEPT = 100,
    MOST_KEPT = 1000,
    YOUNG_SECONDS = 600,
    MOST_BYTES_KEPT = 64 << 20,
    MOST_OWN_EVENTS = 1000
};

static struct hp_strings folders_of(const struct hp_settings *settings)
{
    struct hp_strings folders = { 0 };
    struct hp_rendezvous rendezvous;
    const char *home = getenv("HOME");

    if (home && *home == '/' && access(home, F_OK) == 0)
        hp_strings_take(&folders, hp_format("%s/.local/state/hproxy/traces", home));
    hp_rendezvous_init(&rendezvous, settings->runtime_dir, settings->job);
    if (hp_rendezvous_open(&rendezvous, &(struct hp_error){ 0 }) == 0)
        hp_strings_take(&folders, hp_format("%s/traces", rendezvous.directory));
    return folders;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(basename(*(char *const *)a), basename(*(char *const *)b));
}

static void add_traces_in(struct hp_strings *paths, const char *folder)
{
    DIR *listing = opendir(folder);

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (fnmatch("????????T??????.???Z-*.json", entry->d_name, 0) == 0)
            hp_strings_take(paths, hp_format("%s/%s", folder, entry->d_name));
    if (listing)
        closedir(listing);
    if (paths->count > 0)
        qsort(paths->at, paths->count, sizeof *paths->at, by_name);
}

struct hp_strings hp_saved_traces(const struct hp_settings *settings)
{
    struct hp_strings folders = folders_of(settings), paths = { 0 };

    for (size_t i = 0; i < folders.count; i++)
        add_traces_in(&paths, folders.at[i]);
    hp_strings_free(&folders);
    return paths;
}

static void prune(const char *folder)
{
    struct hp_strings paths = { 0 };
    struct stat file;
    off_t bytes = 0;

    add_traces_in(&paths, folder);
    for (size_t newer = 0; newer < paths.count; newer++) {
        const char *path = paths.at[paths.count - 1 - newer];
        if (lstat(path, &file) < 0)
            continue;
        bytes += file.st_size;
        bool is_young = time(NULL) - file.st_mtime < YOUNG_SECONDS;
        if (newer + 1 >= (is_young ? MOST_KEPT : ALWAYS_KEPT) || (bytes > MOST_BYTES_KEPT && !is_young))
            unlink(path);
    }
    hp_strings_free(&paths);
}

/* Writing a little proves that there is room. */
static char *create_in(const char *folder)
{
    struct hp_word now = hp_timestamp(hp_wall_time(hp_clock()));
    struct hp_buffer name = { 0 };

    hp_buffer_add_format(&name, "%s/", folder);
    for (const char *at = now.text; *at; at++)
        hp_buffer_add(&name, at, *at != '-' && *at != ':');
    hp_buffer_add_format(&name, "-%s-%d.json", hp_host_name(), getpid());
    char *path = hp_buffer_text(&name);
    prune(folder);
    hp_make_parents(path, 0700);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool has_room = fd >= 0 && hp_write_all(fd, "\n", 1) == 0;
    if (fd >= 0 && close(fd) == 0 && has_room)
        return path;
    if (fd >= 0)
        unlink(path);
    free(path);
    return NULL;
}

static void remember(struct hp_saved_trace *saved, const char *host, const Hp__Result *result)
{
    Hp__Summary summary = HP__SUMMARY__INIT;
    Hp__Event event = HP__EVENT__INIT;

    summary.result = (Hp__Result *)result;
    event.time = hp_clock();
    event.host = (char *)host;
    event.subsystem = HP__SUBSYSTEM__COMMAND;
    event.level = 1;
    event.summary = &summary;
    if (saved->own->n_events < MOST_OWN_EVENTS)
        hp_trace_take(saved->own, hp_message_copy(&event));
}

const char *hp_saved_trace_blame(struct hp_saved_trace *saved, const struct hp_command_line *line,
                                 const char *error)
{
    if (!saved->own) {
        struct hp_strings folders = folders_of(&line->config.settings);
        for (size_t i = 0; i < folders.count && !saved->path; i++)
            saved->path = create_in(folders.at[i]);
        hp_strings_free(&folders);
        saved->own = hp_trace_new();
    }
    free(saved->error);
    saved->error = hp_strdup(error);
    return saved->path;
}

char *hp_saved_trace_add(struct hp_saved_trace *saved, const struct hp_command_line *line, const char *host,
                         const Hp__Result *result)
{
    bool is_first = !saved->own;

    if (is_first) {
        char *error = hp_trouble_describe(host, result);
        hp_saved_trace_blame(saved, line, error);
        free(error);
    }
    remember(saved, host, result);
    return is_first ? saved->path : NULL;
}

static json_t *settings_of(const struct hp_config *config)
{
    json_t *settings = json_object();

    for (size_t i = 0; i < hp_setting_count; i++) {
        char *value = hp_log_value(config, i);
        if (config->choices[i].value)
            json_object_set_new(settings, hp_setting_table[i].name,
                                json_pack("{so so}", "value", hp_json_text(value), "source",
                                          hp_json_text(config->choices[i].source)));
        free(value);
    }
    return settings;
}

void hp_saved_trace_write(struct hp_saved_trace *saved, const struct hp_command_line *line,
                          const Hp__Trace *trace)
{
    if (!saved->path)
        return;
    saved->written = true;
    json_t *document = json_pack("{so so so}", "error", hp_json_text(saved->error), "failed_rank",
                                 hp_json_integer_if(saved->blames_rank, saved->rank), "settings",
                                 settings_of(&line->config));
    json_t *rest = hp_document_of(trace);
    char *draft = hp_format("%s.new", saved->path);
    FILE *file = fdopen(open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "w");

    json_object_update(document, rest);
    bool whole = file && hp_document_write(document, file) == 0;
    if (!file || fclose(file) != 0 || !whole || rename(draft, saved->path) < 0) {
        hp_say("cannot write the trace %s: %s", saved->path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    json_decref(rest);
    json_decref(document);
}

void hp_saved_trace_close(struct hp_saved_trace *saved, const struct hp_command_line *line)
{
    if (saved->own && !saved->written)
        hp_saved_trace_write(saved, line, saved->own);
    hp_message_free(saved->own);
    free(saved->error);
    free(saved->path);
}
