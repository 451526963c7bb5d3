#include "proxy/place/set.h"

#include <assert.h>

#include "protocol/base/buffer.h"
#include "protocol/base/memory.h"

void hp_set_add(struct hp_set *set, size_t number)
{
    assert(number < HP_MOST_CPUS);
    set->bits[number / 64] |= UINT64_C(1) << number % 64;
}

bool hp_set_has(const struct hp_set *set, size_t number)
{
    return number < HP_MOST_CPUS && set->bits[number / 64] >> number % 64 & 1;
}

size_t hp_set_next(const struct hp_set *set, size_t from)
{
    for (; from < HP_MOST_CPUS; from += 64 - from % 64) {
        uint64_t rest = set->bits[from / 64] >> from % 64;
        if (rest)
            return from + (size_t)__builtin_ctzll(rest);
    }
    return HP_MOST_CPUS;
}

size_t hp_set_count(const struct hp_set *set)
{
    size_t count = 0;

    HP_EACH_IN (number, set)
        count++;
    return count;
}

char *hp_set_text(const struct hp_set *set)
{
    struct hp_buffer text = { 0 };

    HP_EACH_IN (number, set) {
        if (!hp_set_has(set, number - 1))
            hp_buffer_add_format(&text, text.length > 0 ? ",%zu" : "%zu", number);
        else if (!hp_set_has(set, number + 1))
            hp_buffer_add_format(&text, "-%zu", number);
    }
    return hp_buffer_text(&text);
}

json_t *hp_set_json(const struct hp_set *set)
{
    json_t *array = json_array();

    HP_EACH_IN (number, set)
        json_array_append_new(array, json_integer((json_int_t)number));
    return array;
}

uint32_t *hp_set_array(const struct hp_set *set, size_t *count)
{
    uint32_t *array = hp_alloc(hp_set_count(set) * sizeof *array);

    *count = 0;
    HP_EACH_IN (number, set)
        array[(*count)++] = (uint32_t)number;
    return array;
}
