/*
 * Tables state neither their length nor their row size. So the bytes are read once for each era of
 * drivers, until a few warps add up, and the reading that explains the most is done in full.
 */
#include "salvage/scan.h"

#include "salvage/device.h"
#include "salvage/parts.h"

#define MOST_DEVICES 1024

#define ERA(device, grid, sm, block, warp, lane)                                                \
    {                                                                                           \
        {                                                                                       \
            [KIND_DEVICES] = (device), [KIND_GRIDS] = (grid), [KIND_SMS] = (sm),                \
            [KIND_BLOCKS] = (block), [KIND_WARPS] = (warp), [KIND_LANES] = (lane),              \
            [KIND_CONTEXTS] = 40, [KIND_MODULES] = 8, [KIND_BANKS] = 16, [KIND_BACKTRACE] = 24, \
            [KIND_METADATA] = 32                                                                \
        }                                                                                       \
    }

/* Oldest first. Rows only grow, so of two readings that do equally well the older claims less. */
static const struct era eras[] = {
    ERA(72, 104, 8, 24, 32, 48),  /* r346 */
    ERA(80, 104, 8, 24, 32, 48),  /* r400 */
    ERA(80, 120, 8, 40, 40, 48),  /* r525 */
    ERA(80, 120, 24, 40, 40, 48), /* r555, if the SM's cluster fields came later */
    ERA(80, 120, 40, 40, 40, 48), /* r555, if not */
    ERA(80, 136, 40, 56, 40, 48), /* r565 */
    ERA(80, 136, 40, 56, 48, 48), /* r570 */
    ERA(88, 136, 40, 56, 64, 56), /* r575 */
    ERA(88, 136, 48, 56, 64, 56), /* r580 */
    ERA(88, 136, 48, 56, 80, 56), /* r590 */
    ERA(88, 136, 48, 56, 80, 64), /* r615 */
};

/* After those comes the era of the layout file, and then that with ever longer device rows. */
#define LAYOUT_ERA COUNT_OF(eras)
#define ERA_COUNT (LAYOUT_ERA + 6)

/* A device table so near the cut has nothing after it that could bear it out. */
#define NEAR_THE_CUT 256

static struct era era_numbered(const struct layout *layout, size_t number)
{
    if (number < LAYOUT_ERA)
        return eras[number];
    struct era era;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        era.sizes[kind] = layout->tables[kind].size;
    era.sizes[KIND_DEVICES] += 8 * (uint32_t)(number - LAYOUT_ERA);
    return era;
}

static bool device_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    return device_row_starts(row);
}

/* Adds the table that has a row at `*offset`, and moves past it. */
static void scan_device_table(struct scanner *scanner, uint64_t *offset)
{
    struct reading *reading = &scanner->reading;
    const uint64_t size = rows_size(scanner, KIND_DEVICES, 1);
    while (*offset >= ELF_HEADER_SIZE + size &&
           scanner_run(scanner, KIND_DEVICES, *offset - size, 1, device_row_test))
        *offset -= size;
    reading->start = *offset;
    const uint32_t count =
        scanner_run(scanner, KIND_DEVICES, *offset, MOST_DEVICES, device_row_test);
    const uint32_t table =
        scanner_add_table(scanner, KIND_DEVICES, (struct hook){0}, offset, count);
    for (uint32_t number = 0; number < count; number++) {
        const struct bytes row = scanner_row(scanner, KIND_DEVICES, reading->start + number * size);
        struct found_device device = {{table, number},
                                      .row_size = min_u64(row.size, LAYOUT_ROW_SIZE)};
        if (row.size)
            memcpy(device.row, row.data, device.row_size);
        scanner_try(scanner, VECTOR_PUSH(&reading->devices, device));
    }
}

