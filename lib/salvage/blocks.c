/*
 * Blocks, with their warps and lanes. The size of a lane's local memory is written nowhere, so a
 * warp's data is added only once the next table has shown where it ends.
 */
#include "salvage/parts.h"
#include "salvage/warps.h"

#include "base/limits.h"

#define LOCAL_ALIGNMENT 16
#define SHARED_ALIGNMENT 32 /* tells apart block rows that differ by 16 bytes */
#define MOST_BLOCKS_ON_SM 256

struct found_grid {
    uint64_t id, registers;
};

struct block_scan {
    struct scanner *scanner;
    uint64_t end;
    struct found_lanes lanes; /* the last table found, whose data is still to be added */
    struct found_grid grid;   /* the grid of those lanes */
    uint64_t local;           /* the last size of local memory that added up */
    uint64_t local_grid;      /* the id of the grid that had that size */
    uint64_t shared;          /* the size of the last block's shared memory */
    bool started, local_known;
    bool shared_known, shared_dumped, shared_omitted;
};

bool block_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    /* Every driver's row ends in padding; the predicates before a table end in a 1. */
    return row.size >= 4 && !load_u32(row.data + row.size - 4) &&
           peeked_axis(scanner, row, BLOCK_INDEX, 1) <= UINT16_MAX &&
           peeked_axis(scanner, row, BLOCK_INDEX, 2) <= UINT16_MAX &&
           known_has(scanner, KNOWN_GRID, peeked(scanner, row, BLOCK_GRID));
}

/* All threads of a grid have the same amount of local memory. */
static bool local_is_known(const struct block_scan *scan)
{
    return scan->local_known && scan->local_grid == scan->grid.id;
}

static bool add_lanes_ending_at(struct block_scan *scan, uint64_t end)
{
    const struct found_lanes *lanes = &scan->lanes;
    const uint64_t least = lanes->data + lanes_data_size(lanes, 0);
    if (!lanes->count || end < least)
        return end == least;
    const uint64_t local = (end - least) / lanes->count;
    if ((end - least) % lanes->count || local % LOCAL_ALIGNMENT || local > MOST_LOCAL_BYTES ||
        !lanes_add_data(scan->scanner, lanes, local))
        return false;
    scan->local = local;
    scan->local_grid = scan->grid.id;
    scan->local_known = true;
    scan->scanner->pass.exact_warps++;
    return true;
}

/* Adds the data of the last lane table, which ends at `end`. */
static void close_lanes(struct block_scan *scan, uint64_t end)
{
    scan->scanner->pass.has_gaps |= !add_lanes_ending_at(scan, end);
    scan->lanes.count = 0;
    scan->lanes.data = end;
}

/* The bytes in which a table can start, `skip` bytes or more after the last lane table. */
static struct extent search_range(const struct block_scan *scan, uint64_t skip)
{
    const uint64_t start = min_u64(scan->lanes.data + skip, scan->end);
    const uint64_t reach = lanes_data_size(&scan->lanes, MOST_LOCAL_BYTES) + 2 * MOST_SHARED_BYTES;
    return (struct extent){start, min_u64(reach, scan->end - start)};
}

/* Most warps are like the one before, which spares the search. */
static bool find_next_lanes(const struct block_scan *scan, uint64_t warp, uint64_t uniform,
                            uint64_t *offset)
{
    struct extent likely = search_range(scan, lanes_data_size(&scan->lanes, scan->local) + uniform);
    likely.size = min_u64(likely.size, 1);
    return lanes_find(scan->scanner, warp, likely, offset) ||
           lanes_find(scan->scanner, warp, search_range(scan, uniform), offset);
}

static bool find_next_warps(const struct block_scan *scan, struct found_warps *warps)
{
    return warps_find(scan->scanner, search_range(scan, 0), warps);
}

static bool scan_warps(struct block_scan *scan, struct parent_row block,
                       const struct found_warps *warps, struct found_blocks *blocks)
{
    struct scanner *scanner = scan->scanner;
    const uint64_t uniform = uniform_total(warps->uniform);
    uint64_t offset = warps->offset;
    struct parent_row warp = {scanner_add_table(scanner, KIND_WARPS, block, &offset, warps->count)};
    for (offset += uniform; warp.row < warps->count && !scan_pass_is_conclusive(&scanner->pass);
         warp.row++) {
        const uint64_t row = warps->offset + rows_size(scanner, KIND_WARPS, warp.row);
        blocks->faulted |= scanner_field(scanner, KIND_WARPS, row, WARP_ERROR_PC_VALID) != 0;
        if (warp.row) {
            if (!find_next_lanes(scan, row, uniform, &offset))
                return false;
            close_lanes(scan, offset - uniform);
        }
        lanes_add(scanner, warps, warp, scan->grid.registers, offset, &scan->lanes);
    }
    return !scan_pass_is_conclusive(&scanner->pass);
}

static struct found_grid grid_of_block(struct scanner *scanner, uint64_t block)
{
    const uint64_t id = scanner_field(scanner, KIND_BLOCKS, block, BLOCK_GRID);
    size_t registers = 0;
    known_get(scanner, KNOWN_GRID, id, &registers);
    return (struct found_grid){id, registers};
}

static uint64_t stated_shared_size(struct scanner *scanner, const struct found_warps *warps)
{
    return scanner_field(scanner, KIND_WARPS, warps->offset, WARP_SHARED_SIZE);
}

