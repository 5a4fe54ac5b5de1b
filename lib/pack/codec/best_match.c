#include "pack/codec/best_match.h"

/* Distances are compared over this many instructions. */
#define COMPARED 8

/* By how much another distance must be better than the present one. */
#define SWITCH_MARGIN 8

/* A source this near to the prediction is taken for the same code, with the same renaming. */
#define NEARBY 8

/* After a longer move, the renaming is learned anew from this many instructions. */
#define RELEARNED 16

void matcher_add(struct matcher *matcher, uint32_t index)
{
    /* A key forgets an instruction once it has been shifted out, after 64 / shift of them. */
    static const unsigned shifts[KEY_COUNT] = {8, 16, 11, 32};
    const struct instruction added = instruction_load(matcher->code, index);
    const uint32_t shape = hash_bits(instruction_shape(added), 32);
    const uint32_t value = instruction_hash(added);
#pragma GCC unroll 4
    for (enum match_key key = 0; key < KEY_COUNT; key++) {
        uint64_t *hash = &matcher->keys[key];
        *hash = (*hash << shifts[key]) + (key < KEY_MANY_VALUES ? shape : value);
        uint32_t *follower = &matcher->followers[key][hash_bits(*hash, MATCH_HASH_BITS)];
        matcher->candidates[key] = *follower;
        *follower = index + 1;
    }
    matcher->last_with[instruction_opcode(added)] = index;
}

/*
 * Counts the differing bytes in the instructions before `index` and before `source`. The nearest
 * instructions weigh most.
 */
static uint32_t mismatch(const uint8_t *code, uint32_t index, uint32_t source)
{
    static const uint8_t weights[COMPARED] = {8, 3, 3, 3, 1, 1, 1, 1};
    byte_vector sums = {0};
#pragma GCC unroll 8
    for (uint32_t back = 1; back <= COMPARED; back++)
        sums += differing_bytes(code, index - back, source - back) & weights[back - 1];
    return byte_vector_sum(sums);
}

static void relearn(struct matcher *matcher, uint32_t index)
{
    const uint32_t source = index - matcher->distance;
    renaming_reset(&matcher->renaming);
    for (uint32_t back = (uint32_t)min_u64(RELEARNED, source); back; back--) {
        const struct instruction actual = instruction_load(matcher->code, index - back);
        renaming_learn(&matcher->renaming, matcher->operands[instruction_opcode(actual)],
                       instruction_load(matcher->code, source - back), actual);
    }
}

void matcher_review(struct matcher *matcher, uint32_t index)
{
    const uint32_t present = index - matcher->distance, *found = matcher->candidates;
    const uint32_t sources[] = {found[0],    found[1],    found[2],    found[3],
                                present + 1, present - 1, present + 2, present - 2};
    uint32_t best = present, margin = SWITCH_MARGIN;
    matcher->mismatch = present < COMPARED ? UINT16_MAX : mismatch(matcher->code, index, present);
    for (const uint32_t *source = sources; source < sources + COUNT_OF(sources); source++) {
        if (*source < COMPARED || *source >= index)
            continue;
        const uint32_t cost = mismatch(matcher->code, index, *source);
        if (cost + margin < matcher->mismatch) {
            best = *source;
            matcher->mismatch = cost;
            margin = 0;
        }
    }
    matcher->distance = index - best;
    if (best > present + NEARBY || present > best + NEARBY)
        relearn(matcher, index);
}

static bool has_opcode(const struct matcher *matcher, uint32_t source, unsigned opcode)
{
    return instruction_opcode(instruction_load(matcher->code, source)) == opcode;
}

enum match_likeness matcher_find(const struct matcher *matcher, uint32_t index, unsigned opcode,
                                 uint32_t *source)
{
    const uint32_t aligned = index - matcher->distance;
    /* At the distance, then 1 after it, 1 before it, 2 after it, and so on. */
    for (uint32_t i = 0; i <= 2 * NEARBY; i++) {
        *source = i % 2 ? aligned + (i + 1) / 2 : aligned - i / 2;
        if (*source < index && has_opcode(matcher, *source, opcode))
            return i ? LIKE_NEARBY : LIKE_ALIGNED;
    }
    for (enum match_key key = 0; key < KEY_COUNT; key++) {
        *source = matcher->candidates[key];
        if (has_opcode(matcher, *source, opcode))
            return LIKE_CANDIDATE;
    }
    *source = matcher->last_with[opcode];
    return LIKE_LAST;
}

uint32_t matcher_find_other(const struct matcher *matcher, unsigned opcode, uint32_t source)
{
    for (unsigned i = 0; i < KEY_COUNT; i++) {
        const uint32_t other = matcher->candidates[(KEY_MANY_VALUES + i) % KEY_COUNT];
        if (other != source && has_opcode(matcher, other, opcode))
            return other;
    }
    return matcher->last_with[opcode];
}
