/* Bad values often betray where they came from. */
#pragma once

#include "base/text.h"

enum likeness {
    LIKE_NOTHING,
    LIKE_PADDING, /* -1 */
    LIKE_LIMIT,   /* INT_MAX and its kin, with which a search starts */
    LIKE_FILL,    /* 0x7f7f7f7f, 0xdeadbeef */
    LIKE_FLOAT,
};

/* Of an integer of `size` bytes, extended by its sign. */
enum likeness likeness_of(int64_t value, unsigned size);

/* The name that JSON uses; NULL for LIKE_NOTHING. */
const char *likeness_name(enum likeness likeness);

/* For people: "INT_MAX", or "the bits of the float 0.25". Empty for LIKE_NOTHING. */
struct short_text likeness_describe(int64_t value, unsigned size);
