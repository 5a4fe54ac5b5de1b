/*
 * Guesses from its bits where a bad value came from: padding, a limit, a fill pattern or a float.
 */
#pragma once

#include "base/text.h"

enum likeness {
    LIKE_NOTHING,
    LIKE_PADDING, /* -1 */
    LIKE_LIMIT,   /* INT_MAX or a similar limit, as a search starts with */
    LIKE_FILL,    /* 0x7f7f7f7f, 0xdeadbeef */
    LIKE_FLOAT,
};

/* Classifies an integer of `size` bytes. `value` must be sign-extended. */
enum likeness likeness_of(int64_t value, unsigned size);

/* The name that JSON uses; NULL for LIKE_NOTHING. */
const char *likeness_name(enum likeness likeness);

/* For people: "INT_MAX", or "the bits of the float 0.25". Empty for LIKE_NOTHING. */
struct short_text likeness_describe(int64_t value, unsigned size);
