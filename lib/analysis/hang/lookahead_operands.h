/* How a lookahead reads and writes operands and memory. */
#pragma once

#include "analysis/hang/lookahead.h"

static inline struct lane_operand operand_known(uint64_t bits)
{
    return (struct lane_operand){bits, .known = true};
}

/* Whether the value is known, and depends on no stand-in. */
static inline bool operand_is_real(struct lane_operand value)
{
    return value.known && !(value.sources & SOURCE_STAND_IN);
}

/* Reads an operand without applying its negation or inversion. An address operand gives its sum. */
struct error *lookahead_get(struct lookahead *lane, const struct sass_operand *operand,
                            struct lane_operand *value);

/* Evaluates a predicate, applying its inversion. An absent predicate is true. */
struct lane_operand lookahead_condition(struct lookahead *lane, const struct sass_operand *operand);

/* Writes an operand. Any words after the second become unknown. */
void lookahead_set(struct lookahead *lane, const struct sass_operand *operand,
                   struct lane_operand value);

/* Runs a load, a store, an atomic or the test of an mbarrier. */
struct error *lookahead_access(struct lookahead *lane, const struct sass_instruction *instruction);

/* Reads up to 8 bytes of the dump's memory. The value is unknown if they were not captured. */
struct error *dump_value_at(const struct thread_view *view, enum address_space space,
                            uint64_t address, size_t size, struct lane_operand *value);
