#include "memory/element_text.h"

#include "base/emit.h"

#include <math.h>

static int64_t as_signed(const struct element_type *type, uint64_t bits)
{
    return sign_extend(bits, (size_t)8 * type->size);
}

struct short_text format_element(const struct element_type *type, uint64_t bits)
{
    if (type->class == ELEMENT_REAL)
        return format_real(element_value(type, bits), type->size < sizeof(double));
    if (type->class == ELEMENT_HEX)
        return short_printf("0x%0*" PRIx64, 2 * type->size, bits);
    return type->class == ELEMENT_SIGNED ? short_printf("%" PRId64, as_signed(type, bits))
                                         : short_printf("%" PRIu64, bits);
}

struct short_text format_element_briefly(const struct element_type *type, uint64_t bits)
{
    const double value = element_value(type, bits);
    return type->class == ELEMENT_REAL && type->size < sizeof(float) && isfinite(value)
               ? short_printf("%.5g", value)
               : format_element(type, bits);
}

int element_width(const struct element_type *type)
{
    if (type->class == ELEMENT_REAL)
        return type->size == sizeof(double) ? 24 : 14;
    return type->class == ELEMENT_HEX ? 2 + 2 * type->size : 1 + (5 * type->size + 1) / 2;
}

void emit_element(struct buffer *out, const char *key, const struct element_type *type,
                  uint64_t bits)
{
    /* Few JSON readers can round to a narrow type such as bf16, so write its exact value. */
    if (type->class == ELEMENT_REAL)
        emit_real(out, key, element_value(type, bits), type->size == sizeof(float));
    else if (type->class == ELEMENT_HEX)
        emit_string(out, key, format_element(type, bits).text);
    else if (type->class == ELEMENT_SIGNED)
        emit_int(out, key, as_signed(type, bits));
    else
        emit_uint(out, key, bits);
}
