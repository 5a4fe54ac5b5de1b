#include "analysis/locals/unwind.h"

#include "analysis/stack/position.h"

#define STACK_POINTER 1

/* Driver code, such as that of an assert, overwrites the thread's registers before the dump. */
static bool is_in_driver(const struct place *place)
{
    return row_get(&place->lane, LANE_EXCEPTION) == EXCEPTION_ASSERT ||
           (row_get(&place->warp, WARP_SYSCALL_LANES) && lane_in_mask(place, WARP_SYSCALL_LANES));
}

static struct error *read_innermost(const struct thread_view *view, struct real_frame *frame)
{
    struct words general;
    const bool in_driver = is_in_driver(&view->place);
    *frame = (struct real_frame){.pc = row_get(&view->place.lane, LANE_PC)};
    TRY(row_words(&view->place.lane, KIND_REGISTERS, &general));
    for (uint32_t number = 0; number < min_u64(general.count, GENERAL_REGISTERS); number++) {
        frame->known[number] =
            words_hold(&general, number) && (!in_driver || number == STACK_POINTER);
        frame->registers[number] = general.values[number];
    }
    return program_locate(view->program, &view->place, frame->pc - in_driver, &frame->location);
}

static struct error *find_base(struct real_frame *frame, struct call_frame *rules)
{
    struct module *module = frame->location->module;
    *rules = (struct call_frame){0};
    if (module)
        TRY(error_ignore_malformed(call_frame_at(&module->cubin, frame->location->address, rules)));
    frame->has_base = rules->known && frame->known[rules->stack_register];
    frame->base = frame->registers[rules->stack_register] + rules->size;
    return NULL;
}

static struct error *restore_registers(const struct thread_view *view,
                                       const struct call_frame *rules,
                                       const struct real_frame *callee, struct real_frame *caller)
{
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++) {
        const struct saved_register *saved = &rules->saved[number];
        struct extent slot = {0};
        uint8_t word[4];
        caller->known[number] = saved->kind == SAVED_IN_PLACE && callee->known[number];
        caller->registers[number] = callee->registers[number];
        if (saved->kind == SAVED_ON_STACK)
            TRY(thread_view_find(view, SPACE_LOCAL, (uint32_t)(callee->base + saved->offset),
                                 &slot));
        if (slot.size < sizeof word)
            continue;
        TRY(dump_read(view->dump, slot, 0, word, sizeof word));
        caller->known[number] = true;
        caller->registers[number] = load_u32(word);
    }
    caller->known[rules->stack_register] = true;
    caller->registers[rules->stack_register] = callee->base;
    return NULL;
}

/*
 * The restored return address must match the driver's backtrace. While the thread is in driver
 * code, this is the only proof that the stack pointer is right.
 */
static bool return_address_agrees(const struct call_frame *rules, const struct real_frame *caller,
                                  bool needs_proof)
{
    return caller->known[rules->return_register]
               ? caller->registers[rules->return_register] == (uint32_t)caller->pc
               : !needs_proof;
}

struct error *unwind(const struct thread_view *view, size_t most, real_frames *frames)
{
    const struct row *lane = &view->place.lane;
    struct real_frame frame;
    struct table calls;
    TRY(read_innermost(view, &frame) ?: table_open(view->dump, lane, KIND_BACKTRACE, &calls));
    const size_t depth = row_get(lane, LANE_CALL_DEPTH) ? min_u64(calls.rows, most - 1) : 0;
    for (uint32_t level = 0;; level++) {
        const bool needs_proof = !level && is_in_driver(&view->place);
        struct call_frame rules;
        struct row call;
        TRY(find_base(&frame, &rules) ?: VECTOR_PUSH(frames, frame));
        frames->items[level].has_base &= !needs_proof;
        if (level == depth)
            return NULL;
        TRY(table_read(&calls, level, &call));
        struct real_frame caller = {.pc = row_get(&call, CALL_RETURN_ADDRESS)};
        TRY(program_locate(view->program, &view->place, caller.pc - 1, &caller.location));
        if (frame.has_base)
            TRY(restore_registers(view, &rules, &frame, &caller));
        if (!return_address_agrees(&rules, &caller, needs_proof))
            memset(caller.known, false, sizeof caller.known);
        frame = caller;
    }
}
