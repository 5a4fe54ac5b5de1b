/*
 * Runs one lane on from where the dump left it, as if no other thread moved. It stops at the first
 * thing that would show outside the lane, so what it does run is at most waiting.
 */
#pragma once

#include "analysis/hang/lane_context.h"

#define MOST_READS 15
#define MOST_CALLS 32
#define MOST_SPILLS 256

/* A value's `sources` has a bit for each read that it depends on, and this one for the clock. */
#define SOURCE_CLOCK (1U << MOST_READS)

/*
 * The value depends on a stand-in for something that the dump has lost. Arithmetic on stand-ins
 * shows whether a loop changes an address, but they decide no branch and are never reported.
 */
#define SOURCE_STAND_IN (2U << MOST_READS)

#define MOST_HELD_BRANCHES 16

struct lane_value {
    uint32_t bits;
    uint32_t sources;
    bool known;
    uint8_t word; /* if not 0, it is an unchanged copy of this word of its source, from 1 */
    uint8_t pass; /* in which it was written */
};

/* A whole operand: a predicate, or one or two words. */
struct lane_operand {
    uint64_t bits;
    uint32_t sources;
    bool known;
    uint8_t word; /* as in a lane_value, of the first word */
};

/* An ISETP of an unchanged value from memory with another value. */
struct read_test {
    const struct sass_instruction *instruction; /* of 64 bits in two steps, the second */
    uint8_t word, words;                        /* of what was read, from 0 */
    bool read_is_first;                         /* of the two operands */
    bool has_bound;
    uint64_t bound;
};

/* An instruction that reads memory which other threads can write. */
struct lane_read {
    const struct sass_instruction *instruction;
    enum address_space space;
    uint64_t address;
    bool is_real; /* the address rests on no stand-in */

    /* In the current pass */
    bool done;
    bool decides;     /* a branch depended on it */
    bool meets_clock; /* in arithmetic */
    bool tests_phase; /* as code for sm_80 tests an mbarrier */
    uint64_t context; /* a hash of the values that it met */
    unsigned test_count;
    struct read_test test; /* the first */
};

/* Where each kind of register starts among a lane's slots. */
enum first_slot {
    SLOT_GENERAL = 0,
    SLOT_UNIFORM = 256,
    SLOT_PREDICATE = 512,
    SLOT_UNIFORM_PREDICATE = 520,
    LANE_SLOTS = 528,
};

/* A word that the lane has stored in its local memory. */
struct spill {
    uint32_t address;
    struct lane_value value;
};

/* Gives one ISETP this outcome, whatever it compares. */
struct assumption {
    const struct sass_instruction *instruction;
    bool holds;
};

/* A branch, or a guarded trap or call, that leads to `next` whatever its condition is. */
struct held_branch {
    uint64_t address, next;
};

struct lookahead {
    struct lane_context *context;
    struct assumption assumption;
    struct held_branch held[MOST_HELD_BRANCHES];
    size_t held_count;
    bool blind; /* it takes shared and global memory for unknown */

    uint64_t pc;
    bool stopped; /* it would leave, do some work, or do what we cannot follow */
    bool slept;
    bool timed; /* a branch of this pass depended on the clock */
    bool voted; /* what the other lanes hold might have kept it in a loop */

    struct lane_value slots[LANE_SLOTS];
    struct lane_operand reduced; /* what the last BAR.RED was given */
    uint8_t pass;
    bool carried[LANE_SLOTS]; /* read in this pass as an earlier one left it */

    /* The last instruction at each depth of calls. The lane starts at depth MOST_CALLS. */
    uint64_t latest[2 * MOST_CALLS];
    unsigned depth;

    struct lane_read reads[MOST_READS];
    struct spill spills[MOST_SPILLS];
    size_t read_count, spill_count;
};

/* Starts at the PC of the context's lane, with its registers. */
struct error *lookahead_start(struct lookahead *lane, struct lane_context *context);

/* Of a branch, or of any other instruction with a guard: whether the lane would take or run it. */
struct lane_operand lookahead_takes(struct lookahead *lane,
                                    const struct sass_instruction *instruction);

/* A stand-in that differs for each `name`, and is aligned well enough to be an address. */
static inline struct lane_value lane_stand_in(uint32_t name)
{
    return (struct lane_value){(name + 1) * 0x9e3779b1U << 4, SOURCE_STAND_IN, true};
}

/* Forgets what the reads did, and which registers were carried. */
void lookahead_start_pass(struct lookahead *lane);

/*
 * Runs one instruction, or sets `stopped`. An mbarrier's test always fails. A branch on an unknown
 * value goes the way that leads back to it soonest.
 */
struct error *lookahead_step(struct lookahead *lane);
