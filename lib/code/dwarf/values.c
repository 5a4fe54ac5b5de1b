/* Formats bytes as a value of a DWARF type. */
#include "code/dwarf/types.h"

#include "base/element.h"
#include "base/text.h"
#include "code/demangle.h"

#include <dwarf.h>

#define LONGEST_VALUE 4096

static bool is_word(struct bytes bytes)
{
    return bytes.size && bytes.size <= 8 && !(bytes.size & (bytes.size - 1));
}

static void spell_word(struct bytes bytes, struct buffer *out)
{
    buffer_printf(out, "0x%0*" PRIx64, (int)bytes.size * 2, load_uint(bytes.data, bytes.size));
}

void untyped_spell_value(struct bytes bytes, struct buffer *out)
{
    if (is_word(bytes)) {
        spell_word(bytes, out);
        return;
    }
    const size_t width = bytes.size % 8 == 0 ? 8 : bytes.size % 4 == 0 ? 4 : 1;
    buffer_u8(out, '{');
    for (size_t at = 0; at < bytes.size; at += width) {
        buffer_text(out, at ? ", " : "");
        spell_word((struct bytes){bytes.data + at, width}, out);
    }
    buffer_u8(out, '}');
}

struct speller {
    const struct debug_info *info;
    struct buffer *out;
    size_t end;
    unsigned depth, steps;
};

static bool must_stop(struct speller *speller)
{
    return speller->out->size > speller->end || ++speller->steps > MOST_TYPE_STEPS;
}

/* Writes what comes before an element, and says whether there is room for it. */
static bool start_element(struct speller *speller, bool first)
{
    const bool room = !must_stop(speller);
    buffer_printf(speller->out, "%s%s", first ? "" : ", ", room ? "" : "...");
    return room;
}

/* nvcc mangles the names of scoped enumerators. */
static void spell_symbol(const char *symbol, struct buffer *out)
{
    OWNED(free) char *name = NULL;
    OWNED(error_free) struct error *error = demangle(symbol, &name);
    out->failed |= error != NULL;
    buffer_text(out, name ?: "");
}

static void spell_enumerator(struct speller *speller, const struct debug_entry *type,
                             uint64_t value, size_t bits)
{
    DEBUG_EACH_CHILD (child, type) {
        if (must_stop(speller))
            break;
        if (child->name && sign_extend(child->value, bits) == sign_extend(value, bits)) {
            spell_symbol(child->name, speller->out);
            return;
        }
    }
    buffer_printf(speller->out, "%" PRId64, sign_extend(value, bits));
}

static struct short_text format_float(uint64_t bits, bool single)
{
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return format_real(single ? (double)narrow.value : wide.value, single);
}

/* CUDA's 16-bit floats are structs that hold an integer. Returns empty text for any other type. */
static struct short_text format_narrow_float(const struct debug_entry *type, struct bytes bytes)
{
    const char *name = type->name && bytes.size == 2 ? c_type_scalar(type->name).name : NULL;
    const struct element_type *element = name ? element_type_named(name) : NULL;
    return element && element->class == ELEMENT_REAL && element->size == bytes.size
               ? format_real(element_value(element, load_uint(bytes.data, bytes.size)), true)
               : (struct short_text){0};
}

static void spell_scalar(struct speller *speller, const struct debug_entry *type, uint64_t value,
                         size_t bits)
{
    if (type->tag == DW_TAG_enumeration_type)
        spell_enumerator(speller, type, value, bits);
    else if (type->encoding == DW_ATE_float && bits >= 32)
        buffer_text(speller->out, format_float(value, bits == 32).text);
    else if (type->encoding == DW_ATE_boolean && value <= 1)
        buffer_text(speller->out, value ? "true" : "false");
    else if (type->encoding == DW_ATE_signed || type->encoding == DW_ATE_signed_char)
        buffer_printf(speller->out, "%" PRId64, sign_extend(value, bits));
    else
        buffer_printf(speller->out, type->encoding == DW_ATE_float ? "%#" PRIx64 : "%" PRIu64,
                      value);
}

static void spell_value(struct speller *speller, const struct debug_entry *type,
                        struct bytes bytes);

static void spell_array(struct speller *speller, const struct debug_entry *type, uint32_t dimension,
                        struct bytes bytes)
{
    if (dimension > type_dimensions(type)) {
        spell_value(speller, type_target(speller->info, type), bytes);
        return;
    }
    const uint64_t count = type[dimension].value, stride = count ? bytes.size / count : 0;
    buffer_u8(speller->out, '{');
    for (uint64_t i = 0; stride && i < count && start_element(speller, !i); i++)
        spell_array(speller, type, dimension + 1, (struct bytes){bytes.data + i * stride, stride});
    buffer_u8(speller->out, '}');
}

/* DWARF 2 counts a bit field's offset from the top of its word. */
static void spell_bit_field(struct speller *speller, const struct debug_entry *member,
                            const struct debug_entry *type, struct bytes word)
{
    if (!type || !is_word(word) ||
        !range_fits(member->bit_offset, member->bit_size, word.size * 8)) {
        buffer_u8(speller->out, '?');
        return;
    }
    const uint64_t top = load_uint(word.data, word.size)
                         << (64 - word.size * 8 + member->bit_offset);
    spell_scalar(speller, type, top >> (64 - member->bit_size), member->bit_size);
}

static void spell_member(struct speller *speller, const struct debug_entry *member,
                         struct bytes whole)
{
    const struct debug_entry *type =
        type_underlying(speller->info, type_target(speller->info, member));
    const uint64_t size = member->size ?: type_size(speller->info, type);
    if (member_is_base(member))
        buffer_printf(speller->out, "<%s> = ", type && type->name ? type->name : "base");
    else if (member->name)
        buffer_printf(speller->out, "%s = ", member->name);
    if (!range_fits(member->value, size, whole.size))
        buffer_u8(speller->out, '?');
    else if (member->bit_size)
        spell_bit_field(speller, member, type, (struct bytes){whole.data + member->value, size});
    else
        spell_value(speller, type, (struct bytes){whole.data + member->value, size});
}

static void spell_members(struct speller *speller, const struct debug_entry *type,
                          struct bytes bytes)
{
    const struct short_text number = format_narrow_float(type, bytes);
    if (number.text[0]) {
        buffer_text(speller->out, number.text);
        return;
    }
    bool first = true;
    buffer_u8(speller->out, '{');
    DEBUG_EACH_CHILD (member, type) {
        const bool stored = member_is_stored(member);
        if (stored ? !start_element(speller, first) : speller->steps++ > MOST_TYPE_STEPS)
            break;
        if (stored)
            spell_member(speller, member, bytes);
        first &= !stored;
    }
    buffer_u8(speller->out, '}');
}

static void spell_value(struct speller *speller, const struct debug_entry *type, struct bytes bytes)
{
    type = type_underlying(speller->info, type);
    const uint16_t tag = type && speller->depth < DEEPEST_TYPE ? type->tag : 0;
    speller->depth++;
    if (tag && type_has_members(type))
        spell_members(speller, type, bytes);
    else if (tag == DW_TAG_array_type)
        spell_array(speller, type, 1, bytes);
    else if ((tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && is_word(bytes))
        spell_scalar(speller, type, load_uint(bytes.data, bytes.size), bytes.size * 8);
    else
        untyped_spell_value(bytes, speller->out);
    speller->depth--;
}

void type_spell_value(const struct debug_info *info, const struct debug_entry *type,
                      struct bytes bytes, struct buffer *out)
{
    spell_value(&(struct speller){info, out, .end = out->size + LONGEST_VALUE}, type, bytes);
}
