/* Reports the regions that only one run has, and those that were taken to be the driver's. */
#include "diff/comparison.h"

static uint32_t partner_of(const struct comparison *comparison, size_t side, size_t region)
{
    return (side == A ? comparison->pairing.partner_of_a
                      : comparison->pairing.partner_of_b)[region];
}

const struct region_use *region_driver_use(const struct comparison *comparison, size_t side,
                                           size_t region)
{
    static const struct region_use none;
    const uint32_t partner = partner_of(comparison, side, region);
    const struct region_use *own = &comparison->sides[side].driver_memory.regions[region];
    const struct region_use *other =
        partner == UNPAIRED ? &none : &comparison->sides[!side].driver_memory.regions[partner];
    if (own->program_uses || other->program_uses)
        return NULL;
    return own->evidence ? own : other->evidence ? other : NULL;
}

static struct error *report_region(struct comparison *comparison, size_t side, size_t index)
{
    const uint32_t partner = partner_of(comparison, side, index);
    const struct region_use *driver_use = region_driver_use(comparison, side, index);
    const struct region *regions[SIDES] = {NULL, NULL};
    regions[side] = &comparison->sides[side].dump->regions.items[index];
    if (partner != UNPAIRED)
        regions[!side] = &comparison->sides[!side].dump->regions.items[partner];
    if (driver_use)
        TRY(COMPARISON_NOTIFY(comparison, driver_region, regions[A], regions[B],
                              regions[side]->bytes.size, driver_evidence_text(driver_use).text));
    for (size_t i = A; i < SIDES; i++)
        if (regions[i])
            buffer_printf(&comparison->texts[i], "0x%016" PRIx64 ", %s%s", regions[i]->address,
                          format_size(regions[i]->bytes.size).text,
                          partner == UNPAIRED &&
                                  !comparison->sides[i].fingerprints.regions[index].nonzero
                              ? " of zeros"
                              : "");
    const enum noise noise = partner != UNPAIRED ? NOISE_RELOCATION
                             : driver_use        ? NOISE_DRIVER
                                                 : NOISE_NONE;
    return compare_texts(comparison, ASPECT_REGIONS, noise, "region");
}

struct error *compare_regions(struct comparison *comparison)
{
    if (comparison->memory_skip_reason)
        return NULL;
    const size_t count = comparison->sides[A].dump->regions.count;
    for (size_t i = 0; i < count; i++)
        TRY(report_region(comparison, A, i));
    for (size_t i = 0; i < comparison->sides[B].dump->regions.count; i++)
        if (partner_of(comparison, B, i) == UNPAIRED)
            TRY(report_region(comparison, B, i));
    return comparison_finish(comparison, ASPECT_REGIONS,
                             short_printf("%zu region%s", count, plural(count)).text);
}
