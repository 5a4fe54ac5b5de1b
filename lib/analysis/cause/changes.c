#include "analysis/cause/changes.h"

#include "replay/taint.h"

/* Following one parameter costs a few sweeps of the kernel's code. */
#define MOST_FOLLOWED_PARAMS 4

struct error *read_value_peek(const struct replay *replay, struct read_value read, uint64_t address,
                              bool *held, int64_t *value)
{
    struct value_pair words = pair_of(0);
    TRY(memory_peek(&replay->warp.memory, read.low, address, &words.low));
    if (read.high)
        TRY(memory_peek(&replay->warp.memory, read.high, address + 4, &words.high));
    *held = pair_is_known(words);
    *value = sign_extend(pair_bits(words), read.high ? 64 : 32);
    return NULL;
}

/*
 * Whether the kernel itself may write to the input. A kernel that works in place is given the same
 * buffer twice, so every parameter that points to the input's buffer is followed.
 */
static struct error *kernel_may_write(struct replay *replay, struct read_value read,
                                      const struct cause_input *input, bool *may)
{
    const struct bytes params = buffer_bytes(&replay->view.params.block);
    const uint64_t start = row_get(&replay->view.place.grid, GRID_PARAMS_OFFSET);
    struct listing *listing;
    size_t followed = 0;
    *may = memory_was_overwritten(&replay->warp.memory, &replay->warp.graph, read.low, SIZE_MAX);
    TRY(disassembly_listing(&replay->code, replay->kernel->address, &listing));
    for (size_t at = 0; listing && input->pointer && at + 8 <= params.size && !*may; at += 8) {
        const uint64_t word = load_u64(params.data + at);
        const bool leads_there =
            word == input->pointer || (word > input->pointer && word <= input->address);
        if (leads_there && followed++ < MOST_FOLLOWED_PARAMS)
            TRY(taint_reaches_a_store(listing, start + at, may));
    }
    return NULL;
}

struct error *input_compare_with_memory(struct replay *replay, struct read_value read,
                                        struct cause_input *input)
{
    bool held, may_write;
    /* Only the thread's own block can write shared memory, so a change there is not reported. */
    if (input->space != SPACE_GLOBAL)
        return NULL;
    TRY(read_value_peek(replay, read, input->address, &held, &input->now));
    if (!held || (input->known && input->now == input->value))
        return NULL;
    TRY(kernel_may_write(replay, read, input, &may_write));
    input->history = may_write ? INPUT_OVERWRITTEN : input->known ? INPUT_CHANGED : INPUT_DOUBTED;
    return NULL;
}
