/*
 * A GPU instruction, decoded to its operands. sass/operations.h says what each operand means.
 * doc/internals/instructions.md says how the encodings were verified.
 */
#pragma once

#include "base/buffer.h"
#include "sass/modifiers.h"
#include "sass/operations.h"

#define SASS_SIZE 16

/*
 * The register numbers of RZ and URZ, which read as zero at any width, and of PT and UPT, which
 * read as true. Writes to them are discarded.
 */
#define SASS_ZERO 255
#define SASS_TRUE 7

#define SASS_MOST_OUTPUTS 3
#define SASS_MOST_INPUTS 6

/* The only architecture of which real dumps were seen. */
#define SASS_OBSERVED 90

/* 90 for sm_90 and sm_90a alike; 0 if that architecture's encodings are not known. */
unsigned sass_architecture(uint64_t sm_major, uint64_t sm_minor);

enum sass_kind {
    SASS_ABSENT,
    SASS_REGISTER,           /* R`number`, and `words` in all, the lowest word first */
    SASS_UNIFORM,            /* UR`number`, likewise */
    SASS_PREDICATE,          /* P`number` */
    SASS_UNIFORM_PREDICATE,  /* UP`number` */
    SASS_PREDICATES,         /* PR: P0 to P6 as bits 0 to 6. `value` marks those written. */
    SASS_UNIFORM_PREDICATES, /* UPR, likewise */
    SASS_IMMEDIATE,          /* `value`, already extended to `words`; a real is given as its bits */
    SASS_CONSTANT,           /* `words` at c[`bank`][R`number` + UR`uniform` + `value`] */
    SASS_ADDRESS,            /* R`number` × `scale` + UR`uniform` + `value` */
    SASS_SPECIAL,            /* `number` is an enum sass_special */
    SASS_TARGET,             /* `value` is the address of an instruction */
    SASS_BARRIER,            /* B`number`, a convergence barrier; unrelated to BAR */
};

/*
 * In a constant or an address, an unused register is SASS_ZERO, and `value` is extended to 64 bits.
 * `words` and `uniform_words` are the widths of the address's two registers; a register of one word
 * is unsigned. The sum has 64 bits if either register has two words, and 32 otherwise.
 */
struct sass_operand {
    enum sass_kind kind;
    uint8_t number, words;
    uint8_t uniform, uniform_words;
    uint8_t scale, bank;
    uint8_t part;  /* MOD_B1, MOD_H1 ...: only that byte or half is read. Else MOD_NONE. */
    bool absolute; /* |x|, before the sign changes */
    bool negated;  /* -x. An integer addition takes it as ~x + 1, which shows in the carry. */
    bool inverted; /* ~x, or !x of a predicate */
    uint64_t value;
};

enum sass_space {
    SASS_NO_SPACE,
    SASS_GLOBAL,
    SASS_GENERIC, /* global, or the window of shared or local memory that the address falls in */
    SASS_SHARED,  /* from sm_90, bits 24 to 31 of the address name a block of the cluster */
    SASS_LOCAL,
    SASS_CONSTANT_BANK,
    SASS_TENSOR, /* global, by way of a tensor map; the operand is the address of the map */
};

enum sass_access_kind {
    SASS_NO_ACCESS,
    SASS_LOAD,
    SASS_STORE,
    SASS_ATOMIC,   /* reductions and mbarriers too */
    SASS_PREFETCH, /* reads nothing that the program sees */
};

struct sass_access {
    enum sass_access_kind kind;
    enum sass_space space;
    uint8_t input; /* the index of the input that is the address */
    uint8_t size;  /* in bytes, for each lane; 0 for a bulk or tensor copy */
};

enum sass_flow {
    SASS_NEXT,
    SASS_BRANCH,   /* to `target` */
    SASS_CALL,     /* to `target`, or through a register if that is 0 */
    SASS_INDIRECT, /* a jump through a register */
    SASS_RETURN,
    SASS_EXIT,
};

enum sass_knowledge {
    SASS_UNKNOWN, /* it may do anything, and no other field is set */
    SASS_WRITES,  /* OP_OTHER: only the name, guard and outputs are set; it never jumps */
    SASS_FULL,
};

struct sass_instruction {
    enum sass_knowledge known;
    enum sass_operation operation;
    const char *name; /* "UIADD3" */
    bool uniform;     /* it runs once for the warp, and its guard is a uniform predicate */
    struct sass_operand guard;

    /* These include operands that nvdisasm leaves out. Entries past the count are SASS_ABSENT. */
    struct sass_operand outputs[SASS_MOST_OUTPUTS], inputs[SASS_MOST_INPUTS];
    uint8_t output_count, input_count;

    /*
     * A bit set, read with sass_has. It includes defaults that nvdisasm leaves out, such as MOD_S32
     * and MOD_RN.
     */
    uint64_t modifiers[(MOD_COUNT + 63) / 64];
    /* The modifier of each group, or MOD_NONE. Only a conversion has a `source_type`. */
    enum sass_modifier type, source_type, comparison, combination, rounding;

    /*
     * A copy has two accesses. `access` is then the one in global memory, or the store if both are
     * in shared memory. A constant operand of arithmetic does not count as an access.
     */
    struct sass_access access, second_access;
    bool changes_memory; /* by an access, or as an OP_OTHER that may */

    enum sass_flow flow;
    bool conditional; /* the guard or an input may make it fall through */
    uint64_t target;

    /* For sass_print. */
    unsigned architecture;
    uint64_t address, bits[2];
    const struct sass_encoding *encoding;
};

/*
 * Decodes the SASS_SIZE `bytes` that lie at `address`. It cannot fail: unknown bytes, or an unknown
 * architecture, give SASS_UNKNOWN.
 */
void sass_decode(unsigned architecture, const uint8_t *bytes, uint64_t address,
                 struct sass_instruction *instruction);

/*
 * Appends the instruction as nvdisasm spells it, with its guard and without the semicolon. Unless
 * it is known in full, appends nothing and returns false.
 */
bool sass_print(const struct sass_instruction *instruction, struct buffer *out);

static inline bool sass_has(const struct sass_instruction *instruction, enum sass_modifier modifier)
{
    return instruction->modifiers[modifier / 64] >> modifier % 64 & 1;
}

/* Whether a predicate, such as a guard, holds whatever the registers are. */
static inline bool sass_always_holds(const struct sass_operand *predicate)
{
    return predicate->number == SASS_TRUE && !predicate->inverted;
}
