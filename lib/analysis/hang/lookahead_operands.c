#include "analysis/hang/lookahead_operands.h"

#include "replay/arithmetic.h"
#include "state/operands.h"
#include "state/registers.h"

static void fill_slots(struct lane_value *slots, const struct words *words, size_t most)
{
    for (size_t i = 0; i < min_u64(words->count, most); i++)
        slots[i] = (struct lane_value){words->values[i], .known = words_hold(words, i)};
}

struct error *lookahead_start(struct lookahead *lane, struct lane_context *context)
{
    const struct thread_view *view = &context->view;
    struct registers registers;
    TRY(registers_read(&view->place, &registers));
    memset(lane, 0, offsetof(struct lookahead, spills));
    lane->context = context;
    lane->pc = row_get(&view->place.lane, LANE_PC);
    lane->depth = MOST_CALLS;
    fill_slots(lane->slots + SLOT_GENERAL, &registers.general, SASS_ZERO);
    fill_slots(lane->slots + SLOT_UNIFORM, &registers.uniform, SASS_ZERO);
    fill_slots(lane->slots + SLOT_PREDICATE, &registers.predicates, SASS_TRUE);
    fill_slots(lane->slots + SLOT_UNIFORM_PREDICATE, &registers.uniform_predicates, SASS_TRUE);
    return NULL;
}

static struct lane_value use_slot(struct lookahead *lane, size_t slot)
{
    lane->carried[slot] |= lane->slots[slot].pass != lane->pass;
    return lane->slots[slot];
}

static struct lane_operand get_register(struct lookahead *lane, enum first_slot first,
                                        unsigned number, unsigned words)
{
    if (number == SASS_ZERO)
        return operand_known(0);
    const struct lane_value low = use_slot(lane, first + number);
    if (words < 2)
        return (struct lane_operand){low.bits, low.sources, low.known, low.word};
    const struct lane_value high = use_slot(lane, first + number + 1);
    const bool copy = high.sources == low.sources && high.word == low.word + 1;
    return (struct lane_operand){(uint64_t)high.bits << 32 | low.bits, low.sources | high.sources,
                                 low.known && high.known, copy ? low.word : 0};
}

static struct lane_operand get_predicate(struct lookahead *lane, const struct sass_operand *operand)
{
    const enum first_slot first =
        operand->kind == SASS_PREDICATE ? SLOT_PREDICATE : SLOT_UNIFORM_PREDICATE;
    if (operand->number >= SASS_TRUE)
        return operand_known(1);
    struct lane_operand value = get_register(lane, first, operand->number, 1);
    value.bits = value.bits != 0;
    return value;
}

struct lane_operand lookahead_condition(struct lookahead *lane, const struct sass_operand *operand)
{
    if (!operand_is_predicate(operand))
        return operand_known(1);
    struct lane_operand value = get_predicate(lane, operand);
    value.bits ^= operand->inverted;
    value.known = operand_is_real(value);
    return value;
}

static struct lane_operand get_address(struct lookahead *lane, const struct sass_operand *operand)
{
    const unsigned words = operand->kind == SASS_CONSTANT ? 1 : operand->words;
    const struct lane_operand base = get_register(lane, SLOT_GENERAL, operand->number, words);
    const struct lane_operand addend =
        get_register(lane, SLOT_UNIFORM, operand->uniform, operand->uniform_words);
    return (struct lane_operand){operand_address(operand, base.bits, addend.bits),
                                 base.sources | addend.sources, base.known && addend.known};
}

struct error *dump_value_at(const struct thread_view *view, enum address_space space,
                            uint64_t address, size_t size, struct lane_operand *value)
{
    struct extent bytes = {0};
    if (space != SPACE_GLOBAL || dump_region_at(view->dump, address))
        TRY(thread_view_find(view, space, address, &bytes));
    uint8_t data[sizeof value->bits] = {0};
    *value = (struct lane_operand){0};
    if (size > sizeof data || size > bytes.size)
        return NULL;
    TRY(dump_read(view->dump, bytes, 0, data, size));
    *value = operand_known(load_u64(data));
    return NULL;
}

