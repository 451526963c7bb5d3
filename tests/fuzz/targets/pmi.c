/* Lines from two ranks on one host, in turn. An answer is one line, or the job ends with a reason. */
#include "protocol/launch/pmi.h"

#include "protocol/launch/meeting.h"
#include "protocol/launch/wire.h"
#include "tests/fuzz/fuzz.h"

enum { RANKS = 2 };

struct launch {
    struct hp_meeting meeting;
    struct hp_buffer broadcast;
    struct hp_space *space;
};

static void send_to_meeting(void *context, const Hp__Message *message)
{
    struct launch *launch = context;

    hp_meeting_receive(&launch->meeting, "host", message, &launch->broadcast, &(struct hp_error){ 0 });
}

static void released(void *context, size_t local, const struct hp_error *failure)
{
    (void)context;
    assert(local < RANKS && !failure);
}

static void receive(void *context, const struct hp_frame *frame, const Hp__Message *message)
{
    (void)frame;
    hp_space_receive(((struct launch *)context)->space, message);
}

static void serve(struct hp_pmi *pmi, char *line)
{
    struct hp_buffer answer = { 0 };
    struct hp_error error = { 0 };
    enum hp_pmi_outcome outcome = hp_pmi_serve(pmi, line, &answer, &error);

    if (outcome == HP_PMI_ANSWERED)
        assert(memchr(answer.bytes, '\n', answer.length) == answer.bytes + answer.length - 1);
    else if (outcome == HP_PMI_WANTS_BARRIER)
        hp_space_enter(pmi->space, pmi->local, NULL, &error);
    else
        assert(*error.why && pmi->status <= 255);
    hp_buffer_free(&answer);
}

void fuzz(char *input, size_t length)
{
    static const struct hp_space_owner owner = { send_to_meeting, released };
    struct launch launch = { .meeting.hosts = 1 };
    struct hp_pmi ranks[RANKS];

    (void)length;
    launch.space = hp_space_new((uint32_t[]){ 0, 1 }, RANKS, RANKS, &owner, &launch);
    for (size_t i = 0; i < RANKS; i++)
        ranks[i] = (struct hp_pmi){ .space = launch.space, .local = i, .size = RANKS, .job_name = "job" };
    for (size_t turn = 0; input; turn++) {
        serve(&ranks[turn % RANKS], strsep(&input, "\n"));
        int result = hp_wire_read(&launch.broadcast, receive, &launch);
        assert(result == 0);
    }
    hp_space_free(launch.space);
    hp_meeting_close(&launch.meeting);
    hp_buffer_free(&launch.broadcast);
}
