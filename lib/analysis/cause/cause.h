/*
 * The cause of a crash: why an access, an assert or a jump went wrong. doc/causes.md says what each
 * part means.
 */
#pragma once

#include "analysis/cause/likeness.h"
#include "analysis/hang/timeout.h"
#include "buffers/mention.h"
#include "state/address.h"

#define MOST_CAUSE_INPUTS 8
#define MOST_TENSOR_RANK 5
#define TENSOR_ROWS 4 /* the number of rows in a TMA gather or scatter */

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
    bool loaded;                /* `location` is where the pointer is stored, not its target */
    enum capture capture;
    struct short_text element; /* a loaded pointer's location as an array element; may be empty */
    struct short_text role; /* what a library calls the argument, such as "output"; may be empty */
    struct buffer_mention buffer;
    struct buffer_mention loaded_from;
};

/* The evidence for whether a pointer is valid, when the dump lacks the memory that it points to. */
enum pointer_evidence {
    POINTER_UNTESTED,
    /* Evidence that the pointer is valid. */
    POINTER_USED_EARLIER, /* by the warp that faulted */
    POINTER_USED_BY_OTHERS,
    POINTER_IN_LIVE_BUFFER,
    /* Evidence that the pointer is invalid. */
    POINTER_FAULTS_IN_OTHER_WARP, /* within the pointer's own page */
    POINTER_FAULTS_EVERYWHERE,
    POINTER_IN_FREED_BUFFER,
};

/* How a value that a thread read compares with the dump's memory. */
enum input_history {
    INPUT_AS_READ,     /* memory still holds the value, or the dump lacks that memory */
    INPUT_CHANGED,     /* memory now holds `now`, which this kernel did not write */
    INPUT_DOUBTED,     /* the value is unknown, and `now` may not be what was read */
    INPUT_OVERWRITTEN, /* the value differs or is unknown, and the kernel may write there */
};

/* A value that was loaded from memory. */
struct cause_input {
    struct short_text location;
    struct short_text element; /* "param:2[69]"; empty unless the pointer's type is known */
    enum address_space space;
    uint64_t address;
    unsigned size;
    bool known; /* false if the dump shows only where the value was read */
    int64_t value;
    uint64_t pointer;       /* the pointer that it was read through; 0 if unknown */
    enum likeness likeness; /* set only for a value that is blamed */
    enum input_history history;
    int64_t now;
    struct buffer_mention buffer;
};

enum index_origin {
    INDEX_NONE,
    INDEX_LOADED,
    INDEX_COMPUTED,
};

/*
 * The index is the value that moves an address furthest from its pointer. The address's offset is
 * `distance`, which the index contributes, plus `rest`.
 */
struct cause_index {
    enum index_origin origin;
    unsigned size;
    enum likeness likeness;
    bool known, has_rest;
    bool may_wrap;     /* the code would wrap, mask or clamp a large index */
    int64_t value;     /* signed or unsigned, as the code treats it */
    int64_t scale;     /* bytes for each unit of the index; 0 if it is not simply multiplied */
    uint64_t distance; /* 0 if unknown */
    int64_t rest;

    /* The pointer that the index was read through, for when the index is not among the inputs. */
    struct short_text table;
};

/*
 * The step of an offset's arithmetic that overflowed 32 bits. Its true result is `exact` = `left` ×
 * `factor` + `added`.
 */
struct wrap {
    bool found;
    int64_t left, factor, added, exact;
    int64_t offset; /* what wider arithmetic gives for the whole offset */
};

/*
 * Says whether a bad index is alone: how many of the warp's lanes, and of the index's neighbours in
 * memory, are bad. Counts of 0 mean that nothing could be counted.
 */
struct spread {
    unsigned lanes, bad_lanes; /* counted only if each lane has an index of its own */
    unsigned alike_lanes;      /* bad lanes whose index has the same likeness as the blamed one */
    unsigned neighbours, bad_neighbours;
    int64_t least, most; /* the range of the neighbours' values */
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

/* A cause owns no memory, so it may be copied. There is no cause if `action` is ACTION_NONE. */
struct cause {
    enum action action;
    enum verdict verdict;
    verdict_set open; /* verdicts that the evidence has not yet ruled out; may be empty */
    enum address_space space;
    unsigned size; /* of the access */

    enum pointer_evidence evidence;
    uint64_t buffer_bytes; /* with POINTER_IN_LIVE_BUFFER: from the pointer to the buffer's end */
    struct cause_base base;
    int64_t offset; /* from the base or, in shared and local memory, from zero */
    bool has_offset;
    bool is_untraced; /* nothing is known of a global address but `untraced_address` itself */

    /* Some value that the warp read has changed, even if no input shows it. */
    bool memory_has_changed;
    bool blames_input; /* the first input accounts for the offset, or fails the check */
    /*
     * Usually 0. Otherwise the first input only caused a read outside a buffer, and
     * inputs[stray_input] is the garbage that this read gave, which accounts for the offset or
     * fails the check.
     */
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

/*
 * The verdicts that remain possible. The set is empty if the cause has a verdict, or if fewer than
 * two remain.
 */
verdict_set cause_alternatives(const struct cause *cause);

/* The names that JSON uses; NULL for none. */
const char *verdict_name(enum verdict verdict);
const char *action_name(enum action action);

/* Appends one sentence for people, without a full stop. */
void cause_describe(const struct cause *cause, struct buffer *out);
