/* hproxy-top is the screen of `hproxy top`, which feeds it: see proxy/view/feed.h. */
#include <curses.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proxy/fatal.h"
#include "proxy/top/screen.h"
#include "proxy/view/feed.h"
#include "system/os.h"

static struct hp_top_list list = { .order = hp_orders };
static struct hp_viewport viewport;

static void move_by(long rows)
{
    viewport.cursor = (size_t)HP_MAX((long)viewport.cursor + rows, 0);
}

static void turn_page(long direction)
{
    long rows = direction * (long)hp_screen_room();

    viewport.first = (size_t)HP_MAX((long)viewport.first + rows, 0);
    move_by(rows);
}

static void toggle_host(void)
{
    if (viewport.cursor >= list.row_count)
        return;
    while (list.rows[viewport.cursor].command)
        viewport.cursor--;
    hp_top_list_toggle(&list, list.rows[viewport.cursor].host->reading->host);
}

static void sort_by(int key)
{
    for (const struct hp_order *order = hp_orders; order->key; order++) {
        if (order->key == key) {
            list.order = order;
            list.reversed = false;
            viewport.cursor = 0;
        }
    }
}

static void take_key(int key)
{
    switch (key) {
    case KEY_UP:
    case 'k':
        move_by(-1);
        break;
    case KEY_DOWN:
    case 'j':
        move_by(1);
        break;
    case KEY_PPAGE:
    case 'b':
        turn_page(-1);
        break;
    case KEY_NPAGE:
    case ' ':
        turn_page(1);
        break;
    case KEY_HOME:
    case 'g':
        viewport.cursor = 0;
        break;
    case KEY_END:
    case 'G':
        viewport.cursor = list.row_count;
        break;
    case KEY_ENTER:
    case '\n':
        toggle_host();
        break;
    case 'a':
        hp_top_list_toggle(&list, NULL);
        break;
    case 'r':
        list.reversed = !list.reversed;
        viewport.cursor = 0;
        break;
    default:
        sort_by(key);
    }
}

static void show(void)
{
    hp_top_list_arrange(&list, hp_screen_room());
    hp_screen_draw(&list, &viewport);
}

/* Returns false once the feed has ended. */
static bool read_feed(struct hp_talk *feed, struct hp_readings *arriving)
{
    int got = hp_feed_receive(feed, arriving);

    if (got > 0) {
        hp_readings_free(&list.readings);
        list.readings = *arriving;
        *arriving = (struct hp_readings){ 0 };
        viewport.has_round = true;
        show();
        send(feed->fd, "", 1, MSG_NOSIGNAL);
    }
    return got >= 0;
}

/* Returns whether it was the user who ended it. */
static bool run(struct hp_talk *feed, struct hp_readings *arriving)
{
    for (show();;) {
        struct pollfd fds[] = { { .fd = STDIN_FILENO, .events = POLLIN },
                                { .fd = feed->fd, .events = POLLIN } };
        poll(fds, HP_COUNT(fds), -1); /* A new size interrupts it, and comes as a key. */
        for (int key; (key = getch()) != ERR; show()) {
            if (key == 'q')
                return true;
            take_key(key);
        }
        if (fds[0].revents & (POLLHUP | POLLERR))
            return true;
        if (fds[1].revents && !read_feed(feed, arriving))
            return false;
    }
}

static void tell_last_words(void)
{
    struct hp_buffer words = { 0 };

    hp_read_file(&words, "/proc/self/fd/%d", HP_LAST_WORDS_FD);
    fputs(words.length > 0 ? hp_buffer_text(&words) : "hproxy: the process that took the samples has died\n",
          stderr);
    hp_buffer_free(&words);
}

int main(void)
{
    struct hp_talk feed = { .fd = HP_FEED_FD };
    struct hp_readings arriving = { 0 };

    hp_screen_open();
    bool by_user = run(&feed, &arriving);
    endwin();
    if (!by_user)
        tell_last_words();
    hp_talk_close(&feed);
    hp_readings_free(&arriving);
    hp_top_list_free(&list);
    return by_user ? 0 : HP_EXIT_FAILURE;
}
