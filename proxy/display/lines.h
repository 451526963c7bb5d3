/* Prints a host's output with a label before every line, such that nothing in it can pass for another label.
 *
 * A carriage return is followed by the label again. What else would move a terminal's cursor is written as
 * \xNN. Colours stay, and end with their line. */
#pragma once

#include "protocol/frame.h"
#include "proxy/display/spool.h"

/* Set the first three fields, and zero the rest. */
struct hp_lines {
    enum hp_stream stream;
    const char *label, *after_label;
    bool in_line, coloured;
};

/* Prints all of the spool, at the reader's pace, and ends its last line. */
void hp_lines_print_spool(struct hp_lines *lines, const struct hp_spool *spool);

/* Prints the lines that `bytes` complete, and leaves an unfinished one in `kept`, for the second function. */
void hp_lines_print_whole(struct hp_lines lines, struct hp_spool *kept, const uint8_t *bytes, size_t length);
void hp_lines_print_kept(struct hp_lines lines, struct hp_spool *kept);
