#include "memory/stats.h"

#include "base/alloc.h"

#include <math.h>

/* Up to this size it is much cheaper to count bit patterns than to decode each element. */
#define NARROW_SIZE 2

static size_t pattern_count(const struct element_type *type)
{
    return (size_t)1 << (8 * type->size);
}

struct error *stats_start(struct stats *stats, const struct element_type *type)
{
    *stats = (struct stats){.type = type};
    return type->size <= NARROW_SIZE ? ALLOC(&stats->patterns, pattern_count(type)) : NULL;
}

void stats_release(struct stats *stats)
{
    free(stats->patterns);
}

static void tally(struct stats *stats, uint64_t bits, uint64_t times)
{
    const double value = element_value(stats->type, bits);
    stats->count += times;
    if (!isfinite(value)) {
        *(isnan(value) ? &stats->nans : &stats->infinities) += times;
        return;
    }
    if (!stats->finite || element_less(stats->type, bits, stats->min))
        stats->min = bits;
    if (!stats->finite || element_less(stats->type, stats->max, bits))
        stats->max = bits;
    stats->zeros += value == 0 ? times : 0;
    stats->finite += times;
    stats->sum += (long double)value * times;
}

static double single_at(const uint8_t *data)
{
    const uint32_t bits = load_u32(data);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Adds leading f32 elements for as long as they set no record, and returns their size. */
static size_t add_ordinary_singles(struct stats *stats, const uint8_t *data, size_t size)
{
    const double low = element_value(stats->type, stats->min);
    const double high = element_value(stats->type, stats->max);
    double sum = 0, value;
    size_t at = 0, zeros = 0;
    for (; at < size && (value = single_at(data + at)) >= low && value <= high; at += 4) {
        sum += value;
        zeros += value == 0;
    }
    stats->count += at / 4;
    stats->finite += at / 4;
    stats->zeros += zeros;
    stats->sum += sum;
    return at;
}

static void add_wide(struct stats *stats, struct bytes elements)
{
    const size_t size = stats->type->size;
    const bool singles = stats->type->class == ELEMENT_REAL && size == sizeof(float);
    for (size_t at = 0; at < elements.size; at += size) {
        if (singles && stats->finite)
            at += add_ordinary_singles(stats, elements.data + at, elements.size - at);
        if (at < elements.size)
            tally(stats, load_uint(elements.data + at, size), 1);
    }
}

void stats_add(struct stats *stats, struct bytes elements)
{
    const size_t size = stats->type->size;
    if (elements.size && bytes_are_zero(elements.data, elements.size))
        tally(stats, 0, elements.size / size);
    else if (stats->patterns)
        for (size_t at = 0; at < elements.size; at += size)
            stats->patterns[size == 1 ? elements.data[at] : load_u16(elements.data + at)]++;
    else
        add_wide(stats, elements);
}

void stats_finish(struct stats *stats)
{
    OWNED(free) uint64_t *patterns = TAKE(stats->patterns);
    for (size_t bits = 0; patterns && bits < pattern_count(stats->type); bits++)
        if (patterns[bits])
            tally(stats, bits, patterns[bits]);
}

double stats_mean(const struct stats *stats)
{
    return (double)(stats->sum / stats->finite);
}
