/* Why an access, an assert or a jump went wrong. doc/causes.md says what each part means. */
#pragma once

#include "analysis/cause/likeness.h"
#include "analysis/hang/timeout.h"
#include "buffers/mention.h"
#include "state/address.h"

#define MOST_CAUSE_INPUTS 8
#define MOST_TENSOR_RANK 5
#define TENSOR_ROWS 4 /* of a gather or a scatter */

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

/* A bit for each verdict. */
typedef uint32_t verdict_set;

static inline verdict_set verdict_bit(enum verdict verdict)
{
    return UINT32_C(1) << verdict;
}

/* What the instruction was doing. */
enum action {
    ACTION_NONE,
    ACTION_LOAD,
    ACTION_STORE,
    ACTION_ATOMIC,
    ACTION_JUMP,
    ACTION_CHECK, /* an assert, or a trap */
    ACTION_GROW_STACK,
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
    struct short_text location; /* for cudcore-mem; empty if unknown */
    bool loaded;                /* `location` is where the pointer lies, and not where it points */
    enum capture capture;
    struct short_text element; /* where a loaded pointer lies, by element; may be empty */
    struct short_text role; /* what a library calls the argument, such as "output"; may be empty */
    struct buffer_mention buffer;
    struct buffer_mention loaded_from;
};

/* What shows whether a pointer is valid, where the dump lacks its memory. */
enum pointer_evidence {
    POINTER_UNTESTED,
    /* It is valid. */
    POINTER_USED_EARLIER, /* by the warp that faulted */
    POINTER_USED_BY_OTHERS,
    POINTER_IN_LIVE_BUFFER,
    /* It is not. */
    POINTER_FAULTS_IN_OTHER_WARP, /* within the pointer's own page */
    POINTER_FAULTS_EVERYWHERE,
    POINTER_IN_FREED_BUFFER,
};

/* How a value that a thread read compares with the dump's memory. */
enum input_history {
    INPUT_AS_READ,     /* it is still there, or the dump lacks that memory */
    INPUT_CHANGED,     /* to `now`, and not by this kernel */
    INPUT_DOUBTED,     /* the value is unknown, and `now` could not be believed */
    INPUT_OVERWRITTEN, /* it differs or is unknown, and the kernel itself may write there */
};

/* A value that was loaded from memory. */
struct cause_input {
    struct short_text location;
    struct short_text element; /* "param:2[69]"; empty unless the pointer's type is known */
    enum address_space space;
    uint64_t address;
    unsigned size;
    bool known; /* the dump may show where it was read, and not what */
    int64_t value;
    uint64_t pointer;       /* that it was read through; 0 if unknown */
    enum likeness likeness; /* only of a value that is blamed */
    enum input_history history;
    int64_t now;
    struct buffer_mention buffer;
};

enum index_origin {
    INDEX_NONE,
    INDEX_LOADED,
    INDEX_COMPUTED,
};

/* The value that moves an address furthest: the offset is `distance` plus `rest`. */
struct cause_index {
    enum index_origin origin;
    unsigned size;
    enum likeness likeness;
    bool known, has_rest;
    bool may_wrap;     /* a large value would not be multiplied in full */
    int64_t value;     /* with a sign or without, as the code takes it */
    int64_t scale;     /* the value counts this many times; 0 if it is not a plain factor */
    uint64_t distance; /* 0 if unknown */
    int64_t rest;
    struct short_text table; /* the pointer that it was read through, if no input may say so */
};

/* The step of an offset that ran out of 32 bits: `left` × `factor` + `added` = `exact`. */
struct wrap {
    bool found;
    int64_t left, factor, added, exact;
    int64_t offset; /* what wider arithmetic gives for the whole offset */
};

/* How many others are bad, besides one index. Counts of 0 mean that nothing could be counted. */
struct spread {
    unsigned lanes, bad_lanes; /* of the warp, if each has an index of its own */
    unsigned alike_lanes;      /* those of the bad ones whose index has the same likeness */
    unsigned neighbours, bad_neighbours;
    int64_t least, most; /* of the neighbours in memory */
};

struct tensor_map {
    unsigned rank; /* 0 if there is no map */
    struct short_text location;
    uint64_t base;
    unsigned element_bits;
    /* The innermost dimension comes first. Strides are in whole bytes, so the first may be 0. */
    int64_t dims[MOST_TENSOR_RANK], strides[MOST_TENSOR_RANK], box[MOST_TENSOR_RANK];
    bool takes_rows; /* a gather or a scatter: the coordinates are a column and four rows */
    bool has_coordinates;
    int64_t coordinates[MOST_TENSOR_RANK];
};

static inline unsigned tensor_map_coordinate_count(const struct tensor_map *map)
{
    return !map->has_coordinates ? 0 : map->takes_rows ? 1 + TENSOR_ROWS : map->rank;
}

/* It owns nothing, and so may be copied. There is no cause if `action` is ACTION_NONE. */
struct cause {
    enum action action;
    enum verdict verdict;
    verdict_set open; /* those that the evidence so far does not rule out; else empty */
    enum address_space space;
    unsigned size; /* of the access */

    enum pointer_evidence evidence;
    uint64_t buffer_bytes; /* with POINTER_IN_LIVE_BUFFER: from the pointer to the buffer's end */
    struct cause_base base;
    int64_t offset; /* from the base or, in shared and local memory, from zero */
    bool has_offset;
    bool is_untraced; /* nothing is known of a global address but `untraced_address` itself */

    bool memory_has_changed; /* in some value that the warp read; no input may show which */
    bool blames_input;       /* the first input accounts for the offset, or fails the check */
    /* Or it led to a read outside a buffer, and the input with this number does. Else 0. */
    unsigned stray_input;
    struct cause_input inputs[MOST_CAUSE_INPUTS]; /* the nearest in the chain first */
    size_t input_count;

    uint64_t untraced_address;
    struct cause_index index;
    struct spread spread;
    struct wrap wrap;
    struct timeout timeout; /* with VERDICT_TIMEOUT */
    struct tensor_map tensor_map;
    struct buffer_mention accessed; /* at the bad address */
};

/* The absolute value of a difference between addresses. */
static inline uint64_t magnitude(uint64_t difference)
{
    return (int64_t)difference < 0 ? -difference : difference;
}

/* The verdicts that remain possible, if there is none and more than one does. */
verdict_set cause_alternatives(const struct cause *cause);

/* The names that JSON uses; NULL for none. */
const char *verdict_name(enum verdict verdict);
const char *action_name(enum action action);

/* Appends one sentence for people, without a full stop. */
void cause_describe(const struct cause *cause, struct buffer *out);
