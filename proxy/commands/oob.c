#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "protocol/launch/wire.h"
#include "proxy/command_line.h"
#include "proxy/fatal.h"
#include "system/os.h"
#include "system/rendezvous.h"
#include "system/talk.h"

enum { EXIT_NO_KEY = 1 };

static const struct verb {
    const char *name;
    Hp__Question__Verb verb;
    bool has_key, has_value;
} verbs[] = {
    { "put", HP__QUESTION__VERB__PUT, true, true },
    { "get", HP__QUESTION__VERB__GET, true, false },
    { "barrier", HP__QUESTION__VERB__BARRIER, false, false },
    { "gather", HP__QUESTION__VERB__GATHER, false, true },
};

static Hp__Question read_question(const struct hp_strings *words)
{
    Hp__Question question = HP__QUESTION__INIT;

    for (const struct verb *verb = verbs; verb < verbs + HP_COUNT(verbs); verb++) {
        if (words->count != 1U + verb->has_key + verb->has_value || strcmp(words->at[0], verb->name) != 0)
            continue;
        question.verb = verb->verb;
        question.key = verb->has_key ? words->at[1] : "";
        question.value = verb->has_value ? words->at[words->count - 1] : "";
        return question;
    }
    hp_fatal(
        "`hproxy oob` takes put KEY VALUE, get KEY, barrier or gather VALUE; quote a value that has spaces");
}

static int connect_to_task(const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);
    errno = fd < 0 ? errno : EPERM;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, (socklen_t)size) < 0 || !hp_peer_is_us(fd))
        hp_fatal("cannot reach the launch: %s; it has ended, or is on another host or in another network "
                 "namespace",
                 strerror(errno));
    return fd;
}

/* Returns the message that ends the answer. */
static Hp__Message *print_answer(struct hp_talk *task)
{
    struct hp_frame frame;

    while (hp_talk_receive(task, &frame, true) > 0) {
        if (frame.type != HP_FRAME_DATA)
            return hp_message_parse(&frame);
        fwrite(frame.payload, 1, frame.length, stdout);
    }
    return NULL;
}

static int oob_main(struct hp_command_line *line)
{
    Hp__Question question = read_question(&line->words);
    const char *name = getenv(HP_OOB_VARIABLE), *rank = getenv("HPROXY_RANK");
    int status = 0;

    if (!name || !rank)
        hp_fatal("`hproxy oob` is for the ranks of `hproxy launch`, and this is none");
    question.rank = (uint32_t)strtoul(rank, NULL, 10);
    struct hp_talk task = { .fd = connect_to_task(name) };
    hp_talk_send(task.fd, HP_MESSAGE(QUESTION, question, &question));
    Hp__Message *end = print_answer(&task);
    if (!end)
        hp_fatal("the launch ended before it had answered rank %s", rank);
    if (end->body_case == HP__MESSAGE__BODY_REFUSAL) {
        struct hp_error error = hp_error_unpack(end->refusal->failure);
        fprintf(stderr, "hproxy: oob %s: %s\n", line->words.at[0], hp_make_printable(error.why));
        status = error.code == HP__CODE__RESOLVE ? EXIT_NO_KEY : HP_EXIT_FAILURE;
    }
    hp_message_free(end);
    hp_talk_close(&task);
    return status;
}

const struct hp_subcommand hp_oob_subcommand = {
    .name = "oob",
    .arguments = "VERB [KEY] [VALUE]",
    .summary = "out-of-band data among the ranks of a launch",
    .details = "  put KEY VALUE   store a value, which other ranks see after the next barrier\n"
               "  get KEY         print it; the status is 1 if there is none\n"
               "  barrier         wait for every rank\n"
               "  gather VALUE    a barrier that prints every rank's value, a line each, in rank order",
    .words = HP_COMMAND_WORDS,
    .main = oob_main,
};
