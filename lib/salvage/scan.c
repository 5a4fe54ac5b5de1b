/*
 * Tables state neither their length nor their row size. So the bytes are read with the row sizes of
 * each driver in turn, until a few warps add up. The pass that explains the most is then done in
 * full.
 */
#include "salvage/scan.h"

#include "salvage/device.h"
#include "salvage/parts.h"

#define MOST_DEVICES 1024

#define ROW_SIZES(device, grid, sm, block, warp, lane)                                          \
    {                                                                                           \
        {                                                                                       \
            [KIND_DEVICES] = (device), [KIND_GRIDS] = (grid), [KIND_SMS] = (sm),                \
            [KIND_BLOCKS] = (block), [KIND_WARPS] = (warp), [KIND_LANES] = (lane),              \
            [KIND_CONTEXTS] = 40, [KIND_MODULES] = 8, [KIND_BANKS] = 16, [KIND_BACKTRACE] = 24, \
            [KIND_METADATA] = 32                                                                \
        }                                                                                       \
    }

/* Oldest first. Rows only grow, so if two passes score equally, the older driver's assumes less. */
static const struct row_sizes driver_row_sizes[] = {
    ROW_SIZES(72, 104, 8, 24, 32, 48),  /* r346 */
    ROW_SIZES(80, 104, 8, 24, 32, 48),  /* r400 */
    ROW_SIZES(80, 120, 8, 40, 40, 48),  /* r525 */
    ROW_SIZES(80, 120, 24, 40, 40, 48), /* r555, if the SM's cluster fields came later */
    ROW_SIZES(80, 120, 40, 40, 40, 48), /* r555, if not */
    ROW_SIZES(80, 136, 40, 56, 40, 48), /* r565 */
    ROW_SIZES(80, 136, 40, 56, 48, 48), /* r570 */
    ROW_SIZES(88, 136, 40, 56, 64, 56), /* r575 */
    ROW_SIZES(88, 136, 48, 56, 64, 56), /* r580 */
    ROW_SIZES(88, 136, 48, 56, 80, 56), /* r590 */
    ROW_SIZES(88, 136, 48, 56, 80, 64), /* r615 */
};

/* After the drivers' row sizes, the scan tries the layout file's, and then longer device rows. */
#define LAYOUT_CANDIDATE COUNT_OF(driver_row_sizes)
#define CANDIDATE_COUNT (LAYOUT_CANDIDATE + 6)

/* A device table so near the cut has nothing after it that could confirm it. */
#define NEAR_THE_CUT 256

static struct row_sizes candidate_row_sizes(const struct layout *layout, size_t number)
{
    if (number < LAYOUT_CANDIDATE)
        return driver_row_sizes[number];
    struct row_sizes row_sizes;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        row_sizes.of[kind] = layout->tables[kind].size;
    row_sizes.of[KIND_DEVICES] += 8 * (uint32_t)(number - LAYOUT_CANDIDATE);
    return row_sizes;
}

static bool device_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    return device_row_starts(row);
}

/* Adds the table that has a row at `*offset`, and moves past it. */
static void scan_device_table(struct scanner *scanner, uint64_t *offset)
{
    struct scan_pass *pass = &scanner->pass;
    const uint64_t size = rows_size(scanner, KIND_DEVICES, 1);
    while (*offset >= ELF_HEADER_SIZE + size &&
           scanner_run(scanner, KIND_DEVICES, *offset - size, 1, device_row_test))
        *offset -= size;
    pass->start = *offset;
    const uint32_t count =
        scanner_run(scanner, KIND_DEVICES, *offset, MOST_DEVICES, device_row_test);
    const uint32_t table =
        scanner_add_table(scanner, KIND_DEVICES, (struct parent_row){0}, offset, count);
    for (uint32_t number = 0; number < count; number++) {
        const struct bytes row = scanner_row(scanner, KIND_DEVICES, pass->start + number * size);
        struct found_device device = {{table, number},
                                      .row_size = min_u64(row.size, LAYOUT_ROW_SIZE)};
        if (row.size)
            memcpy(device.row, row.data, device.row_size);
        scanner_try(scanner, VECTOR_PUSH(&pass->devices, device));
    }
}

