#include "code/c_type.h"

#include "base/text.h"

static const struct {
    const char *type;
    struct scalar scalar;
} scalars[] = {
    {"bool", {"u8", 1}},
    {"signed char", {"i8", 1}},
    {"unsigned char", {"u8", 1}},
    {"short", {"i16", 2}},
    {"unsigned short", {"u16", 2}},
    {"int", {"i32", 4}},
    {"unsigned int", {"u32", 4}},
    {"long", {"i64", 8}},
    {"unsigned long", {"u64", 8}},
    {"long long", {"i64", 8}},
    {"unsigned long long", {"u64", 8}},
    {"float", {"f32", 4}},
    {"double", {"f64", 8}},
    {"8" PTX_INTEGER, {"i8", 1}},
    {"16" PTX_INTEGER, {"i16", 2}},
    {"32" PTX_INTEGER, {"i32", 4}},
    {"64" PTX_INTEGER, {"i64", 8}},
    {"__half", {"f16", 2}},
    {"c10::Half", {"f16", 2}},
    {"cutlass::half_t", {"f16", 2}},
    {"__nv_bfloat16", {"bf16", 2}},
    {"c10::BFloat16", {"bf16", 2}},
    {"cutlass::bfloat16_t", {"bf16", 2}},
    {"__nv_fp8_e4m3", {"e4m3", 1}},
    {"c10::Float8_e4m3fn", {"e4m3", 1}},
    {"cutlass::float_e4m3_t", {"e4m3", 1}},
    {"__nv_fp8_e5m2", {"e5m2", 1}},
    {"c10::Float8_e5m2", {"e5m2", 1}},
    {"cutlass::float_e5m2_t", {"e5m2", 1}},
};

/* Returns `length`, less any qualifiers and spaces that end those bytes of `type`. */
static size_t without_qualifiers(const char *type, size_t length)
{
    static const char *const endings[] = {" ", " const", " volatile", " restrict", "*const"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const size_t size = strlen(endings[i]);
        if (length > size && memcmp(type + length - size, endings[i], size) == 0) {
            length -= size - (endings[i][0] == '*');
            i = SIZE_MAX;
        }
    }
    return length;
}

static struct scalar scalar_of(const char *type, size_t length)
{
    length = without_qualifiers(type, length);
    if (length && type[length - 1] == '*')
        return (struct scalar){"x64", sizeof(uint64_t)};
    const char *bare = text_after(type, "const ") ?: type;
    bare = text_after(bare, "volatile ") ?: bare;
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (text_after(bare, scalars[i].type) == type + length)
            return scalars[i].scalar;
    return (struct scalar){0};
}

struct scalar c_type_scalar(const char *type)
{
    return scalar_of(strcmp(type, PTX_POINTER) == 0 ? "*" : type,
                     strcmp(type, PTX_POINTER) == 0 ? 1 : strlen(type));
}

bool c_type_is_pointer(const char *type)
{
    const struct scalar scalar = c_type_scalar(type);
    return scalar.name && strcmp(scalar.name, "x64") == 0;
}

struct scalar c_type_pointee(const char *type)
{
    const size_t length = without_qualifiers(type, strlen(type));
    return length && type[length - 1] == '*' ? scalar_of(type, length - 1) : (struct scalar){0};
}

void c_type_respell(const char *type, struct buffer *out)
{
    size_t base = without_qualifiers(type, strlen(type));
    while (base && type[base - 1] == '*')
        base = without_qualifiers(type, base - 1);
    const char *rest = text_after(type + base, " const");
    buffer_printf(out, "%s%.*s", rest ? "const " : "", (int)base, type);
    for (const char *at = rest ?: type + base; *at; at++) {
        const bool follows_star = at > type && at[-1] == '*';
        if (*at == '*' && !follows_star)
            buffer_u8(out, ' ');
        if (*at != ' ' || !follows_star)
            buffer_u8(out, (uint8_t)*at);
    }
}
