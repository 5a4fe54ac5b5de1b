/*
 * The table of encodings. A row lists the fields of one instruction, with its modifiers and its
 * operands each in the order that nvdisasm prints them. A row fits an instruction only if its
 * fields account for every bit that is set. The first row that fits is taken.
 */
#pragma once

#include "sass/instruction.h"

/* Sets of architectures. */
enum {
    SM75 = 1 << 0,
    SM80 = 1 << 1,
    SM86 = 1 << 2,
    SM87 = 1 << 3,
    SM88 = 1 << 4,
    SM89 = 1 << 5,
    SM90 = 1 << 6,
    SM100 = 1 << 7,
    SM103 = 1 << 8,
    SM110 = 1 << 9,
    SM120 = 1 << 10,
    SM121 = 1 << 11,
    ALL = (1 << 12) - 1,
};
#define BEFORE(first) ((first)-1)
#define FROM(first) (ALL - BEFORE(first))
#define BETWEEN(first, last) (FROM(first) & BEFORE(2 * (last)))

/* Where a field's operand goes. */
enum slot {
    NO_SLOT,
    OUT0,
    OUT1,
    OUT2,
    IN0,
    IN1,
    IN2,
    IN3,
    IN4,
    IN5,
    SLOT_COUNT,
};

enum field_kind {
    FIELD_END,
    FIELD_FIXED,    /* must be `value` */
    FIELD_UNUSED,   /* may be anything */
    FIELD_MODIFIER, /* picks one of `choices` */
    FIELD_SIZE,     /* has no bits; sets the size to `value` */
    FIELD_COUNT,    /* multiplies the size by one more than it holds */

    /*
     * These begin an operand. In a UNIFORM row, the first three name uniform registers or
     * predicates.
     */
    FIELD_REGISTER,
    FIELD_PREDICATE,
    FIELD_PREDICATES,
    FIELD_VECTOR, /* a register that is not uniform even in a UNIFORM row */
    FIELD_UNIFORM,
    FIELD_UNIFORM_PREDICATE,
    FIELD_BARRIER,
    FIELD_SPECIAL,
    FIELD_IMMEDIATE,
    FIELD_CONSTANT, /* the bank */
    FIELD_ADDRESS,  /* has no bits */
    FIELD_TARGET,
    FIELD_WORD, /* one of `choices`, which is only printed */
    /* The form says what kind of operand lies at bit 32, and whether that is B or C. */
    FIELD_A,
    FIELD_B,
    FIELD_C,
    FIELD_SOLE, /* the one at bit 32, whatever the form */

    /* These add to the last operand. */
    FIELD_BASE,
    FIELD_ADDEND, /* a uniform register */
    FIELD_OFFSET,
    FIELD_DESCRIPTOR,
    FIELD_SCALE, /* by the size of a choice */
    FIELD_WIDTH, /* of the base, likewise */
    FIELD_PART,
};

/* How a field is read and printed. */
enum {
    MINUS = 1 << 0,      /* it has a bit for -x, which with MOD_X is ~x */
    BARS = 1 << 1,       /* for |x| */
    TILDE = 1 << 2,      /* for ~x, or of a predicate for !x */
    SIGNED = 1 << 3,     /* a number with a sign */
    REAL = 1 << 4,       /* an immediate is a real */
    HALVES = 1 << 5,     /* an immediate is two reals of 16 bits */
    SET = 1 << 6,        /* an immediate is printed as the numbers of its ones */
    FLIPPED = 1 << 7,    /* a predicate's number is stored inverted */
    RELATIVE = 1 << 8,   /* a target counts from the next instruction */
    DISTANCE = 1 << 9,   /* and is printed so */
    SPACED = 1 << 10,    /* no comma comes before it */
    TIMES = 1 << 11,     /* a choice's size multiplies the size so far */
    SIZED = 1 << 12,     /* it has as many words as the size so far needs */
    REUSED = 1 << 13,    /* a register that has the flag of B for ".reuse" */
    DESCRIBED = 1 << 14, /* a uniform register is printed as a descriptor */
    BASED = 1 << 16,     /* an offset can be negative only beside a register */
    HERE = 1 << 15,      /* a target is the instruction itself, and is not printed */
};

/*
 * One value of a field. A choice without text has not been verified, so a row does not fit an
 * instruction that has that value.
 */
struct choice {
    const char *text;
    uint8_t modifier, also; /* enum sass_modifier */
    uint16_t size; /* in bytes, of the operands and the access that follow; 0 for no change */
    uint16_t on;   /* architectures; 0 for all */
};

struct field {
    uint8_t kind, slot;
    uint8_t at, width, shift;
    uint8_t words;         /* 0 for one */
    uint8_t when, unless;  /* the field exists only if this bit is set, and that one clear */
    uint8_t shown, hidden; /* like `when` and `unless`, for whether it is printed */
    uint8_t tilde;         /* the bit for ~x, of a register that is not a source */
    uint8_t access, space; /* of an address */
    uint32_t style;
    uint16_t on;    /* the architectures that have it; 0 for all */
    uint16_t quiet; /* architectures that do not print it if it is `value`, zero or true */
    uint16_t value;
    const struct choice *choices;
};

enum traits {
    PLAIN = 0,
    UNIFORM = 1 << 0,
    STORES = 1 << 1, /* an OP_OTHER that changes memory */
};

struct sass_encoding {
    const char *name;
    enum sass_operation operation; /* of an OP_OTHER, only the outputs are listed */
    uint16_t opcode;

    /* A set of values of the opcode's top three bits; if empty, only the value in `opcode`. */
    uint8_t forms;
    uint16_t on;
    uint8_t traits;
    const struct field *fields; /* NULL for those of the row above */
};

/* The families of rows. Each ends with a row that has no name. */
extern const struct sass_encoding sass_integers[], sass_reals[], sass_memory[], sass_async[],
    sass_control[], sass_others[];

/* All the families, and then NULL. */
extern const struct sass_encoding *const sass_table[];
