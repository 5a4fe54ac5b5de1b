#include "analysis/cause/index.h"

#include "analysis/cause/thresholds.h"

/*
 * The value that is tried for an unknown index. A small value would pass through a mask or a
 * remainder unchanged, and hide it.
 */
#define SAMPLE_INDEX 0x10003

#define MOST_COMPUTED_TRIES 16

static unsigned size_of(struct read_value read)
{
    return read.high ? 8 : read.low->size;
}

static uint64_t distance_of(const struct slice *address, struct read_value read, int64_t value)
{
    return read_value_try(address, read, (uint64_t)value) - read_value_try(address, read, 0);
}

/* Whether even a very large value is only multiplied: it is not wrapped, masked or clamped. */
static bool is_plain_factor(const struct slice *address, struct read_value read, uint64_t scale)
{
    const unsigned size = size_of(read);
    const int64_t large = size == 8 ? LARGEST_SOLVED_INDEX - 3 : (INT64_C(1) << (8 * size - 1)) - 9;
    const uint64_t below = distance_of(address, read, -large);
    return scale && distance_of(address, read, large) == scale * (uint64_t)large &&
           (size < 4 || below == scale * (uint64_t)-large ||
            (size == 4 && below == scale * (uint32_t)-large));
}

static struct cause_index measure(const struct slice *address, struct read_value read)
{
    const bool known = read_value_is_known(read);
    int64_t value = known ? read_value_number(read) : SAMPLE_INDEX;
    const uint64_t distance = distance_of(address, read, value);
    const uint64_t scale = distance_of(address, read, 1);
    struct cause_index index = {INDEX_LOADED, .size = size_of(read), .known = known,
                                .likeness =
                                    known ? likeness_of(value, size_of(read)) : LIKE_NOTHING,
                                .may_wrap = !is_plain_factor(address, read, scale)};
    if (index.size == 4 && scale && scale * (uint32_t)value == distance)
        value = (uint32_t)value;
    index.scale = scale * (uint64_t)value == distance ? (int64_t)scale : 0;
    index.value = known ? value : 0;
    index.distance = known ? distance : 0;
    return index;
}

bool index_is_beyond_any_buffer(const struct cause_index *index)
{
    return magnitude(index->distance) >= LARGEST_BUFFER && (index->size < 8 || index->likeness);
}

struct read_value index_find_loaded(const struct slice *address, struct read_value pointer,
                                    struct cause_index *index)
{
    struct read_value reads[MOST_SOURCES], furthest = {0}, unknown = {0};
    size_t unknowns = 0;
    *index = (struct cause_index){0};
    for (size_t i = slice_read_values(address, reads); i--;) {
        if (reads[i].low->kind != NODE_LOADED || reads[i].low == pointer.low)
            continue;
        if (!read_value_is_known(reads[i])) {
            unknown = reads[i];
            unknowns++;
            continue;
        }
        const struct cause_index measured = measure(address, reads[i]);
        if (magnitude(measured.distance) > magnitude(index->distance)) {
            furthest = reads[i];
            *index = measured;
        }
    }
    if (!unknowns || index_is_beyond_any_buffer(index))
        return furthest;
    /* An opaque value, such as an atomic's result, may have moved the address instead. */
    const bool is_alone = unknowns == 1 && !slice_has(address, NODE_OPAQUE);
    *index = is_alone ? measure(address, unknown) : (struct cause_index){0};
    return is_alone ? unknown : (struct read_value){0};
}

static bool has_unknown_constant(const struct slice *slice)
{
    VECTOR_EACH (node, &slice->nodes)
        if ((*node)->kind == NODE_CONSTANT && !value_is_known((*node)->value))
            return true;
    return false;
}

static bool contradicts(const struct node *word, uint64_t bits)
{
    return word && value_is_known(word->value) && word->value.bits != (uint32_t)bits;
}

static bool could_be_read(struct read_value read, int64_t value)
{
    const unsigned bits = 8 * size_of(read);
    if (contradicts(read.low, (uint64_t)value) || contradicts(read.high, (uint64_t)value >> 32))
        return false;
    if (bits == 64)
        return magnitude((uint64_t)value) < LARGEST_SOLVED_INDEX;
    const bool as_signed = sign_extend((uint64_t)value, bits) == value;
    const bool as_unsigned = !((uint64_t)value >> bits);
    return bits == 32                                   ? as_signed || as_unsigned
           : type_has_sign(read.low->instruction->type) ? as_signed
                                                        : as_unsigned;
}