static bool states_shared_size(struct scanner *scanner, const struct found_warps *warps)
{
    return peeked_has(scanner, scanner_row(scanner, KIND_WARPS, warps->offset), WARP_SHARED_SIZE);
}

/* Sets the size of the shared memory before `warps`, whose block is not the first of its table. */
static void infer_shared(struct block_scan *scan, uint64_t grid, const struct found_warps *warps)
{
    const uint64_t room = warps->offset - scan->lanes.data;
    if (states_shared_size(scan->scanner, warps)) {
        const uint64_t stated = stated_shared_size(scan->scanner, warps);
        scan->shared = scan->shared_dumped ? stated : 0;
        scan->shared_known = !stated || scan->shared_dumped || scan->shared_omitted;
    } else if (grid != scan->grid.id || !scan->shared_known) {
        scan->shared = room - lanes_data_size(&scan->lanes, scan->local);
        scan->shared_known = local_is_known(scan) && scan->shared % SHARED_ALIGNMENT == 0;
    }
    scan->shared_known &= scan->shared <= room;
}

/* How many block rows end at `end`, and start no earlier than the last lane table ends. */
static uint32_t count_blocks_before(const struct block_scan *scan, uint64_t end)
{
    const uint64_t size = rows_size(scan->scanner, KIND_BLOCKS, 1);
    uint32_t count = 0;
    for (; count < MOST_BLOCKS_ON_SM && end >= scan->lanes.data + size; count++, end -= size)
        if (!scanner_run(scan->scanner, KIND_BLOCKS, end - size, 1, block_row_test))
            break;
    return count;
}

/*
 * Finds the block table that ends before `warps` and the first block's shared memory. A device's
 * first one must follow its SM table directly.
 */
static uint32_t find_blocks(struct block_scan *scan, const struct found_warps *warps,
                            uint64_t *offset)
{
    struct scanner *scanner = scan->scanner;
    const uint64_t start = scan->lanes.data, stated = stated_shared_size(scanner, warps);
    uint64_t guesses[] = {scan->shared_omitted ? 0 : stated, 0};
    if (!states_shared_size(scanner, warps)) {
        const uint32_t run =
            scanner_run(scanner, KIND_BLOCKS, start, MOST_BLOCKS_ON_SM, block_row_test);
        guesses[0] = scan->started ? scan->shared
                                   : warps->offset - start - rows_size(scanner, KIND_BLOCKS, run);
    }
    for (size_t i = 0; i < COUNT_OF(guesses); i++) {
        const uint64_t shared = guesses[i];
        const bool fits =
            shared <= warps->offset - start && (shared == stated || shared % SHARED_ALIGNMENT == 0);
        const uint32_t count = fits ? count_blocks_before(scan, warps->offset - shared) : 0;
        *offset = warps->offset - shared - rows_size(scanner, KIND_BLOCKS, count);
        if (count && (scan->started || *offset == start)) {
            scan->shared = shared;
            scan->shared_known = true;
            scan->shared_dumped |= shared != 0;
            scan->shared_omitted |= stated && !shared;
            return count;
        }
    }
    return 0;
}

static bool scan_block_table(struct block_scan *scan)
{
    struct scanner *scanner = scan->scanner;
    struct found_device *device = scanner->pass.device;
    struct found_warps warps;
    uint64_t rows;
    const uint32_t count = find_next_warps(scan, &warps) ? find_blocks(scan, &warps, &rows) : 0;
    if (!count || device->blocks.count == device->sm_count)
        return false;
    close_lanes(scan, rows);
    scan->started = true;
    uint64_t end = rows;
    struct parent_row block = {scanner_add_table(
        scanner, KIND_BLOCKS, (struct parent_row){device->sm_section}, &end, count)};
    if (!scanner_try(scanner,
                     VECTOR_PUSH(&device->blocks, (struct found_blocks){block.table, SM_UNKNOWN})))
        return false;
    for (; block.row < count; block.row++) {
        const struct found_grid grid =
            grid_of_block(scanner, rows + rows_size(scanner, KIND_BLOCKS, block.row));
        if (block.row) {
            if (!find_next_warps(scan, &warps))
                return false;
            infer_shared(scan, grid.id, &warps);
        }
        if (scan->shared_known) {
            const struct extent shared = {warps.offset - scan->shared, scan->shared};
            if (block.row)
                close_lanes(scan, shared.offset);
            scanner_add(scanner, KIND_SHARED, block, shared);
        }
        scanner->pass.has_gaps |= !scan->shared_known;
        scan->grid = grid;
        if (!scan_warps(scan, block, &warps, &device->blocks.items[device->blocks.count - 1]))
            return false;
    }
    return true;
}

void scan_blocks(struct scanner *scanner, uint64_t offset, uint64_t end)
{
    struct block_scan scan = {scanner, end ?: scanner->end, .lanes.data = offset};
    while (scan_block_table(&scan))
        continue;
    if (scan_pass_is_conclusive(&scanner->pass))
        return;
    end = end ?: trailer_find(scanner, scan.lanes.data);
    if (end)
        close_lanes(&scan, end);
    else if (local_is_known(&scan) && scan.lanes.count)
        lanes_add_data(scanner, &scan.lanes, scan.local);
}
