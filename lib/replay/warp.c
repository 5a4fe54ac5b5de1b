#include "replay/warp.h"

#include "state/operands.h"

/* A function's result lies within these registers. */
#define FIRST_RESULT_REGISTER 4
#define RESULT_REGISTERS 12

void warp_release(struct warp *warp)
{
    graph_release(&warp->graph);
    memory_release(&warp->memory);
    constants_release(&warp->constants);
}

static void reset_slots(struct value *slots)
{
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++)
        slots[slot] = UNKNOWN_VALUE;
}

void warp_reset(struct warp *warp, lane_set lanes)
{
    EACH_LANE_IN (lane, lanes)
        reset_slots(warp->slots[lane]);
    reset_slots(warp->slots[WHOLE_WARP]);
    graph_clear(&warp->graph);
    memory_reset(&warp->memory);
    memset(warp->inverted, 0, sizeof warp->inverted);
}

bool warp_thread_index(const struct warp *warp, unsigned lane, uint32_t index[3])
{
    const uint32_t *size = warp->constants.launch.block;
    uint64_t rest = warp->identity.first_thread + lane;
    for (size_t i = 0; i < 3; i++) {
        if (!size[i])
            return false;
        index[i] = (uint32_t)(rest % size[i]);
        rest /= size[i];
    }
    return !rest;
}

uint32_t warp_cluster_rank(const struct warp *warp)
{
    return cluster_rank(warp->identity.block, warp->constants.launch.cluster);
}

static bool is_uniform(const struct sass_operand *operand)
{
    return operand->kind == SASS_UNIFORM || operand->kind == SASS_UNIFORM_PREDICATE;
}

/* The operand's slot, or REGISTER_SLOTS for RZ, PT and operands that are not registers. */
static size_t slot_of(const struct sass_operand *operand, unsigned word)
{
    if (operand_is_predicate(operand) && operand->number < SASS_TRUE)
        return FIRST_PREDICATE + operand->number;
    const bool general = operand->kind == SASS_REGISTER || operand->kind == SASS_UNIFORM;
    return general && operand->number + word < SASS_ZERO ? operand->number + word : REGISTER_SLOTS;
}

static struct value held_value(struct warp *warp, unsigned lane, size_t slot)
{
    struct value *value = &warp->slots[lane][slot];
    if (!value_is_known(*value) && !value->origin)
        *value =
            graph_add(&warp->graph, (struct node){.value = *value, .lane = (uint8_t)lane}, NULL);
    return *value;
}

struct value warp_register(struct warp *warp, unsigned lane, size_t slot)
{
    return slot == SASS_ZERO || slot >= REGISTER_SLOTS
               ? value_of(0)
               : value_assuming(&warp->graph, held_value(warp, lane, slot), warp->guards[lane]);
}

static struct value read_slot(struct warp *warp, unsigned lane, const struct sass_operand *operand,
                              unsigned word)
{
    const size_t slot = slot_of(operand, word);
    return slot == REGISTER_SLOTS
               ? value_of(operand_is_predicate(operand))
               : warp_register(warp, is_uniform(operand) ? WHOLE_WARP : lane, slot);
}

struct value warp_predicate(struct warp *warp, unsigned lane, const struct sass_operand *operand)
{
    if (!operand_is_predicate(operand))
        return value_of(true);
    const struct value value = read_slot(warp, lane, operand, 0);
    if (!operand->inverted)
        return value;
    if (!value.origin)
        return value_not((struct tracer){&warp->graph, lane}, value);
    __auto_type last = &warp->inverted[lane][operand->number];
    if (last->origin != value.origin)
        last->value = value_not((struct tracer){&warp->graph, lane}, value);
    last->origin = value.origin;
    return last->value;
}

static struct value_pair read_pair(struct warp *warp, unsigned lane, size_t number, unsigned words)
{
    const bool wide = words == 2 && number != SASS_ZERO;
    return (struct value_pair){warp_register(warp, lane, number),
                               wide ? warp_register(warp, lane, number + 1) : value_of(0)};
}

