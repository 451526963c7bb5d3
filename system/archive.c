#include "system/archive.h"

#include <assert.h>

#include "protocol/base/text.h"

void hp_item_write(struct hp_buffer *out, const Hp__Item *item)
{
    size_t length = hp__item__get_packed_size(item);

    assert(length <= UINT16_MAX);
    hp_buffer_add(out, (uint8_t[]){ (uint8_t)(length >> 8), (uint8_t)length }, HP_ITEM_PREFIX);
    out->length += hp__item__pack(item, hp_buffer_reserve(out, length));
}

size_t hp_item_length(const uint8_t *prefix)
{
    return (size_t)prefix[0] << 8 | prefix[1];
}

uint64_t hp_file_identity(const struct stat *file)
{
    const int64_t facts[] = {
        (int64_t)file->st_ino, file->st_mode,        file->st_size,         file->st_mtim.tv_sec,
        file->st_mtim.tv_nsec, file->st_ctim.tv_sec, file->st_ctim.tv_nsec,
    };

    return hp_hash(0, facts, sizeof facts);
}
