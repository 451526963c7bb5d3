/* A host file. */
#include "proxy/hosts/private.h"
#include "proxy/text_file.h"

int hp_hosts_read_file(struct hp_hosts *hosts, const char *path, struct hp_error *error)
{
    struct hp_text_file file = { 0 };
    int result = hp_text_file_open(&file, path, error);

    for (char *line; result == 0 && (line = hp_text_file_line(&file));) {
        hp_list_expand(hosts, line, 1, error);
        result = hp_hosts_conclude(hosts, error, "%s:%zu", path, file.number);
    }
    hp_text_file_close(&file);
    return result;
}