bool index_solve(const struct slice *address, struct read_value read, uint64_t reached,
                 int64_t *value)
{
    const int64_t scale = (int64_t)distance_of(address, read, 1);
    if (scale <= 0 || has_unknown_constant(address) ||
        !is_plain_factor(address, read, (uint64_t)scale))
        return false;
    *value = (int64_t)(reached - read_value_try(address, read, 0)) / scale;
    struct trial trial = {read.low, read.high, (uint64_t)*value};
    const bool leads_there = slice_try(address, trial) == reached;
    trial.unknown_conditions = true;
    return leads_there && slice_try(address, trial) == reached && could_be_read(read, *value);
}

/*
 * Whether one computed value accounts for most of the offset, and if so sets `index`. `trial`
 * identifies the value and holds its bits.
 */
static bool explains(const struct slice *address, struct trial trial, uint64_t reached,
                     int64_t offset, struct cause_index *index)
{
    const unsigned size = trial.high ? 8 : 4;
    int64_t value = sign_extend(trial.bits, 8 * size);
    const enum likeness likeness = likeness_of(value, size);
    if (slice_try(address, trial) != reached)
        return false;
    const int64_t step = value == -1 || value > 0 ? -1 : 1;
    trial.bits = (uint64_t)(value + step);
    const uint64_t scale = (slice_try(address, trial) - reached) * (uint64_t)step;
    trial.bits = 0;
    const uint64_t distance = reached - slice_try(address, trial);
    if (size == 4 && scale * (uint32_t)value == distance)
        value = (uint32_t)value;
    const int64_t rest = (int64_t)((uint64_t)offset - distance);
    /* The high word of any small negative number is -1, and counts 2^32 times or more. */
    if (!scale || scale > UINT32_MAX || scale * (uint64_t)value != distance || rest < 0 ||
        (uint64_t)rest >= magnitude(distance))
        return false;
    *index =
        (struct cause_index){INDEX_COMPUTED,       .size = size,         .known = true,
                             .value = value,       .likeness = likeness, .scale = (int64_t)scale,
                             .distance = distance, .has_rest = true,     .rest = rest};
    return true;
}

/*
 * Whether the value looks like padding, a limit or a fill pattern. Looking like a float means
 * nothing here, because sums and products often pass through that range.
 */
static bool is_telling(struct value value)
{
    const enum likeness likeness = likeness_of(sign_extend(value.bits, 32), 4);
    return value_is_known(value) && likeness && likeness != LIKE_FLOAT;
}

/*
 * Lists the telling values at one step of the slice: its result, a 64-bit -1, or a literal operand.
 * Returns how many there are.
 */
static size_t trials_at(const struct slice *address, size_t at, struct trial trials[3])
{
    const struct node *node = address->nodes.items[at];
    const struct node *next = at + 1 < address->nodes.count ? address->nodes.items[at + 1] : NULL;
    size_t count = 0;
    if (node->kind == NODE_LOADED || node->kind == NODE_CONSTANT)
        return 0;
    if (is_telling(node->value))
        trials[count++] = (struct trial){node, .bits = node->value.bits};
    if (node->value.bits == UINT32_MAX && next && next->value.bits == UINT32_MAX)
        trials[count++] = (struct trial){node, next, UINT64_MAX};
    for (size_t i = 0; node->kind == NODE_COMPUTED && i < node->operand_count && count < 3; i++) {
        const struct value operand = node_operand(address->graph, node, i);
        if (!operand.origin && is_telling(operand))
            trials[count++] = (struct trial){.bits = operand.bits, .literal = operand.bits};
    }
    return count;
}

bool index_find_computed(const struct slice *address, uint64_t reached, int64_t offset,
                         struct cause_index *index)
{
    size_t tried = 0;
    for (size_t at = address->partial ? 0 : address->nodes.count;
         at-- && tried < MOST_COMPUTED_TRIES;) {
        struct trial trials[3];
        const size_t count = trials_at(address, at, trials);
        for (size_t i = 0; i < count; i++, tried++)
            if (explains(address, trials[i], reached, offset, index))
                return true;
    }
    return false;
}

bool index_find_wrapped(const struct wrap *wrap, struct cause_index *index)
{
    const int64_t terms[] = {wrap->left, wrap->added};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        const enum likeness likeness = likeness_of(terms[i], 4);
        if (terms[i] > 0 && (likeness == LIKE_LIMIT || likeness == LIKE_FILL)) {
            *index = (struct cause_index){INDEX_COMPUTED, .size = 4, .known = true,
                                          .value = terms[i], .likeness = likeness};
            return true;
        }
    }
    return false;
}
