/*
 * Finds the earlier code that the next instruction is most like. It looks only back, so a decoder
 * does the same and no distance is ever stored. All of it is part of the format.
 */
#pragma once

#include "pack/codec/instruction.h"

#define MATCH_HASH_BITS 16

/* What the instructions before a place are hashed by. */
enum match_key {
    KEY_MANY_SHAPES,
    KEY_FEW_SHAPES,
    KEY_MANY_VALUES,
    KEY_FEW_VALUES,
    KEY_COUNT
};

/* A zeroed matcher is ready, once it has its code and a distance. */
struct matcher {
    const uint8_t *code;
    uint32_t distance;
    uint32_t mismatch; /* how unlike the instructions before were, when last compared */
    struct renaming renaming;
    uint8_t operands[OPCODE_COUNT];
    uint64_t keys[KEY_COUNT];
    uint32_t followers[KEY_COUNT][1 << MATCH_HASH_BITS]; /* what last came after each key */
    uint32_t candidates[KEY_COUNT]; /* what did so before the present instruction */
    uint32_t last_with[OPCODE_COUNT];
};

/* Takes note of the instruction at `index`. Each must be added, in order. */
void matcher_add(struct matcher *matcher, uint32_t index);

/*
 * Switches to another distance if that has matched the instructions before `index` better. The
 * instruction at `index` is not known yet.
 */
void matcher_review(struct matcher *matcher, uint32_t index);

enum match_likeness {
    LIKE_ALIGNED,   /* at the distance */
    LIKE_NEARBY,    /* a few instructions from there */
    LIKE_CANDIDATE, /* after the same instructions */
    LIKE_LAST,      /* only the last with this opcode */
    LIKENESS_COUNT
};

/* Finds an instruction to predict the one at `index` from, once its opcode is known. */
enum match_likeness matcher_find(const struct matcher *matcher, uint32_t index, unsigned opcode,
                                 uint32_t *source);

/* Finds a second instruction with this opcode, other than `source` if possible, as more context. */
uint32_t matcher_find_other(const struct matcher *matcher, unsigned opcode, uint32_t source);
