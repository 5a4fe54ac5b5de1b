/*
 * What an instruction's operands mean for one thread, apart from the contents of its registers.
 * The replay, the reader of a faulting access and the search for waits all go by these rules.
 * Constant banks, bank 0 among them, are read through replay/constants.h.
 */
#pragma once

#include "sass/instruction.h"
#include "state/address.h"

/* What a thread can learn about itself from special registers. */
struct thread_identity {
    unsigned lane;
    const uint32_t *thread;      /* three words, as are the next two; NULL if unknown */
    const uint32_t *block;       /* NULL if unknown */
    const uint32_t *cluster_dim; /* zeros if the launch has no clusters */
    struct windows windows;
};

/*
 * Computes special register `number`, an enum sass_special. Returns false if a dump does not
 * determine its value, as for the clock.
 */
bool special_register_read(const struct thread_identity *identity, unsigned number,
                           uint32_t *value);

/* A block's number within its cluster. */
uint32_t cluster_rank(const uint32_t block[3], const uint32_t cluster_dim[3]);

/* Whether an operand's address is computed in 64 bits. A SASS_CONSTANT's offset never is. */
static inline bool operand_address_is_wide(const struct sass_operand *operand)
{
    return operand->kind == SASS_ADDRESS && (operand->words == 2 || operand->uniform_words == 2);
}

/* The address or offset that an operand names, given its register and its uniform register. */
static inline uint64_t operand_address(const struct sass_operand *operand, uint64_t base,
                                       uint64_t uniform)
{
    const uint64_t sum = base * (operand->scale ?: 1) + uniform + operand->value;
    return operand_address_is_wide(operand) ? sum : (uint32_t)sum;
}

/* The space that an access goes to. A generic address inside a window becomes an offset. */
enum address_space access_space_resolve(enum sass_space space, struct windows windows,
                                        uint64_t *address);
