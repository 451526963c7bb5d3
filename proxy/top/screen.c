#define NCURSES_WIDECHAR 1
#include "proxy/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "proxy/fatal.h"
#include "proxy/view/marks.h"
#include "proxy/view/rows.h"

enum { HEADING_LINES = 3, FOOTING_LINES = 1, WIDEST_HOST = 28, NARROWEST_NOTE = 20, ESCAPE_DELAY_MS = 50 };
enum { GRAVE = 1, ODD }; /* Colour pairs. */
#define INDENT "   "

static const char *const headings[HP_FIGURES] = { " LOAD",  "CPU%",    "MEM%",    "MEMORY",  "RANKS",
                                                  "NET-IN", "NET-OUT", "RDMA-IN", "RDMA-OUT" };
static const enum hp_figure dropped_first[] = { HP_MEMORY_USED, HP_RANKS,      HP_NETWORK_OUT, HP_FABRIC_OUT,
                                                HP_LOAD,        HP_NETWORK_IN, HP_FABRIC_IN };

struct layout {
    int host_width, cpus_width;
    bool shown[HP_FIGURES];
};

void hp_screen_open(void)
{
    setlocale(LC_CTYPE, "");
    if (!newterm(NULL, stdout, stdin))
        hp_fatal("TERM is \"%s\", which names no terminal known here; try TERM=xterm",
                 getenv("TERM") ? getenv("TERM") : "");
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    if (getenv("NO_COLOR") || start_color() == ERR)
        return;
    use_default_colors();
    init_pair(GRAVE, COLOR_RED, -1);
    init_pair(ODD, COLOR_YELLOW, -1);
}

size_t hp_screen_room(void)
{
    return (size_t)HP_MAX(LINES - HEADING_LINES - FOOTING_LINES, 1);
}

static struct layout lay_out(const struct hp_top_list *list)
{
    struct layout layout = { .host_width = (int)strlen("HOST"), .cpus_width = hp_cpus_width(NULL, 0) };

    for (enum hp_figure figure = 0; figure < HP_FABRIC_IN; figure++)
        layout.shown[figure] = true;
    for (size_t i = 0; i < list->readings.count; i++) {
        const struct hp_listed_host *host = &list->hosts[i];
        layout.host_width = HP_MAX(layout.host_width, (int)HP_MIN(strlen(host->reading->host), WIDEST_HOST));
        layout.cpus_width = hp_cpus_width(host->reading->sample, layout.cpus_width);
        if (host->figures.of[HP_FABRIC_IN] >= 0)
            layout.shown[HP_FABRIC_IN] = layout.shown[HP_FABRIC_OUT] = true;
    }
    int width = 1 + layout.host_width + NARROWEST_NOTE;
    for (enum hp_figure figure = 0; figure < HP_FIGURES; figure++)
        width += layout.shown[figure] ? 1 + (int)strlen(headings[figure]) : 0;
    for (size_t i = 0; i < HP_COUNT(dropped_first) && width > COLS; i++) {
        width -= layout.shown[dropped_first[i]] ? 1 + (int)strlen(headings[dropped_first[i]]) : 0;
        layout.shown[dropped_first[i]] = false;
    }
    return layout;
}

/* Fills the line, and no more. Frees the text. */
static void put_line(int line, attr_t look, char *text)
{
    mbstate_t state = { 0 };
    int column = 0;

    attr_set(look, (short)PAIR_NUMBER(look), NULL);
    mvhline(line, 0, ' ' | look, COLS);
    for (const char *at = text; *at; at += hp_character_size((const uint8_t *)at, strnlen(at, 4))) {
        wchar_t character;
        int width = (ssize_t)mbrtowc(&character, at, strnlen(at, 4), &state) > 0 ? wcwidth(character) : -1;
        if (width < 0) { /* The user's locale lacks it. */
            state = (mbstate_t){ 0 };
            character = L'?';
            width = 1;
        }
        if ((column += width) > COLS)
            break;
        addnwstr(&character, 1);
    }
    free(text);
}