/* Where the sections of the device after the current one start, or 0. */
static uint64_t find_next_device(struct scanner *scanner, uint64_t offset)
{
    struct scan_pass *pass = &scanner->pass;
    if (pass->device->parent.row + 1 == pass->devices.count)
        return 0;
    pass->device++;
    while (offset < scanner->end && scanner->steps && !contexts_start_at(scanner, offset) &&
           !idle_sms_start_at(scanner, offset))
        offset += 4;
    pass->device--;
    return offset < scanner->end ? offset : 0;
}

static void scan_devices(struct scanner *scanner, uint64_t offset)
{
    struct scan_pass *pass = &scanner->pass;
    scan_device_table(scanner, &offset);
    VECTOR_EACH (device, &pass->devices) {
        pass->device = device;
        scan_contexts(scanner, &offset);
        if (!scan_grids_and_sms(scanner, &offset))
            break;
        const uint64_t next = find_next_device(scanner, offset);
        scan_blocks(scanner, offset, next);
        if (!next || scan_pass_is_conclusive(pass))
            break;
        offset = next;
    }
}

struct best_trial {
    struct row_sizes row_sizes;
    uint64_t score;
    bool confirmed; /* more than the device table was found, or nothing more could be */
    bool grid_size_ambiguous;
};

static void start_pass(struct scanner *scanner, struct row_sizes row_sizes)
{
    scan_pass_release(&scanner->pass);
    scanner->pass.row_sizes = row_sizes;
}

static struct best_trial try_row_sizes(struct scanner *scanner, uint64_t row)
{
    const struct scan_pass *pass = &scanner->pass;
    struct best_trial best = {0};
    for (size_t number = 0; number < CANDIDATE_COUNT; number++) {
        if (number > LAYOUT_CANDIDATE && best.confirmed)
            break;
        start_pass(scanner, candidate_row_sizes(scanner->layout, number));
        scan_devices(scanner, row);
        const uint64_t score = (uint64_t)pass->exact_warps << 48 | pass->score;
        const bool confirmed = score > pass->devices.count || scanner->end - row < NEAR_THE_CUT;
        if (score > best.score)
            best =
                (struct best_trial){pass->row_sizes, score, confirmed, number > LAYOUT_CANDIDATE};
        else if (score == best.score)
            best.grid_size_ambiguous |=
                pass->row_sizes.of[KIND_GRIDS] != best.row_sizes.of[KIND_GRIDS];
        if (scan_pass_is_conclusive(pass))
            break;
    }
    return best;
}

/* Finds the last row of a device that ends by `end`; 0 if there is none. */
static uint64_t find_device_row(struct scanner *scanner, uint64_t end)
{
    while (end >= ELF_HEADER_SIZE + DEVICE_ROW_LEAST) {
        const uint64_t start = end - min_u64(end - ELF_HEADER_SIZE, PEEK_MOST);
        const struct bytes window = scanner_peek(scanner, start, end - start);
        size_t offset;
        if (device_row_find_last(window, &offset))
            return start + offset;
        if (!window.size)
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
        const struct best_trial trial = try_row_sizes(&scanner, row);
        if (!trial.confirmed)
            continue;
        start_pass(&scanner, trial.row_sizes);
        scanner.pass.table = table;
        scanner.pass.grid_size_ambiguous = trial.grid_size_ambiguous;
        scan_devices(&scanner, row);
        trailer_add(&scanner);
        place_blocks(&scanner, dump);
        const struct scan_pass *pass = &scanner.pass;
        const bool to_the_end =
            pass->strings.size && pass->device->parent.row + 1 == pass->devices.count;
        *result =
            (struct scan_result){pass->start, pass->names_section, to_the_end && !pass->has_gaps};
        break;
    }
    return TAKE(scanner.error);
}
