/* A host file: which dialect reads it, the files that it includes, and where a mistake is. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/hosts/file/reader.h"
#include "system/os.h"

enum { MOST_INCLUDES = 1000 };

struct files {
    const char *directory;              /* Of the outermost. */
    uint64_t stamps[1 + MOST_INCLUDES]; /* Of that, and of the file of each #include. */
    size_t count;
    bool has_named_place; /* Of a mistake, so the files that include that one add nothing. */
};

static void read_file(struct hp_file_reader *reader, struct files *files, const char *path);

/* Notes a file, and returns whether that is the first time. */
static bool note(struct files *files, const char *path)
{
    uint64_t stamp = hp_stamp_file(0, path);
    bool is_new = true;

    for (size_t i = 0; i < files->count; i++)
        is_new &= files->stamps[i] != stamp;
    files->stamps[files->count++] = stamp;
    return is_new;
}

/* As in pdsh, a name is sought beside the outermost file unless it begins with a path, and no file is read
 * twice. That ends cycles too. */
static void include(struct hp_file_reader *reader, struct files *files, const char *name)
{
    bool is_path = hp_after(name, "/") || hp_after(name, "./") || hp_after(name, "../");
    char *path = is_path ? hp_strdup(name) : hp_format("%s/%s", files->directory, name);

    if (files->count > MOST_INCLUDES)
        hp_fail(reader->error, HP__CODE__USAGE,
                "more than 1,000 of #include, which is the limit; join some of the files");
    else if (note(files, path))
        read_file(reader, files, path);
    free(path);
}

static void take_comment(struct hp_file_reader *reader, struct files *files, const char *comment)
{
    const char *rest = hp_after(comment, "#include");
    struct hp_strings names = { 0 };

    if (!rest)
        return;
    hp_strings_split(&names, rest, " \t");
    if (names.count == 1)
        include(reader, files, names.at[0]);
    else if (strchr(" \t", *rest)) /* Not a longer word, such as "included" */
        hp_fail(reader->error, HP__CODE__USAGE,
                "\"%.60s\" does not name one file; write #include FILE alone, or put a space after # for a "
                "comment",
                comment);
    hp_strings_free(&names);
}

typedef void line_taker(struct hp_file_reader *reader, char *const *words);

static line_taker *dialect_of(struct hp_lines *lines, const char *path)
{
    if (hp_is_charm_node_list(lines))
        return hp_charm_take_line;
    return hp_is_lsf_affinity_file(lines, path) ? hp_lsf_take_line : hp_common_take_line;
}

static void read_lines(struct hp_file_reader *reader, struct files *files, struct hp_lines *lines,
                       const char *path)
{
    line_taker *take_line = dialect_of(lines, path);
    bool is_outermost = files->count == 1;

    while (hp_lines_next(lines, reader->error)) {
        if (is_outermost)
            reader->line = lines->number;
        if (lines->comment)
            take_comment(reader, files, lines->comment);
        else
            take_line(reader, lines->words.at);
    }
}

static void read_file(struct hp_file_reader *reader, struct files *files, const char *path)
{
    struct hp_lines lines = { 0 };

    if (hp_lines_open(&lines, path, reader->error) == 0) {
        read_lines(reader, files, &lines, path);
        if (!files->has_named_place)
            files->has_named_place =
                hp_hosts_conclude(reader->hosts, reader->error, "%s:%zu", path, lines.number) < 0;
    }
    hp_lines_close(&lines);
}

static int read_all(struct hp_file_reader reader, const char *path)
{
    char *path_copy = hp_strdup(path);
    struct files files = { .directory = dirname(path_copy) };

    reader.charm = hp_charm_start();
    note(&files, path);
    read_file(&reader, &files, path);
    if (reader.error->code == HP__CODE__NONE) {
        if (hp_hosts_remove(reader.hosts, &reader.excluded, reader.error) == 0 &&
            reader.hosts->names.count == 0)
            hp_fail(reader.error, HP__CODE__USAGE, "it names no host%s",
                    reader.charm.in_other_group ? " in Charm++'s group main; put those that you want there"
                                                : "");
        hp_hosts_conclude(reader.hosts, reader.error, "%s", path);
    }
    hp_hosts_free(&reader.excluded);
    hp_hosts_free(&reader.job);
    hp_charm_free(&reader.charm);
    free(path_copy);
    return reader.error->code == HP__CODE__NONE ? 0 : -1;
}

int hp_host_file_read(struct hp_hosts *hosts, const char *path, struct hp_rankfile *bound,
                      struct hp_error *error)
{
    return read_all(
        (struct hp_file_reader){ .hosts = hosts, .bound = bound, .may_refer_to_job = true, .error = error },
        path);
}

int hp_hosts_read_file(struct hp_hosts *hosts, const char *path, struct hp_error *error)
{
    return hp_host_file_read(hosts, path, NULL, error);
}

int hp_node_file_read(struct hp_hosts *hosts, const char *path, struct hp_error *error)
{
    return read_all((struct hp_file_reader){ .hosts = hosts, .error = error }, path);
}
