/*
 * What the codecs of GPU code know of an instruction, and how they predict one from another.
 * Instances of a template are near copies under other register names, so a prediction is an
 * earlier instruction with its registers renamed. doc/internals/code-codecs.md is the format.
 */
#pragma once

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INSTRUCTION_SIZE ((size_t)16)
#define OPCODE_COUNT 4096

struct instruction {
    uint64_t low, high;
};

static inline struct instruction instruction_load(const uint8_t *code, size_t index)
{
    const uint8_t *bytes = code + index * INSTRUCTION_SIZE;
    return (struct instruction){load_u64(bytes), load_u64(bytes + 8)};
}

static inline void instruction_store(uint8_t *code, size_t index, struct instruction instruction)
{
    uint8_t *bytes = code + index * INSTRUCTION_SIZE;
    store_u64(bytes, instruction.low);
    store_u64(bytes + 8, instruction.high);
}

static inline unsigned instruction_opcode(struct instruction instruction)
{
    return instruction.low % OPCODE_COUNT;
}

static inline uint8_t instruction_byte(struct instruction instruction, unsigned place)
{
    return (uint8_t)((place < 8 ? instruction.low : instruction.high) >> place % 8 * 8);
}

static inline void instruction_set_byte(struct instruction *instruction, unsigned place,
                                        uint8_t byte)
{
    const uint64_t flip = (uint64_t)(instruction_byte(*instruction, place) ^ byte) << place % 8 * 8;
    instruction->low ^= place < 8 ? flip : 0;
    instruction->high ^= place < 8 ? 0 : flip;
}

static inline bool instruction_equal(struct instruction a, struct instruction b)
{
    return !((a.low ^ b.low) | (a.high ^ b.high));
}

/* The opcode and its modifiers, which copies of an instruction share whatever their operands. */
static inline uint32_t instruction_shape(struct instruction instruction)
{
    return instruction_opcode(instruction) | (uint32_t)(instruction.high & 0xff00) << 8;
}

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint32_t hash_bits(uint64_t value, unsigned bits)
{
    return (uint32_t)(value * GOLDEN_RATIO >> (64 - bits));
}

/* Hashes all but the last four bytes, which hold only scheduling information. */
static inline uint32_t instruction_hash(struct instruction instruction)
{
    return hash_bits(instruction.low * GOLDEN_RATIO + (uint32_t)instruction.high, 32);
}

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Turns each byte that is not 0 into 1. */
static inline uint64_t nonzero_bytes(uint64_t word)
{
    return (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) >> 7 & EACH_BYTE(1);
}

/* Bit N is set if the two differ in byte N. */
static inline unsigned instruction_differences(struct instruction a, struct instruction b)
{
    const uint64_t gather = UINT64_C(0x0102040810204080);
    return (unsigned)(nonzero_bytes(a.low ^ b.low) * gather >> 56 |
                      nonzero_bytes(a.high ^ b.high) * gather >> 56 << 8);
}

/* In how many bytes the two differ. */
static inline unsigned instruction_distance(struct instruction a, struct instruction b)
{
    const uint64_t sums = nonzero_bytes(a.low ^ b.low) + nonzero_bytes(a.high ^ b.high);
    return (unsigned)(sums * EACH_BYTE(1) >> 56);
}

typedef uint8_t byte_vector __attribute__((vector_size(INSTRUCTION_SIZE)));

/* 255 in each byte in which the instructions at these two indexes differ, else 0. */
static inline byte_vector differing_bytes(const uint8_t *code, size_t one, size_t another)
{
    byte_vector a, b;
    memcpy(&a, code + one * INSTRUCTION_SIZE, sizeof a);
    memcpy(&b, code + another * INSTRUCTION_SIZE, sizeof b);
    return (byte_vector)(a != b);
}