/* constants_read invents a stack pointer if the dump has none, and marks it VALUE_UNCHECKED. */
static struct error *get_constant(struct lookahead *lane, const struct sass_operand *operand,
                                  struct lane_operand *value)
{
    const struct lane_operand offset = get_address(lane, operand);
    *value =
        (struct lane_operand){0, offset.sources, operand_is_real(offset) && offset.bits % 4 == 0};
    for (uint64_t i = 0; value->known && i < operand_words(operand); i++) {
        struct value word;
        TRY(constants_read(&lane->context->constants, operand->bank, offset.bits + 4 * i, &word));
        value->bits |= (uint64_t)word.bits << 32 * i;
        value->known = !(word.flags & (VALUE_UNKNOWN | VALUE_UNCHECKED));
    }
    return NULL;
}

/* Any special register that the dump does not give may be a clock. */
static struct lane_operand get_special(const struct lane_context *context, unsigned number)
{
    const struct place *place = &context->view.place;
    uint32_t thread[3], block[3], value;
    const struct thread_identity identity = {
        .lane = row_get(&place->lane, LANE_ID) % WARP_LANES,
        .thread = row_triple(&place->lane, LANE_THREAD, thread) ? thread : NULL,
        .block = row_triple(&place->block, BLOCK_INDEX, block) ? block : NULL,
        .cluster_dim = context->constants.launch.cluster,
        .windows = context->view.windows,
    };
    return special_register_read(&identity, number, &value)
               ? operand_known(value)
               : (struct lane_operand){.sources = SOURCE_CLOCK};
}

struct error *lookahead_get(struct lookahead *lane, const struct sass_operand *operand,
                            struct lane_operand *value)
{
    *value = (struct lane_operand){0};
    if (operand->kind == SASS_CONSTANT)
        return get_constant(lane, operand, value);
    if (operand->kind == SASS_REGISTER || operand->kind == SASS_UNIFORM)
        *value = get_register(lane, operand->kind == SASS_REGISTER ? SLOT_GENERAL : SLOT_UNIFORM,
                              operand->number, operand->words);
    else if (operand_is_predicate(operand))
        *value = get_predicate(lane, operand);
    else if (operand->kind == SASS_ADDRESS)
        *value = get_address(lane, operand);
    else if (operand->kind == SASS_SPECIAL)
        *value = get_special(lane->context, operand->number);
    else if (operand->kind == SASS_IMMEDIATE || operand->kind == SASS_TARGET ||
             operand->kind == SASS_ABSENT)
        *value = operand_known(operand->value);
    return NULL;
}

static void set_slot(struct lookahead *lane, size_t slot, struct lane_operand value, unsigned word)
{
    const bool known = value.known && word < 2;
    lane->slots[slot] = (struct lane_value){
        .bits = known ? (uint32_t)(value.bits >> 32 * word) : 0,
        .sources = value.sources,
        .known = known,
        .word = (uint8_t)(value.word ? value.word + word : 0),
        .pass = lane->pass,
    };
}

void lookahead_set(struct lookahead *lane, const struct sass_operand *operand,
                   struct lane_operand value)
{
    if (operand->kind == SASS_REGISTER || operand->kind == SASS_UNIFORM) {
        const size_t first = operand->kind == SASS_REGISTER ? SLOT_GENERAL : SLOT_UNIFORM;
        for (unsigned i = 0; i < max_u64(operand->words, 1) && operand->number + i < SASS_ZERO; i++)
            set_slot(lane, first + operand->number + i, value, i);
    } else if (operand_is_predicate(operand) && operand->number < SASS_TRUE) {
        const size_t first =
            operand->kind == SASS_PREDICATE ? SLOT_PREDICATE : SLOT_UNIFORM_PREDICATE;
        set_slot(lane, first + operand->number, value, 0);
    } else if (operand->kind == SASS_PREDICATES || operand->kind == SASS_UNIFORM_PREDICATES) {
        const size_t first =
            operand->kind == SASS_PREDICATES ? SLOT_PREDICATE : SLOT_UNIFORM_PREDICATE;
        for (unsigned i = 0; i < SASS_TRUE; i++)
            if (operand->value >> i & 1)
                set_slot(lane, first + i, (struct lane_operand){.sources = value.sources}, 0);
    }
}
