#include "code/c_type.h"

#include "base/text.h"

struct named_scalar {
    const char *type;
    struct scalar scalar;
};

static const struct named_scalar scalars[] = {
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

/* The name of a vector type is one of these, followed by its count. */
static const struct named_scalar vector_elements[] = {
    {"char", {"i8", 1}},      {"uchar", {"u8", 1}},
    {"short", {"i16", 2}},    {"ushort", {"u16", 2}},
    {"int", {"i32", 4}},      {"uint", {"u32", 4}},
    {"long", {"i64", 8}},     {"ulong", {"u64", 8}},
    {"longlong", {"i64", 8}}, {"ulonglong", {"u64", 8}},
    {"float", {"f32", 4}},    {"double", {"f64", 8}},
    {"__half", {"f16", 2}},   {"__nv_bfloat16", {"bf16", 2}},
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

/* Whether those bytes of `type` are `name`, apart from qualifiers. */
static bool is_named(const char *type, size_t length, const char *name)
{
    const char *bare = text_after(type, "const ") ?: type;
    bare = text_after(bare, "volatile ") ?: bare;
    return text_after(bare, name) == type + without_qualifiers(type, length);
}

/* The length of the type that a pointer or a reference leads to, or 0 for any other type. */
static size_t length_of_pointee(const char *type, size_t length)
{
    length = without_qualifiers(type, length);
    return length && strchr("*&", type[length - 1]) ? length - 1 : 0;
}

static struct scalar scalar_of(const char *type, size_t length)
{
    const size_t pointee = length_of_pointee(type, length);
    const bool points_to_array = length && type[length - 1] == ']' && strstr(type, "*) [");
    if ((pointee && !is_named(type, pointee, FUNCTION_TYPE)) || points_to_array)
        return (struct scalar){"x64", sizeof(uint64_t)};
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (is_named(type, length, scalars[i].type))
            return scalars[i].scalar;
    return (struct scalar){0};
}

struct scalar c_type_scalar(const char *type)
{
    type = strcmp(type, PTX_POINTER) == 0 ? "void *" : type;
    return scalar_of(type, strlen(type));
}

struct scalar c_type_pointee(const char *type)
{
    return scalar_of(type, length_of_pointee(type, strlen(type)));
}

static struct vector_type vector_of(const char *type, size_t length)
{
    if (is_named(type, length, "dim3"))
        return (struct vector_type){{"u32", 4}, 3};
    for (size_t i = 0; i < COUNT_OF(vector_elements); i++)
        for (unsigned count = 2; count <= 4; count++)
            if (is_named(type, length, short_printf("%s%u", vector_elements[i].type, count).text))
                return (struct vector_type){vector_elements[i].scalar, count};
    return (struct vector_type){0};
}

struct vector_type c_type_vector(const char *type)
{
    return vector_of(type, strlen(type));
}

struct vector_type c_type_pointee_vector(const char *type)
{
    return vector_of(type, length_of_pointee(type, strlen(type)));
}

void c_type_respell(const char *type, struct buffer *out)
{
    size_t base = without_qualifiers(type, strlen(type));
    while (base && strchr("*&", type[base - 1]))
        base = without_qualifiers(type, base - 1);
    const char *at = type + base;
    for (const char *rest; (rest = text_after(at, " const") ?: text_after(at, " volatile"));
         at = rest)
        buffer_printf(out, "%.*s ", (int)(rest - at - 1), at + 1);
    buffer_append(out, type, base);
    for (; *at; at++) {
        const bool follows_star = at > type && strchr("*&", at[-1]);
        if (strchr("*&", *at) && !follows_star)
            buffer_u8(out, ' ');
        if (*at != ' ' || !follows_star)
            buffer_u8(out, (uint8_t)*at);
    }
}
