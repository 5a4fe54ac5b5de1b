#include "replay/taint.h"

#include "replay/vertices.h"

/* Passed in place of an offset in bank 0, to taint the result of every load. */
#define ALL_LOADS (UINT64_C(1) << 63)

/*
 * A fixed point usually takes few sweeps of the listing. After this many, everything counts as
 * tainted.
 */
#define MOST_SWEEPS 8

/* The registers that may hold part of the value before one instruction. */
struct taint {
    uint64_t general[4], uniform[4];
};

static bool is_marked(const uint64_t *set, unsigned number)
{
    return number < SASS_ZERO && set[number / 64] >> number % 64 & 1;
}

static bool word_is_tainted(const struct taint *taint, const struct sass_operand *operand,
                            unsigned word, uint64_t offset)
{
    switch (operand->kind) {
    case SASS_REGISTER:
        return is_marked(taint->general, operand->number + word);
    case SASS_UNIFORM:
        return is_marked(taint->uniform, operand->number + word);
    case SASS_CONSTANT:
        return !operand->bank && operand->value + 4 * word - offset < sizeof offset;
    default:
        return false;
    }
}

static bool output_is_tainted(const struct taint *taint, const struct sass_instruction *in,
                              unsigned word, uint64_t offset)
{
    if (in->operation == OP_LDC || in->operation == OP_MOV)
        return word_is_tainted(taint, &in->inputs[0], word, offset);
    bool tainted = offset == ALL_LOADS && in->access.kind == SASS_LOAD;
    for (size_t i = 0; !in->access.kind && i < in->input_count; i++)
        for (unsigned read = 0; read < max_u64(in->inputs[i].words, 1); read++)
            tainted |= word_is_tainted(taint, &in->inputs[i], read, offset);
    return tainted;
}

/*
 * A guarded write may leave the old value. This is allowed for when tracking loads, but not when
 * tracking a pointer, because unrolled code reuses its address registers under the guard of each
 * access.
 */
static struct taint taint_after(const struct taint *before, const struct sass_instruction *in,
                                uint64_t offset)
{
    struct taint after = *before;
    if (offset == ALL_LOADS && (in->flow == SASS_CALL || in->known == SASS_UNKNOWN))
        memset(&after, 0xff, sizeof after);
    for (const struct sass_operand *out = in->outputs; out < in->outputs + in->output_count;
         out++) {
        uint64_t *set = out->kind == SASS_REGISTER  ? after.general
                        : out->kind == SASS_UNIFORM ? after.uniform
                                                    : NULL;
        for (unsigned word = 0; set && word < out->words && out->number + word < SASS_ZERO;
             word++) {
            const unsigned number = out->number + word;
            if (output_is_tainted(before, in, word, offset))
                set[number / 64] |= UINT64_C(1) << number % 64;
            else if (offset != ALL_LOADS || sass_always_holds(&in->guard))
                set[number / 64] &= ~(UINT64_C(1) << number % 64);
        }
    }
    return after;
}

/* Returns whether `into` has grown. */
static bool merge(struct taint *into, const struct taint *from)
{
    uint64_t added = 0;
    for (size_t i = 0; i < COUNT_OF(into->general); i++) {
        added |= (from->general[i] & ~into->general[i]) | (from->uniform[i] & ~into->uniform[i]);
        into->general[i] |= from->general[i];
        into->uniform[i] |= from->uniform[i];
    }
    return added;
}

/*
 * Sets `*found` to an array with the taint before each instruction, which the caller frees. It is
 * NULL if the sweeps did not converge.
 */
static struct error *spread(struct listing *listing, uint64_t offset, struct taint **found)
{
    struct vertices *vertices;
    OWNED(free) struct taint *taints = NULL;
    TRY(vertices_of(listing, &vertices) ?: ALLOC(&taints, listing->count));
    bool again = true;
    for (unsigned sweep = 0; again && sweep < MOST_SWEEPS; sweep++) {
        again = false;
        for (size_t i = 0; i < vertices->count; i++) {
            const struct vertex *vertex = &vertices->items[i];
            const struct taint after = taint_after(&taints[i], vertex->instruction, offset);
            const uint32_t next[] = {vertex->successors[0], vertex->successors[1], vertex->callee};
            for (size_t way = 0; way < COUNT_OF(next); way++)
                again |=
                    next[way] != NOWHERE && merge(&taints[next[way]], &after) && next[way] <= i;
        }
    }
    *found = again ? NULL : TAKE(taints);
    return NULL;
}

static bool address_is_tainted(const struct taint *taint, const struct sass_instruction *in)
{
    const struct sass_operand *address = &in->inputs[in->access.input];
    return is_marked(taint->general, address->number) ||
           is_marked(taint->uniform, address->uniform);
}

static bool writes_global_memory(const struct sass_instruction *in)
{
    return (in->access.kind == SASS_STORE || in->access.kind == SASS_ATOMIC) &&
           (in->access.space == SASS_GLOBAL || in->access.space == SASS_GENERIC);
}

struct error *taint_reaches_a_store(struct listing *listing, uint64_t offset, bool *reaches)
{
    OWNED(free) struct taint *taints = NULL;
    TRY(spread(listing, offset, &taints));
    *reaches = !taints;
    for (size_t i = 0; taints && i < listing->count; i++) {
        const struct sass_instruction *in = listing->vertices->items[i].instruction;
        *reaches |= writes_global_memory(in) && address_is_tainted(&taints[i], in);
    }
    return NULL;
}

struct error *taint_loads_reach(struct listing *listing, uint64_t pc, bool *reach)
{
    OWNED(free) struct taint *taints = NULL;
    const uint32_t at = listing_index(listing, pc);
    TRY(spread(listing, ALL_LOADS, &taints));
    *reach = !taints || address_is_tainted(&taints[at], listing->vertices->items[at].instruction);
    return NULL;
}