/* This is operand_address in steps, so that the graph shows each of its terms. */
struct value_pair warp_address(struct warp *warp, unsigned lane, const struct sass_operand *operand)
{
    const struct tracer tracer = {&warp->graph, lane};
    struct value_pair sum = read_pair(warp, lane, operand->number, operand->words);
    sum.low = value_multiply(tracer, sum.low, operand->scale ?: 1);
    sum = pair_add(tracer, sum,
                   read_pair(warp, WHOLE_WARP, operand->uniform, operand->uniform_words));
    sum = pair_add(tracer, sum, pair_of(operand->value));
    if (!operand_address_is_wide(operand))
        sum.high = value_of(0);
    return sum;
}

/* Reads the word that holds the operand, shifted down so that the operand starts at byte 0. */
static struct error *read_constant(struct warp *warp, unsigned lane,
                                   const struct sass_operand *operand, unsigned word,
                                   struct value *value)
{
    const struct value index = warp_address(warp, lane, operand).low;
    const uint32_t offset = index.bits + 4 * word;
    struct node node = {.value = value_with(value_of(0), VALUE_UNKNOWN),
                        .kind = value_is_known(index) ? NODE_CONSTANT : NODE_OPAQUE,
                        .operand_count = 1,
                        .lane = (uint8_t)lane,
                        .bank = operand->bank,
                        .offset = (uint16_t)(offset - offset % 4)};
    if (value_is_known(index))
        TRY(constants_read(&warp->constants, operand->bank, offset, &node.value));
    node.value = value_with(node.value, index.flags & VALUE_LOADED);
    *value = graph_add(&warp->graph, node, &index);
    if (offset % 4)
        *value = value_permute((struct tracer){&warp->graph, lane}, *value, value_of(0),
                               0x76543210 >> 4 * (offset % 4) & 0xffff);
    return NULL;
}

struct error *warp_read(struct warp *warp, unsigned lane, const struct sass_operand *operand,
                        unsigned word, struct value *value)
{
    switch (operand->kind) {
    case SASS_REGISTER:
    case SASS_UNIFORM:
    case SASS_PREDICATE:
    case SASS_UNIFORM_PREDICATE:
        *value = read_slot(warp, lane, operand, word);
        return NULL;
    case SASS_IMMEDIATE:
    case SASS_TARGET:
        *value = value_of(word < 2 ? operand->value >> 32 * word : 0);
        return NULL;
    case SASS_CONSTANT:
        return read_constant(warp, lane, operand, word, value);
    default:
        *value = UNKNOWN_VALUE;
        return NULL;
    }
}

void warp_write(struct warp *warp, unsigned lane, const struct sass_operand *operand, unsigned word,
                struct value value)
{
    const size_t slot = slot_of(operand, word);
    if (slot == REGISTER_SLOTS)
        return;
    const unsigned owner = is_uniform(operand) ? WHOLE_WARP : lane;
    const struct value guard = warp->guards[lane];
    if (!value_is_known(guard))
        value = value_select((struct tracer){&warp->graph, owner}, guard, value,
                             held_value(warp, owner, slot));
    warp->slots[owner][slot] = value;
}

/*
 * A function that the replay does not enter may change most registers. But the caller reads only
 * the result and the callee-saved registers. So the others keep their values, and are only left out
 * of the check.
 */
static void forget_slots(struct value *slots, const bool *changed, bool called, bool uniform)
{
    for (size_t slot = 0; slot < REGISTER_SLOTS; slot++) {
        const bool result = !uniform && slot - FIRST_RESULT_REGISTER < RESULT_REGISTERS;
        if (changed[slot] || (called && result))
            slots[slot] = UNKNOWN_VALUE;
        else if (called && (uniform || !register_survives_calls(slot)))
            slots[slot] = value_with(slots[slot], VALUE_UNCHECKED);
    }
}

void warp_forget(struct warp *warp, lane_set lanes, const struct effects *effects)
{
    EACH_LANE_IN (lane, lanes) {
        forget_slots(warp->slots[lane], effects->registers, effects->calls_outside, false);
        if (effects->local)
            memory_forget_local(&warp->memory, lane);
    }
    forget_slots(warp->slots[WHOLE_WARP], effects->uniforms, effects->calls_outside, true);
    if (effects->shared)
        memory_forget_shared(&warp->memory, &warp->graph);
}
