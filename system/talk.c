#include "system/talk.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "system/os.h"

enum { READ_SIZE = 16 << 10 };

union fd_space {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(int) * HP_MOST_PASSED_FDS)];
};

int hp_talk_send(int fd, const Hp__Message *message)
{
    struct hp_frame frame = hp_message_frame(0, message);
    struct hp_buffer out = { 0 };

    hp_frame_write(&out, &frame, NULL);
    int result = hp_write_all(fd, out.bytes, out.length);
    hp_buffer_free(&out);
    return result;
}

static ssize_t receive_more(struct hp_talk *talk, bool wait)
{
    union fd_space space;
    struct iovec room = { hp_buffer_reserve(&talk->inbox, READ_SIZE), READ_SIZE };
    struct msghdr header = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space
    };
    ssize_t got = recvmsg(talk->fd, &header, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));

    if (got <= 0)
        return got;
    talk->inbox.length += (size_t)got;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        hp_fds_close(&talk->passed);
        talk->passed.count = HP_MIN((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int), HP_MOST_PASSED_FDS);
        memcpy(talk->passed.at, space.bytes + CMSG_LEN(0), talk->passed.count * sizeof(int));
    }
    return got;
}

int hp_talk_receive(struct hp_talk *talk, struct hp_frame *frame, bool wait)
{
    struct hp_reader route;
    ssize_t size;

    hp_buffer_drop(&talk->inbox, talk->handed_out);
    talk->handed_out = 0;
    while ((size = hp_frame_parse(talk->inbox.bytes, talk->inbox.length, frame, &route)) == 0) {
        ssize_t got = receive_more(talk, wait);
        if (got == 0 || (got < 0 && errno != EINTR))
            return (int)got;
    }
    if (size < 0) {
        errno = EPROTO;
        return -1;
    }
    talk->handed_out = (size_t)size;
    return 1;
}

Hp__Message *hp_talk_receive_message(struct hp_talk *talk, bool wait)
{
    struct hp_frame frame;

    errno = 0;
    return hp_talk_receive(talk, &frame, wait) > 0 ? hp_message_parse(&frame) : NULL;
}

void hp_talk_close(struct hp_talk *talk)
{
    hp_close(&talk->fd);
    hp_buffer_free(&talk->inbox);
    talk->handed_out = 0;
}

ssize_t hp_send_with_fds(int fd, const void *bytes, size_t length, struct hp_fds *fds)
{
    union fd_space space = { .bytes = { 0 } };
    struct iovec data = { (void *)bytes, length };
    struct msghdr header = { .msg_iov = &data, .msg_iovlen = 1 };

    if (fds->count > 0) {
        space.aligned.cmsg_len = CMSG_LEN(fds->count * sizeof(int));
        space.aligned.cmsg_level = SOL_SOCKET;
        space.aligned.cmsg_type = SCM_RIGHTS;
        memcpy(space.bytes + CMSG_LEN(0), fds->at, fds->count * sizeof(int));
        header.msg_control = &space;
        header.msg_controllen = CMSG_SPACE(fds->count * sizeof(int));
    }
    ssize_t sent = sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        hp_fds_close(fds);
    return sent;
}

void hp_fds_close(struct hp_fds *fds)
{
    while (fds->count > 0)
        hp_close(&fds->at[--fds->count]);
}
