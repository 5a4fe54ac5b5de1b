#include "replay/execute.h"

void step_prepare(struct step *step, struct warp *warp, const struct sass_instruction *in,
                  lane_set lanes)
{
    step->warp = warp;
    step->instruction = in;
    step->lanes = lanes;
    const bool always = in->known == SASS_UNKNOWN || sass_always_holds(&in->guard);
    EACH_LANE_IN (lane, lanes) {
        warp->guards[lane] = value_of(true);
        if (!always)
            warp->guards[lane] = warp_predicate(warp, lane, &in->guard);
        if (value_is_known(warp->guards[lane]) && !warp->guards[lane].bits)
            step->lanes &= ~lane_bit(lane);
    }
}

static void forget_outputs(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    if (in->known == SASS_UNKNOWN) {
        struct effects effects = {0};
        effects_include_everything(&effects);
        warp_forget(step->warp, step->lanes, &effects);
    }
    for (size_t i = 0; i < in->output_count; i++)
        for (unsigned word = 0; word < max_u64(in->outputs[i].words, 1); word++)
            EACH_LANE_IN (lane, step->lanes)
                step_write(step, lane, i, word, value_with(value_of(0), VALUE_UNKNOWN));
}

static bool is_zero(const struct sass_operand *operand)
{
    return (operand->kind == SASS_REGISTER || operand->kind == SASS_UNIFORM) &&
           operand->number == SASS_ZERO && !operand->inverted;
}

/*
 * The input that the instruction merely copies, or NULL. A copy keeps the origin of its value, and
 * the compiler spells copies in several ways.
 */
static const struct sass_operand *copied_input(const struct sass_instruction *in)
{
    if (in->operation == OP_MOV || in->operation == OP_R2UR || in->operation == OP_LDC)
        return &in->inputs[0];
    const bool plain = !sass_has(in, MOD_X) && !in->inputs[2].negated && !in->inputs[2].inverted;
    const bool carries = in->output_count > 1 && in->outputs[1].number != SASS_TRUE &&
                         in->outputs[1].kind != SASS_ABSENT;
    return in->operation == OP_IMAD && is_zero(&in->inputs[0]) && plain && !carries ? &in->inputs[2]
                                                                                    : NULL;
}

/* LDC reads bytes and halves too. */
static struct value narrow(const struct step *step, unsigned lane, struct value value)
{
    static const uint32_t choices[] = {
        [MOD_U8] = 0x4440, [MOD_S8] = 0x8880, [MOD_U16] = 0x4410, [MOD_S16] = 0x9910};
    const struct sass_instruction *in = step->instruction;
    return in->operation == OP_LDC && in->type && in->type < COUNT_OF(choices)
               ? value_permute(step_tracer(step, lane), value, value_of(0), choices[in->type])
               : value;
}

/* Whether all lanes read the same value, because the operand involves no per-lane register. */
static bool is_common(const struct sass_operand *operand)
{
    const bool indexed = operand->kind == SASS_CONSTANT && operand->number != SASS_ZERO;
    return operand->kind != SASS_REGISTER && operand->kind != SASS_PREDICATE && !indexed;
}

static struct error *copy(const struct step *step, const struct sass_operand *from)
{
    const struct sass_instruction *in = step->instruction;
    const unsigned words = (unsigned)min_u64(in->outputs[0].words, 4);
    struct value values[4] = {0};
    EACH_LANE_IN (lane, step->lanes) {
        const bool first = lane == first_lane(step->lanes);
        const unsigned reader = is_common(from) ? WHOLE_WARP : lane;
        for (unsigned word = 0; word < words && (first || reader == lane); word++) {
            TRY(warp_read(step->warp, reader, from, word, &values[word]));
            values[word] = narrow(step, reader, values[word]);
        }
        for (unsigned word = 0; word < words; word++)
            step_write(step, lane, 0, word, values[word]);
        if (in->outputs[0].kind == SASS_UNIFORM)
            break;
    }
    if (in->operation == OP_R2UR)
        EACH_LANE_IN (lane, step->lanes)
            step_write(step, lane, 1, 0, UNKNOWN_VALUE);
    return NULL;
}

/*
 * Reads the inputs that are common to all lanes if `lane` is WHOLE_WARP, and else the lane's own.
 */
static struct error *read_inputs(const struct step *step, unsigned lane,
                                 struct computation *computation)
{
    const struct sass_instruction *in = step->instruction;
    struct value *value = computation->inputs;
    for (size_t i = 0; i < in->input_count; i++)
        for (unsigned word = 0; word < operand_words(&in->inputs[i]); word++, value++)
            if (is_common(&in->inputs[i]) == (lane == WHOLE_WARP))
                TRY(warp_read(step->warp, lane, &in->inputs[i], word, value));
    computation->input_count = (size_t)(value - computation->inputs);
    return NULL;
}

/* If a selection's predicate is known, its result does not depend on the unselected input. */
static void drop_unselected(struct computation *computation)
{
    const struct sass_instruction *in = computation->instruction;
    const size_t words = operand_words(&in->inputs[0]);
    const struct value condition = computation->inputs[2 * words];
    if (in->operation != OP_SEL || !value_is_known(condition) || in->inputs[0].negated ||
        in->inputs[1].negated)
        return;
    const bool first = (condition.bits != 0) != in->inputs[2].inverted;
    memcpy(&computation->inputs[first ? words : 0], &computation->inputs[first ? 0 : words],
           words * sizeof condition);
}

/*
 * Most of a kernel's work is floating-point arithmetic on unknown data, whose results are not worth
 * a node.
 */
