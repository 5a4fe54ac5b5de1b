/* Loads, stores and atomics. */
#include "replay/execute.h"

#define MOST_WORDS 8

/* Within a window, the address becomes an offset, and keeps its origin. */
static void resolve_generic(const struct step *step, struct access *access)
{
    uint64_t offset = pair_bits(access->address);
    if (!pair_is_known(access->address))
        return;
    access->space = windows_resolve(step->warp->memory.view->windows, &offset);
    if (access->space == SPACE_GLOBAL)
        return;
    access->address =
        pair_add(access->tracer, access->address, pair_of(offset - pair_bits(access->address)));
}

/*
 * The upper bits of a shared address name a block of the cluster. An address in the warp's own
 * block becomes a plain offset.
 */
static void resolve_shared(const struct step *step, struct access *access)
{
    const uint32_t rank = warp_cluster_rank(step->warp);
    if (rank && value_is_known(access->address.low) &&
        access->address.low.bits / WINDOW_BYTES == rank)
        access->address =
            pair_add(access->tracer, access->address, pair_of(-(rank * WINDOW_BYTES)));
}

struct access step_access(const struct step *step, unsigned lane)
{
    static const enum address_space spaces[] = {[SASS_GLOBAL] = SPACE_GLOBAL,
                                                [SASS_SHARED] = SPACE_SHARED,
                                                [SASS_LOCAL] = SPACE_LOCAL,
                                                [SASS_TENSOR] = SPACE_GLOBAL};
    const struct sass_instruction *in = step->instruction;
    struct access access = {in, step_tracer(step, lane), spaces[in->access.space],
                            warp_address(step->warp, lane, &in->inputs[in->access.input]),
                            in->access.size};
    if (in->access.space == SASS_GENERIC || in->operation == OP_QSPC)
        resolve_generic(step, &access);
    else if (access.space == SPACE_SHARED)
        resolve_shared(step, &access);
    return access;
}

struct value step_accesses(const struct step *step, unsigned lane)
{
    const struct sass_operand *own = instruction_own_predicate(step->instruction);
    return value_and(step_tracer(step, lane), step->warp->guards[lane],
                     warp_predicate(step->warp, lane, own));
}

static unsigned words_of(const struct access *access)
{
    return (unsigned)min_u64((access->size + 3) / 4, MOST_WORDS);
}

static struct error *load(const struct step *step, unsigned lane, const struct access *access)
{
    const struct value own = warp_predicate(step->warp, lane, &step->instruction->inputs[1]);
    for (unsigned word = 0; word < words_of(access); word++) {
        struct value value = UNKNOWN_VALUE;
        if (own.bits)
            TRY(memory_load(&step->warp->memory, access, 4 * word, &value));
        step_write(step, lane, word < 4 ? 0 : 2, word % 4, value);
    }
    step_write(step, lane, 1, 0, UNKNOWN_VALUE);
    return NULL;
}

static struct error *store(const struct step *step, unsigned lane, const struct access *access)
{
    const struct sass_instruction *in = step->instruction;
    for (unsigned word = 0; word < words_of(access); word++) {
        struct value value = UNKNOWN_VALUE;
        if (in->operation == OP_STORE && value_is_known(step->warp->guards[lane]))
            TRY(warp_read(step->warp, lane, &in->inputs[1 + word / 4], word % 4, &value));
        TRY(memory_store(&step->warp->memory, access, 4 * word, value));
    }
    for (size_t i = 0; i < in->output_count; i++)
        for (unsigned word = 0; word < max_u64(in->outputs[i].words, 1); word++)
            step_write(step, lane, i, word, value_with(value_of(0), VALUE_UNKNOWN));
    return NULL;
}

static void query_space(const struct step *step, unsigned lane, const struct access *access)
{
    const struct sass_instruction *in = step->instruction;
    const enum address_space asked = sass_has(in, MOD_G)   ? SPACE_GLOBAL
                                     : sass_has(in, MOD_L) ? SPACE_LOCAL
                                                           : SPACE_SHARED;
    /* The shared window also holds the memory of other blocks, which MOD_S and MOD_D tell apart. */
    const bool known = access->space && (access->space != SPACE_SHARED || asked != SPACE_SHARED);
    step_write(step, lane, 0, 0, UNKNOWN_VALUE);
    step_write(step, lane, 1, 0, known ? value_of(access->space == asked) : UNKNOWN_VALUE);
}

struct error *step_transfer(const struct step *step, unsigned lane)
{
    const struct access access = step_access(step, lane);
    if (step->instruction->operation == OP_QSPC) {
        query_space(step, lane, &access);
        return NULL;
    }
    return step->instruction->operation == OP_LOAD ? load(step, lane, &access)
                                                   : store(step, lane, &access);
}
