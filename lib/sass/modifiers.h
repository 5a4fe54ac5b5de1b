/* The modifiers that follow an instruction's name, such as .U32, and the special registers. */
#pragma once

/* clang-format off */
#define SASS_TYPES(_) \
    _(U8) _(S8) _(U16) _(S16) _(U32) _(S32) _(U64) _(S64) _(F16) _(BF16) _(F32) _(F64) \
    _(U16x2) _(S16x2) _(16x2) _(U8x4) _(S8x4) _(F16x2) _(F16x4) _(F16x8) _(BF16x2) _(BF16x4) \
    _(BF16x8) _(F32x2) _(F32x4)

/* Comparisons that end in U are unordered: they also hold if either operand is a NaN. */
#define SASS_COMPARISONS(_) \
    _(F) _(LT) _(EQ) _(LE) _(GT) _(NE) _(GE) _(NUM) _(NAN) _(LTU) _(EQU) _(LEU) _(GTU) _(NEU) \
    _(GEU) _(T)

#define SASS_COMBINATIONS(_) \
    _(AND) _(OR) _(XOR) _(ADD) _(SUM) _(MIN) _(MAX) _(INC) _(DEC) _(EXCH) _(CAS) _(CAST)

/* FLOOR, CEIL and TRUNC come with RM, RP and RZ, which `rounding` gives. */
#define SASS_ROUNDINGS(_) _(RN) _(RM) _(RP) _(RZ)

#define SASS_OTHER_MODIFIERS(_) \
    _(B0) _(B1) _(B2) _(B3) _(H0) _(H1) _(SIGN) _(32) _(64) _(128) _(256) \
    _(X) _(EX) _(HI) _(WIDE) _(SX32) _(L) _(R) _(W) _(LUT) _(SH) _(RELU) \
    _(F4E) _(B4E) _(RC8) _(ECL) _(ECR) _(RC16) \
    _(FTZ) _(FMZ) _(SAT) _(NTZ) _(FLOOR) _(CEIL) _(TRUNC) _(D2) _(D4) _(D8) _(M2) _(M4) _(M8) \
    _(COS) _(SIN) _(EX2) _(LG2) _(RCP) _(RSQ) _(RCP64H) _(RSQ64H) _(SQRT) _(TANH) \
    _(IDX) _(UP) _(DOWN) _(BFLY) _(ALL) _(ANY) \
    _(E) _(G) _(S) _(D) _(U) _(ZFILL) _(BYPASS) _(POPC) _(SPIN) _(ARRIVE) _(TRANSPOSED) \
    _(1D) _(2D) _(3D) _(4D) _(5D) _(IM2COL) _(W128) _(GATHER4) _(SCATTER4) _(MULTICAST) \
    _(SYNC) _(ARV) _(RED) _(TRYWAIT) _(SYNCS) \
    _(DIV) _(CONV) _(REL) _(ABS) _(TRAP) _(CLEAR) _(COLLECTIVE)

#define SASS_MODIFIERS(_) \
    SASS_TYPES(_) SASS_COMPARISONS(_) SASS_COMBINATIONS(_) SASS_ROUNDINGS(_) SASS_OTHER_MODIFIERS(_)

enum sass_modifier {
    MOD_NONE,
#define SASS_ENUMERATE(name) MOD_##name,
    SASS_MODIFIERS(SASS_ENUMERATE)
#undef SASS_ENUMERATE
    MOD_COUNT
};
/* clang-format on */

/*
 * The special registers whose value follows from a dump. An instruction may name any other number
 * too.
 */
enum sass_special {
    SR_LANEID = 0,
    SR_TID_X = 33,
    SR_TID_Y = 34,
    SR_TID_Z = 35,
    SR_CTAID_X = 37,
    SR_CTAID_Y = 38,
    SR_CTAID_Z = 39,
    SR_SWINHI = 47, /* the high word of the generic address of shared memory */
    SR_EQMASK = 56,
    SR_LTMASK = 57,
    SR_LEMASK = 58,
    SR_GTMASK = 59,
    SR_GEMASK = 60,
    SR_VIRTUALSMID = 67,
    SR_CGA_CTAID = 136, /* the block's rank in its cluster */
    SR_CGA_SIZE = 138,
    SR_ZERO = 255,
};
