/* The ranks' output, and our stdin, which goes to rank 0. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proxy/display/lines.h"
#include "proxy/launch/private.h"
#include "proxy/outlet.h"

void hp_launch_open_streams(struct hp_launch *launch)
{
    size_t size = launch->placement.rank_count;

    launch->inlet.limit = HP_RANK_INPUT_WINDOW;
    launch->inlet.ended = launch->line->no_stdin;
    if (launch->inlet.ended)
        hp_wire_add_mark(&launch->broadcast, HP_FRAME_END, HP_STDIN, 0, 0);
    if (launch->options->labels) {
        hp_spools_expect(size);
        launch->part_lines = hp_alloc(HP_OUTPUTS * size * sizeof *launch->part_lines);
    }
}

/* With no bytes, it ends the rank's last line. */
static void print_labelled(struct hp_launch *launch, size_t rank, enum hp_stream stream, const uint8_t *bytes,
                           size_t length)
{
    struct hp_spool *kept = &launch->part_lines[HP_OUTPUTS * rank + stream];
    char label[24];
    struct hp_lines lines = { .stream = stream, .label = label, .after_label = ": " };

    snprintf(label, sizeof label, "%zu", rank);
    if (length > 0)
        hp_lines_print_whole(lines, kept, bytes, length);
    else
        hp_lines_print_kept(lines, kept);
}

void hp_launch_take_output(struct hp_launch *launch, const struct hp_frame *frame)
{
    if (launch->part_lines)
        print_labelled(launch, frame->id, frame->stream, frame->payload, frame->length);
    else
        hp_outlet_queue(frame->stream, frame->payload, frame->length);
}

static void read_stdin(struct hp_launch *launch)
{
    const uint8_t *bytes;
    ssize_t got = hp_inlet_take(&launch->inlet, &bytes);

    launch->inlet.sent += (size_t)HP_MAX(got, 0);
    launch->inlet.ended = got == 0;
    if (got > 0)
        hp_wire_add_data(&launch->broadcast, HP_STDIN, 0, bytes, (size_t)got);
    else if (got == 0)
        hp_wire_add_mark(&launch->broadcast, HP_FRAME_END, HP_STDIN, 0, 0);
    else if (launch->inlet.error)
        hp_launch_fail(launch, "cannot read stdin: %s", strerror(launch->inlet.error));
}

void hp_launch_tend_streams(struct hp_launch *launch, struct hp_wait *wait)
{
    if (wait->also.revents)
        read_stdin(launch);
    wait->also =
        launch->failed ? (struct pollfd){ .fd = -1 } : hp_inlet_poll(&launch->inlet, &wait->deadline);
    hp_outlets_flush();
    for (enum hp_stream stream = HP_STDOUT; stream <= HP_STDERR; stream++) {
        if (launch->stage == HP_RUNNING && hp_outlet_is_closed(stream) && !launch->output_refused[stream]) {
            launch->output_refused[stream] = true;
            hp_wire_add_mark(&launch->broadcast, HP_FRAME_END, stream, 0, 0);
        }
    }
}

void hp_launch_close_streams(struct hp_launch *launch)
{
    for (size_t i = 0; launch->part_lines && i < HP_OUTPUTS * launch->placement.rank_count; i++)
        print_labelled(launch, i / HP_OUTPUTS, (enum hp_stream)(i % HP_OUTPUTS), NULL, 0);
    free(launch->part_lines);
}
