/*
 * A packed dump is a list of operations, each of which produces the dump's next bytes: zeros,
 * literal bytes, or a copy from a frame. A segment is a run of operations that is stored as one
 * frame.
 */
#pragma once

#include "pack/format/frame.h"

enum op_kind {
    OP_ZERO,
    OP_LITERAL,
    OP_COPY,
};

struct op {
    enum op_kind kind;
    uint32_t frame;  /* of a copy: a number in some list of frames */
    uint32_t offset; /* in the frame, or among the literal bytes */
    uint32_t addend; /* if set, the copy is of one 32-bit word, to which this is added */
    uint64_t size;
};

#define OP_WORD_SIZE sizeof(uint32_t)

/* Whether `next` starts where `op` ends, so that the two can be merged. */
bool op_continues(const struct op *op, const struct op *next);

struct placed_op {
    uint64_t start; /* from the start of the segment */
    struct op op;
};

struct segment {
    uint64_t size;
    VECTOR(struct frame) frames;
    VECTOR(struct placed_op) ops;
    struct bytes literals; /* borrowed from what was parsed */
};

struct error *segment_parse(struct bytes bytes, const struct store_list *files,
                            struct segment *segment);
void segment_release(struct segment *segment);

#define SEGMENT_LONGEST_LITERAL KIB(16)

/* A zeroed writer is ready. */
struct segment_writer {
    uint64_t size;
    struct buffer frames, ops, literals;
    struct map numbers; /* from the caller's numbers of frames to the segment's */
    struct op pending;  /* held back, in case the next continues it */
    struct op resumed;  /* where the last copy left off */
};

/*
 * Appends an operation. A copy needs `frame`. A literal needs its bytes in `literal`, at most
 * SEGMENT_LONGEST_LITERAL of them. After a failure nothing more may be added, but segment_encode
 * still gives the earlier operations.
 */
struct error *segment_add(struct segment_writer *writer, struct op op, const struct frame *frame,
                          const uint8_t *literal, struct store_list *files);

bool segment_is_full(const struct segment_writer *writer);

/* Puts the operations so far into `out`. */
struct error *segment_encode(const struct segment_writer *writer, struct buffer *out);

/* Leaves the writer ready for the next segment. */
void segment_writer_release(struct segment_writer *writer);
