#include "proxy/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "protocol/base/text.h"
#include "system/os.h"

enum { CHUNK = 1 << 16, LARGEST_FILE = 256 << 20 };

static int read_text(int fd, struct hp_buffer *text, const char *path, struct hp_error *error)
{
    ssize_t got = -1;

    while (fd >= 0 && (got = hp_read_some(fd, text, CHUNK)) > 0) {
        if (memchr(text->bytes + text->length - got, '\0', (size_t)got))
            return hp_fail(error, HP__CODE__USAGE, "%s is not plain text; if it is UTF-16, save it as UTF-8",
                           path);
        if (text->length > LARGEST_FILE)
            return hp_fail(error, HP__CODE__USAGE, "%s is larger than 256 MB, which is the limit", path);
    }
    return got < 0 ? hp_fail(error, HP__CODE__USAGE, "cannot read %s: %s", path, strerror(errno)) : 0;
}

int hp_text_file_open(struct hp_text_file *file, const char *path, struct hp_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC), result = read_text(fd, &file->text, path, error);

    hp_close(&fd);
    file->next = result == 0 ? hp_buffer_text(&file->text) : NULL;
    return result;
}

/* The size of a byte-order mark, or of a no-break or zero-width space as from a web page; or 0. */
static size_t invisible_size(const char *at)
{
    static const char *const invisibles[] = { u8"\uFEFF", u8"\u00A0", u8"\u202F", u8"\u200B" };

    for (size_t i = 0; i < HP_COUNT(invisibles) && !isascii(*at); i++)
        if (hp_after(at, invisibles[i]))
            return strlen(invisibles[i]);
    return 0;
}

/* Each becomes one space. */
static char *blank_invisibles(char *line)
{
    char *to = line;

    for (const char *from = line; *from; to++) {
        size_t size = invisible_size(from);
        *to = (char)(size > 0 ? ' ' : *from);
        from += HP_MAX(size, 1);
    }
    *to = '\0';
    return line;
}

char *hp_text_file_line(struct hp_text_file *file)
{
    const char *line = file->next;

    if (!line || !*line)
        return NULL;
    const char *end = line + strcspn(line, "\r\n");
    file->next = end + (hp_after(end, "\r\n") ? 2 : *end != '\0');
    file->number++;
    file->is_indented = isblank((unsigned char)*line);
    file->line.length = 0;
    hp_buffer_add(&file->line, line, (size_t)(end - line));
    return hp_trim(blank_invisibles(hp_buffer_text(&file->line)));
}

void hp_text_file_rewind(struct hp_text_file *file)
{
    file->next = hp_buffer_text(&file->text);
    file->number = 0;
}

void hp_text_file_close(struct hp_text_file *file)
{
    hp_buffer_free(&file->text);
    hp_buffer_free(&file->line);
}

char *hp_trim(char *text)
{
    char *end = strchr(text, '\0');

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text + strspn(text, " \t");
}
