#include "diff/driver_memory.h"

#include "dump/walk.h"

/* Banks 0 and 5 hold launch data, and banks 1 and 7 hold the driver's tables. */
#define DRIVER_BANKS (1U << 0 | 1U << 1 | 1U << 5 | 1U << 7)
#define PROGRAM_BANK 3

static struct region_use *use_at(const struct driver_memory *driver_memory, uint64_t address)
{
    const struct region *region = dump_region_at(driver_memory->dump, address);
    return region ? &driver_memory->regions[region_index(driver_memory->dump, region)] : NULL;
}

void driver_memory_exclude(struct driver_memory *driver_memory, uint64_t address)
{
    struct region_use *use = use_at(driver_memory, address);
    if (use)
        use->program_uses = true;
}

static struct error *note_bank(void *context, struct place *place)
{
    struct driver_memory *driver_memory = context;
    const uint64_t bank = row_get(&place->bank, BANK_ID),
                   start = row_get(&place->bank, BANK_ADDRESS);
    struct region_use *use = use_at(driver_memory, start);
    if (bank == PROGRAM_BANK)
        driver_memory_exclude(driver_memory, start);
    if (!use || bank >= 32 || !(DRIVER_BANKS >> bank & 1))
        return NULL;
    if (use->evidence != EVIDENCE_BANK)
        *use = (struct region_use){EVIDENCE_BANK, (uint8_t)bank, use->program_uses};
    return VECTOR_PUSH(&driver_memory->banks,
                       (struct span){start, start + row_get(&place->bank, BANK_SIZE)});
}

struct error *driver_memory_find(const struct fingerprints *fingerprints,
                                 struct driver_memory *driver_memory)
{
    const struct dump *dump = fingerprints->dump;
    *driver_memory = (struct driver_memory){.dump = dump};
    TRY(ALLOC(&driver_memory->regions, dump->regions.count));
    for (size_t i = 0; i < dump->regions.count; i++)
        driver_memory->regions[i].evidence =
            fingerprints->regions[i].holds_bank0_copy     ? EVIDENCE_BANK0_COPY
            : fingerprints->regions[i].holds_print_record ? EVIDENCE_PRINT_BUFFER
                                                          : EVIDENCE_NONE;
    TRY(dump_walk(dump, KIND_BANKS, note_bank, driver_memory));
    VECTOR_SORT(&driver_memory->banks, span_compare);
    return NULL;
}

void driver_memory_release(struct driver_memory *driver_memory)
{
    free(driver_memory->regions);
    free(driver_memory->banks.items);
}

bool driver_memory_in_bank(const struct driver_memory *driver_memory, uint64_t address)
{
    const size_t rank = VECTOR_RANK(&driver_memory->banks, start, address);
    return rank && address < driver_memory->banks.items[rank - 1].end;
}

struct short_text driver_evidence_text(const struct region_use *use)
{
    if (use->evidence == EVIDENCE_BANK)
        return short_printf("holds constant bank %d", use->bank);
    return short_printf("holds %s", use->evidence == EVIDENCE_BANK0_COPY
                                        ? "a copy of a launch's bank 0"
                                        : "the records of printf and assert");
}