static bool is_unknown_real(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    if (!arithmetic_is_real(in) || in->operation == OP_FSETP || in->operation == OP_I2F)
        return false;
    lane_set unknown = 0;
    for (size_t i = 0; i < in->input_count; i++)
        if (in->inputs[i].kind == SASS_REGISTER && in->inputs[i].number != SASS_ZERO)
            EACH_LANE_IN (lane, step->lanes & ~unknown)
                if (!value_is_known(step->warp->slots[lane][in->inputs[i].number]))
                    unknown |= lane_bit(lane);
    return unknown == step->lanes;
}

static struct error *calculate(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    struct computation common = {in}, last = {0};
    TRY(read_inputs(step, WHOLE_WARP, &common));
    EACH_LANE_IN (lane, step->lanes) {
        TRY(read_inputs(step, lane, &common));
        const size_t size = common.input_count * sizeof(struct value);
        const bool repeated = last.instruction && memcmp(last.inputs, common.inputs, size) == 0 &&
                              !(step->warp->graph.traced == lane_bit(lane));
        if (!repeated) {
            last = common;
            drop_unselected(&last);
            computation_trace(&last, &step->warp->graph, in->uniform ? WHOLE_WARP : lane);
        }
        for (size_t i = 0; i < in->output_count; i++)
            for (unsigned word = 0; word < operand_words(&in->outputs[i]); word++)
                step_write(step, lane, i, word, last.outputs[i][word]);
    }
    return NULL;
}

static unsigned first_bit_of_part(const struct sass_instruction *in, enum sass_modifier part)
{
    for (enum sass_modifier byte = MOD_B1; byte <= MOD_B3; byte++)
        if (part == byte || sass_has(in, byte))
            return 8 * (byte - MOD_B0);
    return 0;
}

static struct sass_operand predicate_of(const struct sass_operand *all, unsigned number)
{
    return (struct sass_operand){
        all->kind == SASS_PREDICATES ? SASS_PREDICATE : SASS_UNIFORM_PREDICATE, (uint8_t)number};
}

static struct error *pack_predicates(const struct step *step, unsigned lane)
{
    const struct sass_instruction *in = step->instruction;
    const struct tracer tracer = step_tracer(step, lane);
    struct value word, mask;
    TRY(warp_read(step->warp, lane, &in->inputs[1], 0, &word));
    TRY(warp_read(step->warp, lane, &in->inputs[2], 0, &mask));
    for (unsigned i = 0; i < SASS_TRUE; i++) {
        const struct sass_operand predicate = predicate_of(&in->inputs[0], i);
        const uint32_t bit = UINT32_C(1) << (i + first_bit_of_part(in, MOD_NONE));
        if (mask.bits >> i & 1)
            word = value_insert(
                tracer, word,
                value_multiply(tracer, warp_predicate(step->warp, lane, &predicate), bit), bit);
    }
    const bool covered = value_is_known(mask) && !(mask.bits >> SASS_TRUE & 1);
    step_write(step, lane, 0, 0, covered ? word : UNKNOWN_VALUE);
    return NULL;
}

static struct error *unpack_predicates(const struct step *step, unsigned lane)
{
    const struct sass_instruction *in = step->instruction;
    struct value word, mask;
    TRY(warp_read(step->warp, lane, &in->inputs[0], 0, &word));
    TRY(warp_read(step->warp, lane, &in->inputs[1], 0, &mask));
    for (unsigned i = 0; i < SASS_TRUE; i++) {
        const struct sass_operand predicate = predicate_of(&in->outputs[0], i);
        const uint32_t bit = UINT32_C(1) << (i + first_bit_of_part(in, in->inputs[0].part));
        if (!value_is_known(mask) || mask.bits >> i & 1)
            warp_write(step->warp, lane, &predicate, 0,
                       value_is_known(mask) ? value_test(step_tracer(step, lane), word, bit)
                                            : UNKNOWN_VALUE);
    }
    return NULL;
}

static struct error *for_each_lane(const struct step *step,
                                   struct error *(*run)(const struct step *, unsigned lane))
{
    EACH_LANE_IN (lane, step->lanes)
        TRY(run(step, lane));
    return NULL;
}

static struct error *dispatch(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    switch (in->operation) {
    case OP_LOAD:
    case OP_STORE:
    case OP_ATOMIC:
    case OP_QSPC:
        return for_each_lane(step, step_transfer);
    case OP_P2R:
        return for_each_lane(step, pack_predicates);
    case OP_R2P:
        return for_each_lane(step, unpack_predicates);
    case OP_S2R:
        return for_each_lane(step, step_read_special);
    case OP_SHFL:
        return step_shuffle(step);
    case OP_VOTE:
        return step_vote(step);
    case OP_MATCH:
        return step_match(step);
    case OP_REDUX:
        return step_reduce(step);
    case OP_ELECT:
        return step_elect(step);
    default:
        if (copied_input(in))
            return copy(step, copied_input(in));
        if (arithmetic_covers(in) && !is_unknown_real(step))
            return calculate(step);
        forget_outputs(step);
        return NULL;
    }
}

struct error *step_execute(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    if (!step->lanes)
        return NULL;
    if (instruction_shares_memory(in))
        memory_forget_shared(&step->warp->memory, &step->warp->graph);
    if (!in->uniform || in->operation == OP_VOTE)
        return dispatch(step);
    struct step once = *step;
    once.lanes = lane_bit(first_lane(step->lanes));
    return dispatch(&once);
}
