#include "salvage/warps.h"

#include "base/limits.h"

#define WORD ((uint64_t)4)

/*
 * This many lanes with the right ids are convincing, even if the dump lacks the code at their PCs.
 */
#define CONVINCING_LANES 3

/* The driver leaves out the last two of the registers that a lane is allotted. */
#define RESERVED_REGISTERS 2

static bool warp_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    const uint64_t valid = peeked(scanner, row, WARP_VALID_LANES);
    const uint64_t registers = peeked(scanner, row, WARP_REGISTERS);
    return valid && peeked(scanner, row, WARP_ID) < scanner_device_field(scanner, DEVICE_WARPS) &&
           !(peeked(scanner, row, WARP_ACTIVE_LANES) & ~valid) &&
           peeked(scanner, row, WARP_BROKEN) <= 1 &&
           peeked(scanner, row, WARP_ERROR_PC_VALID) <= 1 && registers <= LIMIT_REGISTERS &&
           (registers >= RESERVED_REGISTERS || !peeked_has(scanner, row, WARP_REGISTERS)) &&
           peeked(scanner, row, WARP_SHARED_SIZE) <= MOST_SHARED_BYTES;
}

static bool lane_is_plausible(const struct scanner *scanner, struct bytes row)
{
    for (size_t axis = 0; axis < 3; axis++)
        if (peeked_axis(scanner, row, LANE_THREAD, axis) > UINT16_MAX)
            return false;
    return peeked(scanner, row, LANE_CALL_DEPTH) <= LIMIT_CALL_DEPTH &&
           (peeked(scanner, row, LANE_PC) || peeked(scanner, row, LANE_EXCEPTION));
}

static bool lane_is_in_code(const struct scanner *scanner, struct bytes row)
{
    const uint64_t text = peeked(scanner, row, LANE_PC) - peeked(scanner, row, LANE_PHYSICAL_PC);
    return text && known_has(scanner, KNOWN_CODE, text);
}

/* Whether a further lane follows, so that a mask which ended before it was not this table's. */
static bool more_lanes_follow(struct scanner *scanner, uint64_t offset, uint32_t mask)
{
    const struct bytes row = scanner_row(scanner, KIND_LANES, offset);
    const uint64_t id = peeked(scanner, row, LANE_ID);
    return id < WARP_LANES && !(mask >> id) && lane_is_plausible(scanner, row) &&
           lane_is_in_code(scanner, row);
}

/* How many rows arrived of the table at `offset` of the lanes in `mask`; 0 if it is not there. */
static uint32_t count_lanes(struct scanner *scanner, uint64_t offset, uint32_t mask)
{
    uint32_t count = 0;
    bool in_code = false;
    for (uint32_t left = mask; left; left &= left - 1, count++) {
        const struct bytes row =
            scanner_row(scanner, KIND_LANES, offset + rows_size(scanner, KIND_LANES, count));
        if (!row.size)
            break;
        if (peeked(scanner, row, LANE_ID) != (uint64_t)__builtin_ctz(left) ||
            !lane_is_plausible(scanner, row))
            return 0;
        in_code = in_code || lane_is_in_code(scanner, row);
    }
    const bool convincing = in_code || count >= CONVINCING_LANES;
    return convincing &&
                   !more_lanes_follow(scanner, offset + rows_size(scanner, KIND_LANES, count), mask)
               ? count
               : 0;
}

static uint32_t valid_lanes(struct scanner *scanner, uint64_t warp)
{
    return (uint32_t)scanner_field(scanner, KIND_WARPS, warp, WARP_VALID_LANES);
}

bool lanes_find(struct scanner *scanner, uint64_t warp, struct extent range, uint64_t *offset)
{
    const uint32_t mask = valid_lanes(scanner, warp);
    for (*offset = range.offset; *offset < extent_end(range) && scanner->steps; *offset += WORD)
        if (count_lanes(scanner, *offset, mask))
            return true;
    return false;
}

#define UNIFORM_GUESSES 3

/* What the device promises, with or without the register that is always zero; or nothing. */
static void guess_uniform(struct scanner *scanner, struct uniform_sizes guesses[UNIFORM_GUESSES])
{
    const uint64_t registers = scanner_device_field(scanner, DEVICE_UNIFORM_REGISTERS);
    guesses[0] = guesses[1] = (struct uniform_sizes){
        WORD * registers,
        WORD * scanner_device_field(scanner, DEVICE_UNIFORM_PREDICATES),
        WORD * scanner_device_field(scanner, DEVICE_CONVERGENCE_BARRIERS),
    };
    guesses[0].registers += WORD * (registers % 2);
    guesses[2] = (struct uniform_sizes){0};
}

/* A warp table is as long as it takes for its first warp's lanes to follow. */
static bool warps_start_at(struct scanner *scanner, const struct uniform_sizes *guesses,
                           uint32_t most, struct found_warps *warps)
{
    const uint32_t run = scanner_run(scanner, KIND_WARPS, warps->offset, most, warp_row_test);
    const uint32_t mask = run ? valid_lanes(scanner, warps->offset) : 0;
    for (size_t guess = 0; run && guess < UNIFORM_GUESSES; guess++) {
        warps->uniform = guesses[guess];
        for (warps->count = 1; warps->count <= run; warps->count++) {
            const uint64_t end = warps->offset + rows_size(scanner, KIND_WARPS, warps->count);
            if (count_lanes(scanner, end + uniform_total(warps->uniform), mask))
                return true;
        }
    }
    return false;
}

