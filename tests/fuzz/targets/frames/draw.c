#include "tests/fuzz/targets/frames/draw.h"

enum { VARINT = 0, FIXED64 = 1, COUNTED = 2, DEEPEST = 4 };

static struct hp_reader rest;

void draw_from(const char *input, size_t length)
{
    rest = (struct hp_reader){ .at = (const uint8_t *)input, .left = length };
}

bool can_draw(void)
{
    return rest.left > 0;
}

size_t draw(size_t choices)
{
    if (rest.left == 0)
        return 0;
    rest.left--;
    return *rest.at++ % choices;
}

uint64_t draw_number(void)
{
    uint64_t number = draw(256);

    if (number < 128)
        return number < 48 ? number : number % 8;
    number = (uint64_t)1 << number % 64;
    number -= draw(2);
    return draw(2) ? -number : number;
}

const uint8_t *draw_bytes(size_t *length)
{
    size_t wanted = draw(64);

    *length = HP_MIN(wanted, rest.left);
    rest.at += *length;
    rest.left -= *length;
    return rest.at - *length;
}

/* By its number where there is such, so that seeds keep their meaning when fields are added. */
static const ProtobufCFieldDescriptor *draw_field(const ProtobufCMessageDescriptor *type)
{
    unsigned number = (unsigned)draw(256);
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, number);

    return field ? field : &type->fields[number % type->n_fields];
}

static void add_varint(struct hp_buffer *out, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        hp_buffer_add(out, &(uint8_t){ (uint8_t)(number | 128) }, 1);
    hp_buffer_add(out, &(uint8_t){ (uint8_t)number }, 1);
}

static void add_fields(struct hp_buffer *out, const ProtobufCMessageDescriptor *type, size_t depth);

static void add_counted(struct hp_buffer *out, const ProtobufCFieldDescriptor *field, size_t depth)
{
    struct hp_buffer value = { 0 };

    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        add_fields(&value, field->descriptor, depth + 1);
    } else {
        size_t length;
        const uint8_t *bytes = draw_bytes(&length);
        hp_buffer_add(&value, bytes, length);
    }
    add_varint(out, field->id << 3 | COUNTED);
    add_varint(out, value.length);
    hp_buffer_add(out, value.bytes, value.length);
    hp_buffer_free(&value);
}

static void add_fields(struct hp_buffer *out, const ProtobufCMessageDescriptor *type, size_t depth)
{
    for (size_t count = depth == 0 ? 1 : draw(6); count > 0 && type->n_fields > 0 && depth < DEEPEST;
         count--) {
        const ProtobufCFieldDescriptor *field = draw_field(type);
        if (field->type >= PROTOBUF_C_TYPE_STRING) {
            add_counted(out, field, depth);
        } else if (field->type == PROTOBUF_C_TYPE_FIXED64) {
            add_varint(out, field->id << 3 | FIXED64);
            hp_buffer_add(out, &(uint64_t){ draw_number() }, sizeof(uint64_t));
        } else {
            add_varint(out, field->id << 3 | VARINT);
            add_varint(out, draw_number());
        }
    }
}

void draw_message(struct hp_buffer *out, const ProtobufCMessageDescriptor *type)
{
    add_fields(out, type, 0);
}
