#include "code/dwarf/register_map.h"

#include "base/cursor.h"
#include "code/dwarf/call_frame.h"

/* In this class, each 16-bit half of a register has its own number. */
#define REGISTER_CLASS_HALF 4

/* Packs a name into a number, as DWARF does. Returns 0 if it has more than eight characters. */
static uint64_t pack_name(const char *name)
{
    uint64_t packed = 0;
    for (size_t i = 0; name[i]; i++) {
        if (i == sizeof packed)
            return 0;
        packed = packed << 8 | (uint8_t)name[i];
    }
    return packed;
}

static bool read_range(struct cursor *in, struct register_range *range)
{
    range->word = (uint32_t)cursor_uint(in, 4);
    range->name = pack_name(cursor_string(in));
    const uint32_t number = (uint32_t)cursor_uint(in, 3);
    const uint8_t class = cursor_u8(in);
    range->start = (uint32_t)cursor_uint(in, 4);
    range->end = (uint32_t)cursor_uint(in, 4);
    const bool half = class == REGISTER_CLASS_HALF;
    range->number = (uint8_t)(number >> half);
    range->first_byte = half && number % 2 ? 2 : 0;
    range->size = half ? 2 : 4;
    return !in->failed && range->name && (half || class == REGISTER_CLASS_GENERAL) &&
           number >> half < GENERAL_REGISTERS;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct register_range *a = left, *b = right;
    return compare_u64(a->name, b->name) ?: compare_u64(a->start, b->start)
                                                ?: compare_u64(a->number, b->number);
}

struct error *register_map_read(struct cubin *cubin, const struct symbol *function,
                                register_map *map)
{
    struct bytes section;
    TRY(cubin_load_named(cubin, ".nv_debug_info_reg_sass", &section));
    struct cursor in = cursor_over(section);
    for (bool found = false; !found && cursor_has_more(&in);) {
        found = strcmp(cursor_string(&in), function->name) == 0;
        for (uint64_t left = cursor_uint(&in, 4); left && !in.failed; left--) {
            struct register_range range;
            if (read_range(&in, &range) && found)
                TRY(VECTOR_PUSH(map, range));
        }
    }
    VECTOR_SORT(map, compare_ranges);
    return NULL;
}