/* Each byte must be below 32. */
static inline unsigned byte_vector_sum(byte_vector vector)
{
#ifdef __SSE2__
    const __m128i halves = _mm_sad_epu8((__m128i)vector, _mm_setzero_si128());
    return (unsigned)_mm_cvtsi128_si32(_mm_add_epi32(halves, _mm_srli_si128(halves, 8)));
#else
    uint64_t halves[2];
    memcpy(halves, &vector, sizeof halves);
    return (unsigned)((halves[0] * EACH_BYTE(1) >> 56) + (halves[1] * EACH_BYTE(1) >> 56));
#endif
}

/*
 * Four bytes of an instruction may name a register. An opcode's "operands" say in two bits for
 * each which bank it is from. A frame declares them, so the format knows no instruction set.
 */
#define OPERAND_COUNT 4

enum bank {
    BANK_NONE,
    BANK_ORDINARY,
    BANK_UNIFORM,
    BANK_OTHER,
    BANK_COUNT
};

static inline unsigned operand_place(unsigned operand)
{
    return operand < 3 ? 2 + operand : 8;
}

/* OPERAND_COUNT for a place that has none; that operand's bank is always BANK_NONE. */
static inline unsigned place_operand(unsigned place)
{
    return place == 8 ? 3 : place >= 2 && place <= 4 ? place - 2 : OPERAND_COUNT;
}

static inline enum bank operand_bank(uint8_t operands, unsigned operand)
{
    return operands >> 2 * operand & 3;
}

/* What to XOR into each register's number. A zeroed renaming changes nothing. */
struct renaming {
    uint8_t flips[BANK_COUNT][256];
};

static inline void renaming_reset(struct renaming *renaming)
{
    /* For one memset of this size gcc uses `rep stos`, which is slow to start. */
    const size_t step = 64;
    uint8_t *flips = (uint8_t *)renaming->flips;
#pragma GCC unroll 12
    for (size_t at = sizeof renaming->flips[BANK_NONE]; at < sizeof renaming->flips; at += step)
        memset(flips + at, 0, step);
}

static inline uint64_t renaming_flip(const struct renaming *renaming, uint8_t operands,
                                     struct instruction source, unsigned operand)
{
    const unsigned place = operand_place(operand);
    const uint64_t flip =
        renaming->flips[operand_bank(operands, operand)][instruction_byte(source, place)];
    return flip << place % 8 * 8;
}

static inline struct instruction renaming_apply(const struct renaming *renaming, uint8_t operands,
                                                struct instruction source)
{
    return (struct instruction){
        source.low ^ renaming_flip(renaming, operands, source, 0) ^
            renaming_flip(renaming, operands, source, 1) ^
            renaming_flip(renaming, operands, source, 2),
        source.high ^ renaming_flip(renaming, operands, source, 3),
    };
}

/* Register 255 always reads as zero, so no other stands in for it. */
#define ZERO_REGISTER 255

static inline void renaming_set(struct renaming *renaming, enum bank bank, uint8_t from, uint8_t to)
{
    /* Writing a harmless 0 is faster than a branch that cannot be predicted. */
    const bool counts = (bank != BANK_NONE) & (from != ZERO_REGISTER) & (to != ZERO_REGISTER);
    renaming->flips[bank * counts][from] = (uint8_t)((from ^ to) * counts);
}

/* Learns the names that `actual` has for the registers of `source`, if their opcodes agree. */
static inline void renaming_learn(struct renaming *renaming, uint8_t operands,
                                  struct instruction source, struct instruction actual)
{
    if (instruction_opcode(source) != instruction_opcode(actual))
        return;
#pragma GCC unroll 4
    for (unsigned i = 1; i <= OPERAND_COUNT; i++) {
        /* The destination comes last, since its name is the one that lives on. */
        const unsigned operand = OPERAND_COUNT - i, place = operand_place(operand);
        renaming_set(renaming, operand_bank(operands, operand), instruction_byte(source, place),
                     instruction_byte(actual, place));
    }
}

/* Code to be coded, after the history that it may be predicted from. */
struct code_window {
    const uint8_t *code;
    uint8_t *room;       /* the same bytes, for a decoder to fill */
    uint32_t first, end; /* in instructions; the history lies before `first`, which is not 0 */
};
