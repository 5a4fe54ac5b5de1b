/*
 * Reads the control bits by which an instruction waits for the result of an earlier one. A load
 * increments one of six scoreboards, which is decremented when the data arrives. Every instruction
 * has these bits, in the same places on all architectures.
 */
#pragma once

#include "sass/instruction.h"

/* A bit for each scoreboard. */
typedef uint8_t scoreboard_set;

/* The scoreboard that stays up until the instruction has its result; empty if it has none. */
static inline scoreboard_set sass_result_scoreboard(const struct sass_instruction *in)
{
    return (scoreboard_set)(1U << (in->bits[1] >> 46 & 7) & 0x3f);
}

/* The scoreboards that must be zero before the instruction may start. */
static inline scoreboard_set sass_awaited_scoreboards(const struct sass_instruction *in)
{
    return in->bits[1] >> 52 & 0x3f;
}

/* Whether it is LDGDEPBAR, which completes when all earlier asynchronous copies have ended. */
static inline bool sass_commits_copies(const struct sass_instruction *in)
{
    return in->operation == OP_NOP && strcmp(in->name, "LDGDEPBAR") == 0;
}

/*
 * For DEPBAR.LE, the scoreboard that must fall to `inputs[0].value`. Empty for other instructions.
 */
static inline scoreboard_set sass_partly_awaited_scoreboard(const struct sass_instruction *in)
{
    const bool waits =
        in->operation == OP_NOP && strcmp(in->name, "DEPBAR") == 0 && in->bits[0] >> 47 & 1;
    return waits ? (scoreboard_set)(1U << (in->bits[0] >> 44 & 7) & 0x3f) : 0;
}
