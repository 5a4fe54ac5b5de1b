/*
 * An emulator that runs one lane forward from its state in the dump, as if no other thread moved.
 * It stops at the first instruction whose effect would be visible outside the lane, so a loop that
 * it can run does nothing but wait. doc/internals/waits.md explains how it is used.
 */
#pragma once

#include "analysis/hang/lane_context.h"

#define MOST_READS 15
#define MOST_CALLS 32
#define MOST_SPILLS 256

/* A value's `sources` has a bit for each read that it depends on, and this bit for the clock. */
#define SOURCE_CLOCK (1U << MOST_READS)

/*
 * The value depends on a stand-in: a made-up value that replaces something the dump has lost.
 * Arithmetic on stand-ins shows whether a loop changes an address, but a stand-in never decides a
 * branch and is never reported.
 */
#define SOURCE_STAND_IN (2U << MOST_READS)

#define MOST_HELD_BRANCHES 16

struct lane_value {
    uint32_t bits;
    uint32_t sources;
    bool known;
    uint8_t word; /* N if it is an unchanged copy of word N of a read, from 1; else 0 */
    uint8_t pass; /* the pass in which it was written */
};

/* A whole operand: a predicate, or one or two words. */
struct lane_operand {
    uint64_t bits;
    uint32_t sources;
    bool known;
    uint8_t word; /* as in a lane_value, of the first word */
};

/* A comparison (ISETP) of an unchanged value from memory with another value. */
struct read_test {
    /* The second, if 64 bits are compared in two steps. */
    const struct sass_instruction *instruction;
    /* The first word of the read that is compared, from 0, and how many. */
    uint8_t word, words;
    bool read_is_first; /* the value read is the left operand */
    bool has_bound;
    bool is_against_zero; /* for equality, and the zero is no value from memory */
    uint64_t bound;
};

/* An instruction that reads memory which other threads can write. */
struct lane_read {
    const struct sass_instruction *instruction;
    enum address_space space;
    uint64_t address;
    bool is_real; /* the address depends on no stand-in */

    /* The remaining members describe the current pass. */
    bool done;
    bool decides;     /* a branch depended on it */
    bool meets_clock; /* its value was combined with the clock in arithmetic */
    bool tests_phase; /* it is tested as sm_80 code tests an mbarrier's phase */
    uint64_t context; /* a hash of the operands that its value was used with */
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

/* Forces the outcome of one ISETP, whatever it compares. */
struct assumption {
    const struct sass_instruction *instruction;
    bool holds;
};

/* A branch, or a guarded trap or call, that is forced to go to `next` whatever its condition. */
struct held_branch {
    uint64_t address, next;
};

struct lookahead {
    struct lane_context *context;
    struct assumption assumption;
    struct held_branch held[MOST_HELD_BRANCHES];
    size_t held_count;
    bool is_resumed;       /* it had left its loop for a trap or an assert, and has been put back */
    bool blind;            /* treat shared and global memory as unknown */
    bool invents_pointers; /* an 8-byte load of unknown memory gives a stand-in */

    uint64_t pc;
    bool stopped; /* the lane would exit, do real work, or do something that we cannot emulate */
    bool met_unknown_address; /* that is why it has stopped */
    bool guessed;             /* a branch depended on a stand-in */
    bool slept;
    bool timed; /* a branch of this pass depended on the clock */
    bool voted; /* other lanes' values might have kept it in a loop */

    struct lane_value slots[LANE_SLOTS];
    struct lane_operand reduced; /* the predicate given to the last BAR.RED */
    uint8_t pass;
    bool carried[LANE_SLOTS]; /* read in this pass with a value from an earlier pass */

    /* The last instruction at each depth of calls. The lane starts at depth MOST_CALLS. */
    uint64_t latest[2 * MOST_CALLS];
    unsigned depth;

    size_t read_count, spill_count;
    struct lane_read reads[MOST_READS];
    struct spill spills[MOST_SPILLS]; /* last, because only those in use are cleared and copied */
};

static inline void lookahead_copy(struct lookahead *to, const struct lookahead *from)
{
    memcpy(to, from, offsetof(struct lookahead, spills) + from->spill_count * sizeof(struct spill));
}

/* Starts at the PC of the context's lane, with its registers. */
struct error *lookahead_start(struct lookahead *lane, struct lane_context *context);

/* Whether the lane would take this branch, or run this guarded instruction. */
struct lane_operand lookahead_takes(struct lookahead *lane,
                                    const struct sass_instruction *instruction);

/* A stand-in that differs for each `name`, and is aligned well enough to be an address. */
static inline struct lane_value lane_stand_in(uint32_t name)
{
    return (struct lane_value){(name + 1) * 0x9e3779b1U << 4, SOURCE_STAND_IN, true};
}

/* Starts a new pass of a loop: clears the per-pass facts of each read, and `carried`. */
void lookahead_start_pass(struct lookahead *lane);

/*
 * Runs one instruction, or sets `stopped`. A test of an mbarrier always fails. A branch on an
 * unknown value takes the side that returns to the branch soonest.
 */
struct error *lookahead_step(struct lookahead *lane);