static attr_t look_of(unsigned marks)
{
    return marks == 0 ? A_NORMAL : A_BOLD | COLOR_PAIR(marks & HP_GRAVE_MARKS ? GRAVE : ODD);
}

/* The heading, if `host` is NULL. */
static char *host_row(const struct layout *layout, const struct hp_listed_host *host)
{
    struct hp_buffer row = { 0 };
    char *note = host ? hp_host_note(host->reading) : hp_strdup("NOTE");

    hp_buffer_add_format(&row, "%c%-*s", host && host->marks ? '!' : ' ', layout->host_width,
                         host ? host->reading->host : "HOST");
    for (enum hp_figure figure = 0; figure < HP_FIGURES && (!host || host->reading->sample); figure++)
        if (layout->shown[figure])
            hp_buffer_add_format(&row, " %*s", (int)strlen(headings[figure]),
                                 host ? hp_figure_text(&host->figures, figure).text : headings[figure]);
    hp_buffer_add_format(&row, "  %s", note);
    free(note);
    return hp_buffer_text(&row);
}

static char *indented(char *text)
{
    char *row = hp_format(INDENT "%s", text);

    free(text);
    return row;
}

static void put_row(int line, attr_t look, const struct layout *layout, const struct hp_row *row)
{
    if (row->process)
        put_line(line, look | look_of(hp_process_marks(row->command, row->process)),
                 indented(hp_process_row(row->command, row->process, layout->cpus_width)));
    else if (row->command)
        put_line(line, look | A_DIM, indented(hp_command_row(row->host->reading->sample, row->command)));
    else
        put_line(line, look | look_of(row->host->marks), host_row(layout, row->host));
}

static void put_summary(const struct hp_top_list *list, bool has_round)
{
    size_t count = list->readings.count;

    if (count == 0) {
        put_line(0, A_BOLD,
                 hp_strdup(has_round ? "No agent is running here yet. `hproxy top HOSTS` starts them."
                                     : "Asking the hosts..."));
        return;
    }
    struct hp_tally tally = hp_tally_of(&list->readings);
    char *amiss = hp_tally_text(&tally);
    put_line(0, A_BOLD | look_of(tally.marks),
             hp_format("%zu host%s, %zu rank%s: %s", count, hp_plural(count), tally.ranks,
                       hp_plural(tally.ranks), amiss));
    free(amiss);
}

static void put_footing(const struct hp_top_list *list, const struct hp_viewport *viewport)
{
    char *keys = hp_format("%zu/%zu by %s%s | q quit  Enter open  a all  r reverse  sort: t h l c m n f",
                           HP_MIN(viewport->cursor + 1, list->row_count), list->row_count, list->order->name,
                           list->reversed ? ", reversed" : "");

    put_line(LINES - 1, A_REVERSE, keys);
}

void hp_screen_draw(const struct hp_top_list *list, struct hp_viewport *viewport)
{
    struct layout layout = lay_out(list);
    size_t room = hp_screen_room();

    viewport->cursor = HP_MIN(viewport->cursor, HP_MAX(list->row_count, 1) - 1);
    viewport->first = HP_MIN(viewport->first, HP_MIN(viewport->cursor, HP_MAX(list->row_count, room) - room));
    viewport->first = HP_MAX(viewport->first + room, viewport->cursor + 1) - room;
    erase();
    put_summary(list, viewport->has_round);
    put_line(1, A_REVERSE, host_row(&layout, NULL));
    put_line(2, A_REVERSE, indented(hp_process_heading(layout.cpus_width)));
    for (size_t i = 0, row = viewport->first; i < room && row < list->row_count; i++, row++)
        put_row(HEADING_LINES + (int)i, row == viewport->cursor ? A_UNDERLINE : A_NORMAL, &layout,
                &list->rows[row]);
    put_footing(list, viewport);
    refresh();
}
