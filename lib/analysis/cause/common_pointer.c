#include "analysis/cause/common_pointer.h"

#include "analysis/cause/explain.h"
#include "analysis/cause/index.h"
#include "analysis/cause/replayed_access.h"

/*
 * To see whether a long loop kept to one pointer, this many evenly spread passes are compared. So
 * are this many at the loop's end, in case pointers alternate. Only the first and last lanes of a
 * pass are compared, except in the very last pass.
 */
#define MOST_COMPARED_PASSES 16

static bool is_compared(const struct replay *replay, size_t pass)
{
    const size_t end = replay->passes.count;
    return pass % (end / MOST_COMPARED_PASSES + 1) == 0 || end - pass <= MOST_COMPARED_PASSES;
}

static struct error *compare_pointers(struct replay *replay, const struct address_rules *rules,
                                      size_t pass, struct cause_base *common)
{
    struct warp_accesses warp;
    TRY(replayed_accesses_read(replay, rules, pass, &warp));
    EACH_ACCESS (access, &warp) {
        const bool outermost = access == warp.lanes || access == &warp.lanes[warp.count - 1];
        if (access->validity == ADDRESS_GOOD || !common->known ||
            (!outermost && pass + 1 < replay->passes.count))
            continue;
        struct cause cause = {.space = access->space};
        TRY(explain_pointer(replay, pass, access->lane, &cause));
        common->known = cause.base.known && cause.base.value == common->value;
    }
    return NULL;
}

struct error *common_pointer_find(struct replay *replay, const struct candidates *candidates,
                                  struct cause *cause)
{
    const struct candidate *first = &candidates->first;
    if (!first->found)
        return NULL;
    TRY(explain_pointer(replay, first->pass, first->access.lane, cause));
    cause->base.capture = address_capture(candidates->rules, cause->base.value);
    for (size_t pass = first->pass; pass < replay->passes.count; pass++)
        if (is_compared(replay, pass))
            TRY(compare_pointers(replay, candidates->rules, pass, &cause->base));
    return NULL;
}

/*
 * The index that the first and the last access share, if it may be what is wrong. A known index
 * that looks valid is not, because some other lane may have a bad one.
 */
static struct cause_index common_index(const struct cause_index *first,
                                       const struct cause_index *last)
{
    if (first->origin != INDEX_LOADED || last->origin != INDEX_LOADED ||
        first->known != last->known || first->value != last->value || first->scale != last->scale ||
        strcmp(first->table.text, last->table.text) != 0 ||
        (first->known && !index_is_beyond_any_buffer(first)))
        return (struct cause_index){0};
    struct cause_index common = *first;
    common.has_rest = false;
    common.likeness = first->known ? first->likeness : LIKE_NOTHING;
    return common;
}

struct error *common_pointer_judge(struct replay *replay, const struct candidates *candidates,
                                   struct cause *cause)
{
    const struct candidate *samples[] = {&candidates->first, &candidates->last,
                                         &candidates->lowest_certain, &candidates->highest_certain};
    struct cause_index indexes[COUNT_OF(samples)] = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct cause supposed = {.space = SPACE_GLOBAL};
        if (samples[i]->found)
            TRY(explain_verdict(&(struct trail){replay}, candidates, samples[i], &supposed));
        cause->open |= supposed.open | (supposed.verdict ? verdict_bit(supposed.verdict) : 0);
        indexes[i] = supposed.index;
    }
    const struct cause_index *first = &indexes[0], *last = &indexes[1];
    cause->index = common_index(first, last);
    /* A loop may have gone on past what the replay followed, and further from the pointer. */
    if (candidates->incomplete && first->rest != last->rest)
        cause->open |= verdict_bit(VERDICT_OVERRUN);
    return NULL;
}

/* Whether the address is a loaded 64-bit value that the dump lacks, plus a constant. */
static bool is_unknown_pointer_plus(const struct slice *address, uint64_t *added)
{
    struct read_value reads[MOST_SOURCES];
    *added = slice_try(address, (struct trial){0});
    return slice_read_values(address, reads) == 1 && reads[0].low->kind == NODE_LOADED &&
           !read_value_is_known(reads[0]) && read_value_moves_address(address, reads[0]) &&
           !slice_has(address, NODE_OPAQUE) && !slice_has(address, NODE_SPECIAL) &&
           *added < PAGE_BYTES;
}

struct error *common_pointer_of_chain(struct replay *replay, const struct address_rules *rules,
                                      unsigned lane, uint64_t address, struct cause *cause)
{
    uint64_t member = 0, added;
    size_t links = 0;
    if (replay->unfollowed & lane_bit(lane) || replay->passes.count > 4 * MOST_COMPARED_PASSES)
        return NULL;
    for (size_t pass = 0; pass < replay->passes.count; pass++) {
        SCOPED(slice_release) struct slice slice = {0};
        if (replay_presence(replay, pass, lane) == PRESENCE_NONE)
            continue;
        TRY(slice_of(&replay->warp.graph, replay->passes.items[pass].of[lane].operand, &slice));
        if (pair_is_known(slice.root) && pair_bits(slice.root) != address)
            continue;
        if (!is_unknown_pointer_plus(&slice, &added) || (links++ && added != member))
            return NULL;
        member = added;
    }
    if (links)
        cause->base = (struct cause_base){true, address - member, .loaded = true,
                                          .capture = address_capture(rules, address - member)};
    return NULL;
}