bool warps_find(struct scanner *scanner, struct extent range, struct found_warps *warps)
{
    const uint32_t most = scanner_device_field(scanner, DEVICE_WARPS);
    struct uniform_sizes guesses[UNIFORM_GUESSES];
    guess_uniform(scanner, guesses);
    for (warps->offset = range.offset; warps->offset < extent_end(range) && scanner->steps;
         warps->offset += WORD)
        if (warps_start_at(scanner, guesses, most, warps))
            return true;
    return false;
}

static void add_next(struct scanner *scanner, enum kind kind, struct parent_row parent,
                     uint64_t *offset, uint64_t size)
{
    scanner_add(scanner, kind, parent, (struct extent){*offset, size});
    *offset += size;
}

void lanes_add(struct scanner *scanner, const struct found_warps *warps, struct parent_row warp,
               uint64_t allotted, uint64_t offset, struct found_lanes *lanes)
{
    const uint64_t row = warps->offset + rows_size(scanner, KIND_WARPS, warp.row);
    const uint64_t registers = scanner_field(scanner, KIND_WARPS, row, WARP_REGISTERS) ?: allotted;
    lanes->register_bytes = WORD * (registers - min_u64(registers, RESERVED_REGISTERS));
    lanes->predicate_bytes = WORD * scanner_device_field(scanner, DEVICE_PREDICATES);
    lanes->count = count_lanes(scanner, offset, valid_lanes(scanner, row));
    lanes->whole = lanes->count == (uint32_t)__builtin_popcount(valid_lanes(scanner, row));
    for (uint32_t lane = 0; lane < lanes->count; lane++) {
        const uint64_t at = offset + rows_size(scanner, KIND_LANES, lane);
        const uint64_t depth = scanner_field(scanner, KIND_LANES, at, LANE_CALL_DEPTH);
        lanes->backtrace_bytes[lane] = rows_size(scanner, KIND_BACKTRACE, depth);
    }
    lanes->data = offset - uniform_total(warps->uniform);
    add_next(scanner, KIND_UNIFORM_REGISTERS, warp, &lanes->data, warps->uniform.registers);
    add_next(scanner, KIND_UNIFORM_PREDICATES, warp, &lanes->data, warps->uniform.predicates);
    add_next(scanner, KIND_CONVERGENCE_BARRIERS, warp, &lanes->data, warps->uniform.barriers);
    lanes->section = scanner_add_table(scanner, KIND_LANES, warp, &lanes->data, lanes->count);
}

static uint64_t lane_size(const struct found_lanes *lanes, uint32_t lane, uint64_t local)
{
    return local + lanes->backtrace_bytes[lane] + lanes->register_bytes + lanes->predicate_bytes;
}

uint64_t lanes_data_size(const struct found_lanes *lanes, uint64_t local)
{
    uint64_t size = 0;
    for (uint32_t lane = 0; lane < lanes->count; lane++)
        size += lane_size(lanes, lane, local);
    return size;
}

static bool call_row_test(const struct scanner *scanner, struct bytes row, uint32_t number)
{
    return peeked(scanner, row, CALL_LEVEL) == number;
}

/* Whether a lane's calls count upwards, and each of its predicates is 0 or 1. */
static bool lane_data_fits(struct scanner *scanner, const struct found_lanes *lanes, uint32_t lane,
                           uint64_t calls)
{
    const uint64_t size = lanes->backtrace_bytes[lane];
    const uint32_t run =
        size ? scanner_run(scanner, KIND_BACKTRACE, calls, LIMIT_CALL_DEPTH, call_row_test) : 0;
    if (rows_size(scanner, KIND_BACKTRACE, run) < size)
        return false;
    const struct bytes predicates =
        scanner_peek(scanner, calls + size + lanes->register_bytes, lanes->predicate_bytes);
    for (size_t at = 0; at < predicates.size; at += WORD)
        if (load_u32(predicates.data + at) > 1)
            return false;
    return predicates.size;
}

bool lanes_add_data(struct scanner *scanner, const struct found_lanes *lanes, uint64_t local)
{
    uint32_t arrived = 0;
    for (uint64_t at = lanes->data; lanes->whole && arrived < lanes->count; arrived++) {
        if (!range_fits(at, lane_size(lanes, arrived, local), scanner->end))
            break;
        if (!lane_data_fits(scanner, lanes, arrived, at + local))
            return false;
        at += lane_size(lanes, arrived, local);
    }
    uint64_t at = lanes->data;
    for (struct parent_row lane = {lanes->section, 0}; lane.row < arrived; lane.row++) {
        add_next(scanner, KIND_LOCAL, lane, &at, local);
        add_next(scanner, KIND_BACKTRACE, lane, &at, lanes->backtrace_bytes[lane.row]);
        add_next(scanner, KIND_REGISTERS, lane, &at, lanes->register_bytes);
        add_next(scanner, KIND_PREDICATES, lane, &at, lanes->predicate_bytes);
    }
    return arrived;
}
