/* Grids, their parameters and constant banks, and the SM table that closes them. */
#include "salvage/parts.h"

#include "base/limits.h"

#define MOST_PARAM_BYTES KIB(32)
#define ADDRESS_BITS 57
#define MOST_BANKS 32
#define MOST_BANK_BYTES KIB(64)

/* Fewer ascending ids than these occur in parameters by chance. */
#define CONVINCING_SMS 4

/*
 * Only drivers whose grid rows are at least this long are sure to write constant banks. With other
 * drivers, what looks like a single bank row may well be parameters.
 */
#define GRID_SIZE_WITH_BANKS 136

static bool grid_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    return peeked(scanner, row, GRID_REGISTERS) <= LIMIT_REGISTERS &&
           peeked(scanner, row, GRID_STATUS) <= UINT8_MAX &&
           peeked(scanner, row, GRID_BLOCK_DIM) <= UINT16_MAX &&
           known_has(scanner, KNOWN_CONTEXT, peeked(scanner, row, GRID_CONTEXT));
}

bool grid_starts_at(struct scanner *scanner, uint64_t offset)
{
    return scanner_run(scanner, KIND_GRIDS, offset, 1, grid_row_test);
}

static bool sm_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    /* Padding follows the id. */
    return row.size >= 8 && load_u64(row.data) == number &&
           peeked(scanner, row, SM_ERROR_PC_VALID) <= 1;
}

/* How many rows the SM table at `offset` has, or 0 if there is none. */
static uint32_t count_sms(struct scanner *scanner, uint64_t offset, uint32_t expected)
{
    const uint32_t count = scanner_run(scanner, KIND_SMS, offset, expected, sm_row_test);
    const uint64_t end = offset + rows_size(scanner, KIND_SMS, count);
    const bool many = count >= CONVINCING_SMS, all = count == expected;
    if (many && (all || scanner_row_is_cut(scanner, KIND_SMS, end)))
        return count;
    return (many || all) && scanner_run(scanner, KIND_BLOCKS, end, 1, block_row_test) ? count : 0;
}

bool idle_sms_start_at(struct scanner *scanner, uint64_t offset)
{
    if (scanner_run(scanner, KIND_SMS, offset, 2, sm_row_test) < 2)
        return false;
    const uint32_t expected = scanner_device_field(scanner, DEVICE_SMS);
    return scanner_run(scanner, KIND_SMS, offset, expected, sm_row_test) == expected;
}

/*
 * The size of the bank table that ends where `room` does. It is read backwards, by falling ids,
 * since a pointer and a count among the parameters look just like a row of bank 0.
 */
static uint64_t banks_before(struct scanner *scanner, struct extent room, uint32_t least)
{
    const uint64_t size = rows_size(scanner, KIND_BANKS, 1);
    uint32_t count = 0;
    for (uint64_t above = MOST_BANKS; above; count++) {
        if ((count + 1) * size > room.size)
            return 0;
        const struct bytes row =
            scanner_row(scanner, KIND_BANKS, extent_end(room) - (count + 1) * size);
        const uint64_t id = peeked(scanner, row, BANK_ID);
        const uint64_t address = peeked(scanner, row, BANK_ADDRESS),
                       bytes = peeked(scanner, row, BANK_SIZE);
        if (id >= above || address <= UINT32_MAX || address >> ADDRESS_BITS ||
            (address | bytes) % 4 || !bytes || bytes > MOST_BANK_BYTES)
            return 0;
        above = id;
    }
    return count >= least ? count * size : 0;
}

/* Fills in each grid's bank table, from the last, or fails if they do not come out even. */
static bool find_banks(struct scanner *scanner, struct extent room, uint32_t grids,
                       struct extent *banks)
{
    const bool expected = rows_size(scanner, KIND_GRIDS, 1) >= GRID_SIZE_WITH_BANKS;
    for (uint32_t grid = grids; grid--;) {
        const bool last = grid == grids - 1;
        uint64_t size;
        while (!(size = banks_before(scanner, room, last && expected ? 1 : 2))) {
            if (last || !room.size)
                return false;
            room.size--;
        }
        room.size -= size;
        banks[grid] = (struct extent){extent_end(room), size};
    }
    return true;
}

/* `room` holds the parameters and banks of each grid in turn. */
static void scan_launches(struct scanner *scanner, uint32_t table, uint32_t grids,
                          struct extent room)
{
    OWNED(free) struct extent *banks = NULL;
    if (!grids || !scanner_try(scanner, ALLOC(&banks, grids)))
        return;
    if (!find_banks(scanner, room, grids, banks)) {
        if (grids > 1)
            return;
        banks[0] = (struct extent){extent_end(room), 0};
    }
    uint64_t start = room.offset;
    for (struct parent_row grid = {table, 0}; grid.row < grids; grid.row++) {
        const struct extent *bank = &banks[grid.row];
        if (!scanner->pass.grid_size_ambiguous)
            scanner_add(scanner, KIND_PARAM, grid, (struct extent){start, bank->offset - start});
        scanner_add(scanner, KIND_BANKS, grid, *bank);
        start = extent_end(*bank);
    }
}

static uint32_t find_sms(struct scanner *scanner, uint32_t grids, uint64_t *offset)
{
    const uint32_t expected = scanner_device_field(scanner, DEVICE_SMS);
    if (!grids && idle_sms_start_at(scanner, *offset))
        return expected;
    const uint64_t reach = grids * (MOST_PARAM_BYTES + rows_size(scanner, KIND_BANKS, MOST_BANKS));
    for (const uint64_t last = min_u64(*offset + reach, scanner->end); *offset <= last; ++*offset) {
        const uint32_t count = count_sms(scanner, *offset, expected);
        if (count)
            return count;
    }
    return 0;
}

bool scan_grids_and_sms(struct scanner *scanner, uint64_t *offset)
{
    struct found_device *device = scanner->pass.device;
    const uint32_t grids =
        scanner_run(scanner, KIND_GRIDS, *offset, LIMIT_TABLE_ROWS, grid_row_test);
    for (uint32_t row = 0; row < grids; row++) {
        const uint64_t at = *offset + rows_size(scanner, KIND_GRIDS, row);
        known_put(scanner, KNOWN_GRID, scanner_field(scanner, KIND_GRIDS, at, GRID_ID),
                  scanner_field(scanner, KIND_GRIDS, at, GRID_REGISTERS));
        known_put(scanner, KNOWN_CODE, scanner_field(scanner, KIND_GRIDS, at, GRID_ENTRY), 0);
    }
    const uint32_t table = scanner_add_table(scanner, KIND_GRIDS, device->parent, offset, grids);
    device->sm_offset = *offset;
    device->sm_count = find_sms(scanner, grids, &device->sm_offset);
    if (!device->sm_count)
        return false;
    scan_launches(scanner, table, grids, (struct extent){*offset, device->sm_offset - *offset});
    *offset = device->sm_offset;
    device->sm_section =
        scanner_add_table(scanner, KIND_SMS, device->parent, offset, device->sm_count);
    return true;
}
