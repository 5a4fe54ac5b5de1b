/* Computes the outputs of an arithmetic instruction from known inputs, for one lane. */
#pragma once

#include "sass/instruction.h"

/* The operands' bits, indexed as in struct sass_instruction. A predicate is 0 or 1. */
struct operand_bits {
    uint64_t inputs[SASS_MOST_INPUTS]; /* as the registers hold them: not yet negated or inverted */
    uint64_t outputs[SASS_MOST_OUTPUTS];
};

/* Whether the outputs follow from the inputs alone, so that arithmetic_compute applies. */
bool arithmetic_covers(const struct sass_instruction *instruction);

/* Whether the instruction works on floating-point numbers. */
bool arithmetic_is_real(const struct sass_instruction *instruction);

/*
 * Sets the outputs. Returns false if the GPU's result is uncertain for this form or these inputs.
 */
bool arithmetic_compute(const struct sass_instruction *instruction, struct operand_bits *bits);

/* The floating-point part of arithmetic_compute. */
bool reals_compute(const struct sass_instruction *instruction, struct operand_bits *bits);

/* Sets both outputs of an ISETP or FSETP whose comparison came out as `holds`. */
void arithmetic_combine(const struct sass_instruction *instruction, bool holds,
                        struct operand_bits *bits);

static inline unsigned operand_words(const struct sass_operand *operand)
{
    return operand->kind == SASS_ABSENT ? 0 : operand->words == 2 ? 2 : 1;
}

static inline bool operand_is_predicate(const struct sass_operand *operand)
{
    return operand->kind == SASS_PREDICATE || operand->kind == SASS_UNIFORM_PREDICATE;
}

static inline bool type_has_sign(enum sass_modifier type)
{
    return type == MOD_S8 || type == MOD_S16 || type == MOD_S32 || type == MOD_S64;
}
