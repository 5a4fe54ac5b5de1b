#include "analysis/stack/position.h"

#include "analysis/stack/barrier.h"

/* Earlier architectures have shorter instructions. */
#define FIRST_DECODED_SM_MAJOR 7

#define MOST_ASSERT_HELPERS 4

bool place_error_pc(const struct place *place, uint64_t exception, uint64_t *pc)
{
    if (!exception || exception == EXCEPTION_ASSERT)
        return false;
    if (row_has(&place->warp, WARP_ERROR_PC)) {
        *pc = row_get(&place->warp, WARP_ERROR_PC);
        return true;
    }
    if (!row_has(&place->sm, SM_ERROR_PC) || row_get(&place->sm, SM_EXCEPTION) != exception)
        return false;
    *pc = row_get(&place->sm, SM_ERROR_PC);
    return true;
}

bool lane_in_mask(const struct place *place, enum field_id mask)
{
    const uint64_t lanes = row_get(&place->warp, mask), lane = row_get(&place->lane, LANE_ID);
    return !lanes || (lane < 32 && lanes >> lane & 1);
}

bool lane_is_active(const struct place *place)
{
    const bool calling = row_get(&place->lane, LANE_EXCEPTION) == EXCEPTION_ASSERT &&
                         row_get(&place->warp, WARP_SYSCALL_LANES);
    return lane_in_mask(place, calling ? WARP_SYSCALL_LANES : WARP_ACTIVE_LANES);
}

bool lane_has_stopped(const struct place *place)
{
    return (row_get(&place->lane, LANE_EXCEPTION) || row_get(&place->warp, WARP_BROKEN)) &&
           lane_is_active(place);
}

/* Decodes the previous instruction, to set `after_trap` (stopped lanes) or `after_barrier`. */
static struct error *look_back(struct program *program, const struct place *place,
                               struct position *position)
{
    const uint64_t major = row_get(&place->device, DEVICE_SM_MAJOR);
    const uint64_t address = position->pc - SASS_SIZE;
    struct extent code = {0};
    uint8_t bytes[SASS_SIZE];
    if (major >= FIRST_DECODED_SM_MAJOR)
        TRY(program_code_at(program, place, address, &code));
    if (code.size < SASS_SIZE)
        return NULL;
    TRY(dump_read(program_dump(program), code, 0, bytes, sizeof bytes));
    struct sass_instruction previous;
    if (!lane_has_stopped(place)) {
        sass_decode(sass_architecture(major, row_get(&place->device, DEVICE_SM_MINOR)), bytes,
                    address, &previous);
        return barrier_blocks(place, &previous, &position->after_barrier);
    }
    /* A trap has the same encoding on every architecture from sm_70 on. */
    sass_decode(SASS_OBSERVED, bytes, address, &previous);
    position->after_trap = previous.operation == OP_BPT;
    return NULL;
}

static bool is_assert_helper(const struct location *location)
{
    const char *name = location->function ? location->function->name : "";
    return strcmp(name, "__assert_fail") == 0 || strcmp(name, "__assertfail") == 0;
}

/* With -G, all of a module's asserts go through one function, which says nothing of the bug. */
static struct error *leave_assert_helpers(struct program *program, const struct place *place,
                                          struct position *position)
{
    struct table calls;
    struct row call;
    TRY(table_open(place->lane.dump, &place->lane, KIND_BACKTRACE, &calls));
    for (uint32_t level = 0;
         level < min_u64(calls.rows, MOST_ASSERT_HELPERS) && is_assert_helper(position->location);
         level++) {
        TRY(table_read(&calls, level, &call));
        const uint64_t pc = row_get(&call, CALL_RETURN_ADDRESS);
        const struct location *caller;
        TRY(program_locate(program, place, pc - 1, &caller));
        if (caller->function)
            *position = (struct position){pc, .first_call = level + 1, .location = caller};
    }
    return NULL;
}

struct error *position_of_lane(struct program *program, const struct place *place,
                               struct position *position)
{
    const uint64_t exception = row_get(&place->lane, LANE_EXCEPTION);
    const bool stopped = lane_has_stopped(place);
    *position = (struct position){.pc = row_get(&place->lane, LANE_PC)};
    position->exact = stopped && place_error_pc(place, exception, &position->pc);
    if (!stopped || !exception)
        TRY(look_back(program, place, position));
    const bool asserted = stopped && exception == EXCEPTION_ASSERT;
    const uint64_t back = position->after_barrier ? SASS_SIZE : asserted || position->after_trap;
    TRY(program_locate(program, place, position->pc - back, &position->location));
    return asserted ? leave_assert_helpers(program, place, position) : NULL;
}

int triple_compare(const uint32_t a[3], const uint32_t b[3])
{
    return compare_u64(a[2], b[2]) ?: compare_u64(a[1], b[1]) ?: compare_u64(a[0], b[0]);
}

int name_compare(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strcmp(a, b) : a ? -1 : 1;
}
