#include "triage/job_ranks.h"

#include "base/text.h"

/* No further range is begun after this many bytes. */
#define LONGEST_LIST 36

uint32_t rank_parse(const char *text)
{
    uint64_t number;
    return text && text_to_number(text, &number) ? (uint32_t)min_u64(number, NO_RANK) : NO_RANK;
}

struct error *rank_set_add(rank_set *set, uint32_t rank)
{
    if (!set->count || rank - set->items[set->count - 1].last > 1)
        return VECTOR_PUSH(set, (struct rank_range){rank, rank});
    set->items[set->count - 1].last = rank;
    return NULL;
}

struct error *rank_set_gaps(const rank_set *set, uint32_t world_size, rank_set *gaps)
{
    uint32_t next = 0;
    VECTOR_EACH (range, set) {
        if (next < range->first)
            TRY(VECTOR_PUSH(gaps, (struct rank_range){next, range->first - 1}));
        next = range->last + 1;
    }
    return next < world_size ? VECTOR_PUSH(gaps, (struct rank_range){next, world_size - 1}) : NULL;
}

static uint64_t range_count(const struct rank_range *range)
{
    return (uint64_t)range->last - range->first + 1;
}

uint64_t rank_set_count(const rank_set *set)
{
    uint64_t count = 0;
    VECTOR_EACH (range, set)
        count += range_count(range);
    return count;
}

void rank_set_print(struct buffer *out, const rank_set *set)
{
    const size_t start = out->size;
    uint64_t left = rank_set_count(set);
    buffer_printf(out, "rank%s", plural(left));
    for (size_t i = 0; i < set->count && out->size - start < LONGEST_LIST; i++) {
        const struct rank_range *range = &set->items[i];
        buffer_printf(out, "%s%" PRIu32, i ? ", " : " ", range->first);
        if (range->last > range->first)
            buffer_printf(out, "-%" PRIu32, range->last);
        left -= range_count(range);
    }
    if (left)
        buffer_printf(out, " and %" PRIu64 " more", left);
}

static int compare_ranks(const void *left, const void *right)
{
    return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

struct error *rank_set_fill(rank_set *set, rank_list *list, rank_set *repeated)
{
    VECTOR_SORT(list, compare_ranks);
    for (size_t i = 0; i < list->count; i++) {
        TRY(rank_set_add(set, list->items[i]));
        if (repeated && i && list->items[i] == list->items[i - 1])
            TRY(rank_set_add(repeated, list->items[i]));
    }
    return NULL;
}
