#include "diff/relocation.h"

/*
 * The driver takes device addresses from the process's mappings, which lie within this distance of
 * the shared window.
 */
#define MAPPINGS_REACH GIB(1024)

/* Allocations move between runs by multiples of this. */
#define MAPPING_ALIGNMENT MIB(2)

/* Memory that the driver maps but does not dump lies this near to a region, and moves with it. */
#define NEIGHBOURHOOD GIB(4)

static bool moves_with(const struct pairing *pairing, size_t region, uint64_t a, uint64_t b)
{
    const uint32_t partner = pairing->partner_of_a[region];
    return partner != UNPAIRED && pairing_shift(pairing, region, partner) == b - a;
}

/* Where equal regions were paired by guess, a pointer may lead to any of them. */
static bool same_in_equal_regions(const struct pairing *pairing, const struct region *left,
                                  uint64_t a, const struct region *right, uint64_t b)
{
    const size_t i = region_index(pairing->a->dump, left),
                 j = region_index(pairing->b->dump, right);
    return a - left->address == b - right->address && pairing_could_be(pairing, i, j);
}

/* Whether `a` and `b` point to the same place in paired regions, or just outside them. */
static bool same_in_regions(const struct pairing *pairing, uint64_t a, uint64_t b)
{
    const struct dump *dump = pairing->a->dump;
    const struct region *regions = dump->regions.items;
    if (!dump->regions.count)
        return false;
    /* Most words that are data fail this first, cheap test. */
    const uint64_t top = region_end(&regions[dump->regions.count - 1]);
    if (a > top && a - top >= NEIGHBOURHOOD)
        return false;
    const struct region *left = dump_region_at(dump, a);
    const struct region *right = dump_region_at(pairing->b->dump, b);
    const size_t rank = VECTOR_RANK(&dump->regions, address, a);
    if (left && (moves_with(pairing, rank - 1, a, b) ||
                 (right && same_in_equal_regions(pairing, left, a, right, b))))
        return true;
    const struct region *before = dump_region_at(dump, a - 1);
    if (before && moves_with(pairing, region_index(dump, before), a, b))
        return true;
    if (left || right)
        return false;
    return (rank && a - region_end(&regions[rank - 1]) < NEIGHBOURHOOD &&
            moves_with(pairing, rank - 1, a, b)) ||
           (rank < dump->regions.count && regions[rank].address - a < NEIGHBOURHOOD &&
            moves_with(pairing, rank, a, b));
}

static bool same_in_windows(const struct side sides[SIDES], uint64_t a, uint64_t b)
{
    const enum address_space space = windows_resolve(sides[A].windows, &a);
    return space != SPACE_GLOBAL && space == windows_resolve(sides[B].windows, &b) && a == b;
}

/* Sets `*code` to the location of `address`, or to NULL if it is in no function. */
static struct error *find_code(const struct side *side, uint64_t address,
                               const struct location **code)
{
    struct extent bytes;
    *code = NULL;
    /* This comes first because program_locate caches every address that it is given. */
    TRY(program_code_at(side->program, &side->place, address, &bytes));
    if (bytes.size)
        TRY(program_locate(side->program, &side->place, address, code));
    if (*code && !(*code)->function)
        *code = NULL;
    return NULL;
}

bool address_is_among_mappings(const struct side *side, uint64_t address)
{
    const uint64_t window = side->windows.shared;
    return window > 2 * MAPPINGS_REACH && address + MAPPINGS_REACH - window < 2 * MAPPINGS_REACH;
}

struct error *words_relocated(struct comparison *comparison, uint64_t a, uint64_t b,
                              bool *relocated)
{
    const struct side *sides = comparison->sides;
    *relocated = same_in_windows(sides, a, b) ||
                 (!comparison->memory_skip_reason && same_in_regions(&comparison->pairing, a, b));
    if (*relocated || !address_is_among_mappings(&sides[A], a) ||
        !address_is_among_mappings(&sides[B], b))
        return NULL;
    const struct location *left, *right;
    TRY(find_code(&sides[A], a, &left) ?: find_code(&sides[B], b, &right));
    *relocated = left && right && a - left->function->address == b - right->function->address &&
                 strcmp(left->function->name, right->function->name) == 0;
    return NULL;
}

struct error *pointers_relocated(struct comparison *comparison, uint64_t a, uint64_t b,
                                 bool *relocated)
{
    const struct side *sides = comparison->sides;
    TRY(words_relocated(comparison, a, b, relocated));
    const bool in_a = dump_region_at(sides[A].dump, a), in_b = dump_region_at(sides[B].dump, b);
    if (*relocated || (!comparison->memory_skip_reason && (in_a || in_b)))
        return NULL;
    *relocated = (in_a || address_is_among_mappings(&sides[A], a)) &&
                 (in_b || address_is_among_mappings(&sides[B], b)) &&
                 (a - b) % MAPPING_ALIGNMENT == 0;
    return NULL;
}

/* Widens the range to hold all that is within `reach` of `address`. */
static void extend_range(struct upper_halves *range, uint64_t address, uint64_t reach)
{
    const uint64_t half = address >> 32, margin = (reach >> 32) + 1;
    range->low = (uint32_t)min_u64(range->low, half - min_u64(half, margin));
    range->high = (uint32_t)max_u64(range->high, min_u64(half + margin, UINT32_MAX));
}

struct upper_halves relocation_range(const struct comparison *comparison)
{
    const struct side *side = &comparison->sides[A];
    const struct upper_halves regions = upper_halves_of_regions(side->dump);
    struct upper_halves range = regions;
    extend_range(&range, (uint64_t)regions.low << 32, NEIGHBOURHOOD);
    extend_range(&range, (uint64_t)regions.high << 32, NEIGHBOURHOOD);
    if (side->windows.shared)
        extend_range(&range, side->windows.shared, MAPPINGS_REACH);
    if (side->windows.local)
        extend_range(&range, side->windows.local, WINDOW_BYTES);
    return range;
}
