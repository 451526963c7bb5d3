#include "system/copy/archive.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#include "protocol/frame.h"

void hp_archive_add(struct hp_buffer *archive, const void *message)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    uint32_t prefix = htobe32((uint32_t)length);

    hp_buffer_add(archive, &prefix, sizeof prefix);
    archive->length += protobuf_c_message_pack(message, hp_buffer_reserve(archive, length));
}

void *hp_archive_take(struct hp_buffer *archive, const ProtobufCMessageDescriptor *type,
                      struct hp_error *error)
{
    uint32_t length;
    void *message = NULL;

    if (archive->length < sizeof length)
        return NULL;
    memcpy(&length, archive->bytes, sizeof length);
    length = be32toh(length);
    if (length <= HP_MAX_PAYLOAD) {
        if (archive->length - sizeof length < length)
            return NULL;
        message = protobuf_c_message_unpack(type, NULL, length, archive->bytes + sizeof length);
        hp_buffer_drop(archive, sizeof length + length);
    }
    if (!message)
        hp_archive_reject(error);
    return message;
}

int hp_archive_reject(struct hp_error *error)
{
    return hp_fail(error, HP__CODE__LINK, "what arrived is not hproxy's archive");
}

static struct timespec timespec_of(const Hp__Copy__Item__Time *time)
{
    return time ? (struct timespec){ time->seconds, time->nanoseconds } : (struct timespec){ 0, UTIME_OMIT };
}

void hp_item_times(const Hp__Copy__Item *item, struct timespec times[2])
{
    times[0] = timespec_of(item->accessed);
    times[1] = timespec_of(item->modified);
}
