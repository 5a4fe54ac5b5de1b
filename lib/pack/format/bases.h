/*
 * A frame may be coded against a history, which works like a compression dictionary. The history is
 * made of spans of a few older frames in the store, called the frame's bases. The list of bases
 * stands at the start of the frame's stored bytes.
 */
#pragma once

#include "pack/format/segment.h"

/* These bound the work and the memory that one frame takes. They are part of the format. */
#define BASES_MOST 4
#define BASES_DEEPEST 2
#define HISTORY_LARGEST MIB(2)

/* A zeroed struct describes a frame that has no bases. */
struct bases {
    unsigned depth; /* more than that of each base */
    size_t count;
    struct frame frames[BASES_MOST];
    VECTOR(struct op) spans; /* zeros, and copies from `frames` */
    size_t history_size;
};

void bases_release(struct bases *bases);

/*
 * If `*stored` starts with a list of bases, parses the list and advances `*stored` past it. Fails
 * if the frame's depth is above `deepest`.
 */
struct error *bases_parse(struct bytes *stored, unsigned deepest, struct bases *bases);

struct error *bases_encode(const struct bases *bases, struct buffer *out);

/*
 * Copies into `history` the spans that come from base `index`, whose decoded bytes are `base`. The
 * call for base 0 also writes the spans of zeros.
 */
void bases_fill(const struct bases *bases, size_t index, struct bytes base, uint8_t *history);