/* Where the sections of the device after the current one start, or 0. */
static uint64_t find_next_device(struct scanner *scanner, uint64_t offset)
{
    struct reading *reading = &scanner->reading;
    if (reading->device->hook.row + 1 == reading->devices.count)
        return 0;
    reading->device++;
    while (offset < scanner->end && scanner->steps && !contexts_start_at(scanner, offset) &&
           !idle_sms_start_at(scanner, offset))
        offset += 4;
    reading->device--;
    return offset < scanner->end ? offset : 0;
}

static void scan_devices(struct scanner *scanner, uint64_t offset)
{
    struct reading *reading = &scanner->reading;
    scan_device_table(scanner, &offset);
    VECTOR_EACH (device, &reading->devices) {
        reading->device = device;
        scan_contexts(scanner, &offset);
        if (!scan_grids_and_sms(scanner, &offset))
            break;
        const uint64_t next = find_next_device(scanner, offset);
        scan_blocks(scanner, offset, next);
        if (!next || reading_is_settled(reading))
            break;
        offset = next;
    }
}

struct verdict {
    struct era era;
    uint64_t score;
    bool borne_out; /* more than the device table was found, or nothing more could be */
    bool grid_size_doubted;
};

static void start_reading(struct scanner *scanner, struct era era)
{
    reading_release(&scanner->reading);
    scanner->reading.era = era;
}

static struct verdict try_eras(struct scanner *scanner, uint64_t row)
{
    const struct reading *reading = &scanner->reading;
    struct verdict best = {0};
    for (size_t number = 0; number < ERA_COUNT; number++) {
        if (number > LAYOUT_ERA && best.borne_out)
            break;
        start_reading(scanner, era_numbered(scanner->layout, number));
        scan_devices(scanner, row);
        const uint64_t score = (uint64_t)reading->sound_warps << 48 | reading->score;
        const bool borne_out = score > reading->devices.count || scanner->end - row < NEAR_THE_CUT;
        if (score > best.score)
            best = (struct verdict){reading->era, score, borne_out, number > LAYOUT_ERA};
        else if (score == best.score)
            best.grid_size_doubted |= reading->era.sizes[KIND_GRIDS] != best.era.sizes[KIND_GRIDS];
        if (reading_is_settled(reading))
            break;
    }
    return best;
}

/* Finds the last row of a device that ends by `end`; 0 if there is none. */
static uint64_t find_device_row(struct scanner *scanner, uint64_t end)
{
    while (end >= ELF_HEADER_SIZE + DEVICE_ROW_LEAST) {
        const uint64_t start = end - min_u64(end - ELF_HEADER_SIZE, PEEK_MOST);
        const struct bytes piece = scanner_peek(scanner, start, end - start);
        size_t offset;
        if (device_row_find_last(piece, &offset))
            return start + offset;
        if (!piece.size)
            break;
        end = start + DEVICE_ROW_LEAST - 1;
    }
    return 0;
}

struct error *scan_dump(struct dump *dump, uint64_t end, struct rebuilt *table,
                        struct scan_result *result)
{
    SCOPED(scanner_release) struct scanner scanner;
    scanner_start(&scanner, dump, end);
    *result = (struct scan_result){0};
    /* From the end, so that a dump's memory is read only if nothing else arrived. */
    for (uint64_t row; (row = find_device_row(&scanner, end)); end = row + DEVICE_ROW_LEAST - 1) {
        const struct verdict verdict = try_eras(&scanner, row);
        if (!verdict.borne_out)
            continue;
        start_reading(&scanner, verdict.era);
        scanner.reading.table = table;
        scanner.reading.grid_size_doubted = verdict.grid_size_doubted;
        scan_devices(&scanner, row);
        trailer_add(&scanner);
        place_blocks(&scanner, dump);
        const struct reading *reading = &scanner.reading;
        const bool to_the_end =
            reading->strings.size && reading->device->hook.row + 1 == reading->devices.count;
        *result = (struct scan_result){reading->start, reading->names_section,
                                       to_the_end && !reading->has_gaps};
        break;
    }
    return TAKE(scanner.error);
}
