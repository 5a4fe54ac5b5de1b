/*
 * Arithmetic as a person writes it. A term is a number, a name, a load, or an operation on earlier
 * terms, together with the value that it had in the faulting thread.
 */
#pragma once

#include "base/text.h"
#include "code/module.h"
#include "replay/graph.h"
#include "state/value_type.h"

#define MOST_OPERANDS 8

/* Fewer repeats than this do not count as a loop: a function may just be called twice. */
#define LEAST_LOOP_PASSES 3

enum term_kind {
    TERM_NUMBER,
    TERM_NAMED,    /* "blockIdx.x", "param:2" */
    TERM_UNTRACED, /* the replay does not know where it came from */
    TERM_LOAD,     /* from the address that is its operand */
    TERM_SUM,      /* of its operands, each with a factor */
    TERM_PRODUCT,
    TERM_QUOTIENT,
    TERM_REMAINDER,
    TERM_SHIFT_LEFT,
    TERM_SHIFT_RIGHT,
    TERM_AND,
    TERM_OR,
    TERM_XOR,
    TERM_MIN,
    TERM_MAX,
    TERM_ABS,
    TERM_WRAP,       /* its operand cut to 32 bits, which changed it */
    TERM_COMPARISON, /* of two operands, by `relation` */
    TERM_CHOICE,     /* a constant or boolean that its operands, mostly comparisons, decided */
    TERM_OTHER,      /* computed from its operands in a way that has no short notation */
};

/* A relation is a set of these. */
enum relation {
    RELATION_LESS = 1,
    RELATION_EQUAL = 2,
    RELATION_GREATER = 4,
    RELATION_ANY = 7,
};

/* Where a term was computed. Additions within an address operand have a zeroed site. */
struct site {
    uint64_t pc;
    const char *file; /* the program's own copy, so that equal files have equal pointers */
    uint32_t line;    /* 0 if unknown */
};

struct operand {
    struct term *term; /* NULL for the constant of a sum, which is then `factor` */
    int64_t factor;
    /* In a sum: the instruction that added it, and in how many passes of a loop. */
    uint64_t pc;
    uint32_t passes;
};

struct term {
    enum term_kind kind;
    bool known;
    int64_t value;
    bool wide;        /* it has 64 bits. Otherwise `value` may not fit the register that held it. */
    bool is_unsigned; /* of a comparison */
    bool is_address;
    bool is_pointer;  /* a parameter or a load that is declared as one, or is the cause's pointer */
    bool is_real;     /* `value` has the bits of a float or, if it is wide, of a double */
    bool thread_only; /* it depends only on the thread's index in its block */
    enum relation relation;   /* the one that holds, if both operands are known */
    enum address_space space; /* of a load */
    struct short_text name;   /* of a TERM_NAMED, or of the bank or member that a load reads */
    struct value_type type;   /* of a parameter or a load, as it was declared */
    bool of_other_lane;       /* it is another thread's index, which a shuffle brought */
    struct site site;
    const struct node *node; /* the last node that it stands for; may be NULL */
    struct operand operands[MOST_OPERANDS];
    size_t count;

    /* Set by outline.c. */
    uint32_t uses, width, operators;
    bool is_step, is_folded, has_negligible_part;
    uint32_t pass;   /* counts from 1 for a step that a loop repeats; otherwise 0 */
    double interest; /* from 0 to 1 */
    char letter;     /* the name of a step whose value is unknown */
};

/*
 * Owns terms, and lists each after its operands. If memory runs out, `failed` is set and `spare` is
 * returned, so the functions that make terms never return NULL.
 */
struct terms {
    VECTOR(struct term *) list;
    struct site site; /* given to each new term */
    struct term spare;
    bool failed;
};

void terms_release(struct terms *terms);

/* A term without operands, whose value is unknown. */
struct term *term_new(struct terms *terms, enum term_kind kind);
struct term *term_number(struct terms *terms, int64_t value);

/* Appends an operand, unless the term has it already or is full. */
void term_attach(struct term *term, struct term *operand);

/*
 * These three simplify their results as a person would:
 * x + 0 is x, 2 × (3 × x) is 6 × x, and x - 8 × (x / 8) is x % 8.
 */
struct term *term_add(struct terms *terms, struct term *a, struct term *b);
struct term *term_scale(struct terms *terms, struct term *term, int64_t factor);
struct term *term_multiply(struct terms *terms, struct term *a, struct term *b);

/* Applies an operation from TERM_QUOTIENT to TERM_ABS. TERM_ABS ignores `b`. */
struct term *term_apply(struct terms *terms, enum term_kind kind, struct term *a, struct term *b);

/* The term as a register of 32 bits holds it: itself, or a TERM_WRAP. */
struct term *term_in_32_bits(struct terms *terms, struct term *term, bool has_sign);

static inline bool term_is_number(const struct term *term, int64_t value)
{
    return term->kind == TERM_NUMBER && term->value == value;
}

/* What an operand adds to its sum. */
static inline int64_t operand_value(const struct operand *operand)
{
    return (int64_t)((uint64_t)operand->factor *
                     (operand->term ? (uint64_t)operand->term->value : 1));
}

static inline bool sites_differ(struct site a, struct site b)
{
    return a.line && b.line && (a.line != b.line || a.file != b.file);
}

#define EACH_OPERAND(each, of)                                                               \
    for (const struct operand *each = (of)->operands; (each) < (of)->operands + (of)->count; \
         (each)++)
