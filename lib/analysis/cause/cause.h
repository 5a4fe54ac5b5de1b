/* Why an access, an assert or a jump went wrong. doc/causes.md says what each part means. */
#pragma once

#include "analysis/hang/timeout.h"
#include "base/text.h"
#include "buffers/mention.h"
#include "state/address.h"

#define MOST_CAUSE_INPUTS 8
#define MOST_TENSOR_RANK 5

enum verdict {
    VERDICT_NONE,
    VERDICT_NULL_POINTER,
    VERDICT_BAD_POINTER,
    VERDICT_OVERRUN,
    VERDICT_BAD_INDEX,
    VERDICT_OVERFLOW,
    VERDICT_MISALIGNED,
    VERDICT_FAILED_CHECK,
    VERDICT_STACK_OVERFLOW,
    VERDICT_TIMEOUT, /* a trap or an assert ended a wait for the first input */
};

/* What the instruction was doing. */
enum action {
    ACTION_NONE,
    ACTION_LOAD,
    ACTION_STORE,
    ACTION_ATOMIC,
    ACTION_JUMP,
    ACTION_CHECK, /* an assert, or a trap */
};

enum capture {
    CAPTURE_UNKNOWN, /* the dump has no memory */
    CAPTURE_ABSENT,
    CAPTURE_PRESENT,
};

/* The pointer that an address was computed from, or the target of a jump. */
struct cause_base {
    bool known;
    uint64_t value;
    struct label location; /* for cudcore-mem; empty if unknown */
    bool loaded;           /* `location` is where the pointer lies, and not where it points */
    enum capture capture;
    struct label element; /* where a loaded pointer lies, by element; may be empty */
    struct label role;    /* what a library calls the argument, such as "output"; may be empty */
    struct buffer_mention buffer;
    struct buffer_mention loaded_from;
};

/* A value that was loaded from memory. */
struct cause_input {
    struct label location;
    struct label element; /* "param:2[69]"; empty unless the pointer's type is known */
    enum address_space space;
    uint64_t address;
    unsigned size;
    bool known; /* the dump may show where it was read, and not what */
    int64_t value;
    struct buffer_mention buffer;
};

struct tensor_map {
    unsigned rank; /* 0 if there is no map */
    struct label location;
    uint64_t base;
    unsigned element_size;
    /* The innermost dimension comes first. Strides are in bytes. */
    int64_t dims[MOST_TENSOR_RANK], strides[MOST_TENSOR_RANK], box[MOST_TENSOR_RANK];
    bool has_coordinates;
    int64_t coordinates[MOST_TENSOR_RANK];
};

/* It owns nothing, and so may be copied. There is no cause if `action` is ACTION_NONE. */
struct cause {
    enum action action;
    enum verdict verdict;
    enum address_space space;
    unsigned size; /* of the access */
    struct cause_base base;
    bool has_offset;
    int64_t offset; /* from the base or, in shared and local memory, from zero */

    struct cause_input inputs[MOST_CAUSE_INPUTS]; /* the nearest in the chain first */
    size_t input_count;
    bool blames_input; /* the first input accounts for the offset, or fails the check */
    int64_t scale;     /* it then counts this many times; 0 if it is not a plain factor */

    int64_t unwrapped_offset; /* with VERDICT_OVERFLOW: what wider arithmetic gives */
    struct timeout timeout;   /* with VERDICT_TIMEOUT */
    struct tensor_map tensor_map;
    struct buffer_mention accessed; /* at the bad address */
};

/* The absolute value of a difference between addresses. */
static inline uint64_t magnitude(uint64_t difference)
{
    return (int64_t)difference < 0 ? -difference : difference;
}

/* The names that JSON uses; NULL for none. */
const char *verdict_name(enum verdict verdict);
const char *action_name(enum action action);

/* Appends one sentence for people, without a full stop. */
void cause_describe(const struct cause *cause, struct buffer *out);
