#include "protocol/launch/meeting.h"

#include "protocol/launch/space.h"
#include "protocol/launch/wire.h"

static int take_shares(struct hp_meeting *meeting, const Hp__Message *message, struct hp_buffer *broadcast,
                       struct hp_error *error)
{
    if (message->shares->n_shares > 0)
        hp_wire_add_message(&meeting->shares, message);
    if (meeting->shares.length > HP_LARGEST_SPACE) {
        hp_buffer_free(&meeting->shares);
        return hp_fail(error, HP__CODE__USAGE, "the ranks brought more than %d MB to one barrier; use files",
                       HP_LARGEST_SPACE >> 20);
    }
    if (++meeting->arrived < meeting->hosts)
        return 0;
    meeting->arrived = 0;
    hp_buffer_add(broadcast, meeting->shares.bytes, meeting->shares.length);
    hp_buffer_free(&meeting->shares);
    hp_wire_add_message(broadcast, HP_BARE(RELEASE, release));
    return 0;
}

static void take_absence(struct hp_meeting *meeting, const char *host, Hp__Absence absence,
                         struct hp_buffer *broadcast)
{
    if (meeting->has_absence && absence.barriers >= meeting->last_passable)
        return;
    meeting->has_absence = true;
    meeting->last_passable = absence.barriers;
    absence.host = (char *)host;
    hp_wire_add_message(broadcast, HP_MESSAGE(ABSENCE, absence, &absence));
}

int hp_meeting_receive(struct hp_meeting *meeting, const char *host, const Hp__Message *message,
                       struct hp_buffer *broadcast, struct hp_error *error)
{
    if (message->body_case == HP__MESSAGE__BODY_SHARES)
        return take_shares(meeting, message, broadcast, error);
    if (message->body_case == HP__MESSAGE__BODY_ABSENCE)
        take_absence(meeting, host, *message->absence, broadcast);
    return 0;
}

void hp_meeting_close(struct hp_meeting *meeting)
{
    hp_buffer_free(&meeting->shares);
}
