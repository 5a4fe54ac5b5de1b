/* The element types that memory can be read as. An element is passed as raw bits in a uint64_t. */
#pragma once

#include "base/error.h"

#define F32_FRACTION_BITS 23U
#define F32_BIAS 127
#define F32_INFINITY UINT32_C(0x7f800000)
#define F32_QUIET_NAN UINT32_C(0x7fc00000)
#define BF16_FRACTION_BITS 7

enum element_class {
    ELEMENT_UNSIGNED,
    ELEMENT_SIGNED,
    ELEMENT_HEX,
    ELEMENT_REAL,
};

struct element_type {
    const char *name;
    enum element_class class;
    uint8_t size;
    uint8_t fraction_bits;
    bool no_infinity; /* the top exponent holds numbers, and one NaN of each sign */
};

/* The types that code refers to. Each type exists once, so their addresses can be compared. */
extern const struct element_type element_x8, element_x32, element_x64, element_bf16, element_f32;

/* NULL if there is no such type. */
const struct element_type *element_type_named(const char *name);

/* Like element_type_named, for a name that the user gave: an unknown name is a usage error. */
struct error *element_type_parse(const char *name, const struct element_type **type);

/* Converts to double. That is exact for floating-point types; integers above 2^53 are rounded. */
double element_value(const struct element_type *type, uint64_t bits);

/* The absolute difference, taken before large integers are rounded. It is NaN if `a` or `b` is. */
double element_distance(const struct element_type *type, uint64_t a, uint64_t b);

/* Whether `a` is less than `b`. Neither is a NaN. */
bool element_less(const struct element_type *type, uint64_t a, uint64_t b);

/* Converts a narrower floating-point element to f32 bits. A NaN keeps its sign and payload. */
uint32_t element_widen(const struct element_type *type, uint64_t bits);
