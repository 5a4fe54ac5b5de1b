#include "replay/compute.h"

#define MOST_TRIED_UNKNOWNS 3

/* LOP3's truth tables are written as expressions of these three inputs. */
#define LOGIC_A 0xf0
#define LOGIC_B 0xcc
#define LOGIC_C 0xaa

/* An input word whose value is unknown. */
struct gap {
    size_t input;
    unsigned word;
};

/*
 * Whether each bit of the result depends on at most one bit of this input, so that trying all zeros
 * and all ones covers every case.
 */
static bool acts_bitwise(const struct sass_instruction *in, struct gap gap)
{
    if (operand_is_predicate(&in->inputs[gap.input]))
        return true;
    if (in->operation == OP_PRMT || in->operation == OP_SHF)
        return gap.input != 1;
    if (in->operation == OP_IMAD_WIDE || in->operation == OP_IADD || in->operation == OP_IADD3)
        return gap.word == 1; /* a high word always changes the high word, and never the low */
    return in->operation == OP_LOP3 || in->operation == OP_PLOP3 || in->operation == OP_SEL ||
           in->operation == OP_MOV;
}

/*
 * Whether the unknown input cannot matter: it is multiplied by zero, or it is compared but the
 * instruction's other predicate decides the result.
 */
static bool is_overruled(const struct computation *computation, struct gap gap)
{
    const struct sass_instruction *in = computation->instruction;
    if (in->operation == OP_IMAD || in->operation == OP_IMAD_WIDE || in->operation == OP_IMAD_HI) {
        const struct value other = computation->inputs[!gap.input];
        return gap.input < 2 && value_is_known(other) && !other.bits;
    }
    if (in->operation != OP_ISETP && in->operation != OP_FSETP)
        return false;
    const struct value other = computation->inputs[2 * operand_words(&in->inputs[0])];
    const bool holds = (other.bits != 0) != in->inputs[2].inverted;
    return value_is_known(other) && in->combination == (holds ? MOD_OR : MOD_AND);
}

/* Marks the bits of each output that change with the unknown inputs. */
static void try_gaps(const struct sass_instruction *in, const struct operand_bits *first,
                     const struct gap *gaps, size_t count, uint64_t changed[SASS_MOST_OUTPUTS])
{
    for (unsigned ones = 1; ones < 1U << count; ones++) {
        struct operand_bits bits = *first;
        for (size_t i = 0; i < count; i++)
            if (ones >> i & 1)
                bits.inputs[gaps[i].input] |= (uint64_t)UINT32_MAX << 32 * gaps[i].word;
        arithmetic_compute(in, &bits);
        for (size_t i = 0; i < SASS_MOST_OUTPUTS; i++)
            changed[i] |= bits.outputs[i] ^ first->outputs[i];
    }
    /* LOP3's result may be zero for some input even if it is zero for neither extreme. */
    if (in->operation == OP_LOP3 && changed[0])
        changed[1] = 1;
}

/*
 * The GPU's reciprocal differs from the host's by a unit or two in the last place, so it is not
 * checked. An integer division multiplies by it and keeps the high word, which drops the
 * difference.
 */
static unsigned flags_of_result(const struct computation *computation, unsigned flags)
{
    const struct sass_instruction *in = computation->instruction;
    const struct value *inputs = computation->inputs;
    if (in->operation == OP_MUFU)
        return flags | VALUE_UNCHECKED;
    if (in->operation == OP_IMAD_HI && in->inputs[2].number == SASS_ZERO &&
        !(inputs[0].flags & inputs[1].flags & VALUE_UNCHECKED))
        return flags & ~(unsigned)VALUE_UNCHECKED;
    return flags;
}

void computation_evaluate(struct computation *computation)
{
    const struct sass_instruction *in = computation->instruction;
    struct operand_bits bits = {0};
    struct gap gaps[MOST_INPUT_WORDS];
    size_t gap_count = 0;
    unsigned flags = 0;
    bool possible = true;
    const struct value *value = computation->inputs;
    for (size_t input = 0; input < in->input_count; input++) {
        for (unsigned word = 0; word < operand_words(&in->inputs[input]); word++, value++) {
            const struct gap gap = {input, word};
            bits.inputs[input] |= (uint64_t)value->bits << 32 * word;
            flags |= value->flags;
            if (!value_is_known(*value) && !is_overruled(computation, gap)) {
                possible &= acts_bitwise(in, gap);
                gaps[gap_count++] = gap;
            }
        }
    }
    possible = possible && gap_count <= MOST_TRIED_UNKNOWNS && arithmetic_compute(in, &bits);
    uint64_t changed[SASS_MOST_OUTPUTS] = {0};
    if (possible && gap_count)
        try_gaps(in, &bits, gaps, gap_count, changed);
    flags = flags_of_result(computation, flags) & ~(unsigned)VALUE_UNKNOWN;
    for (size_t output = 0; output < in->output_count; output++) {
        for (unsigned word = 0; word < operand_words(&in->outputs[output]); word++) {
            const bool known = possible && !(uint32_t)(changed[output] >> 32 * word);
            computation->outputs[output][word] =
                known ? value_with(value_of(bits.outputs[output] >> 32 * word), flags)
                      : value_with(value_of(0), flags | VALUE_UNKNOWN);
        }
    }
}

static bool is_discarded(const struct sass_operand *output)
{
    return output->number == (operand_is_predicate(output) ? SASS_TRUE : SASS_ZERO);
}

void computation_trace(struct computation *computation, struct graph *graph, unsigned lane)
{
    const struct sass_instruction *in = computation->instruction;
    bool has_origin = false;
    for (size_t i = 0; i < computation->input_count; i++)
        has_origin |= computation->inputs[i].origin != 0;
    computation_evaluate(computation);
    for (uint8_t output = 0; has_origin && output < in->output_count; output++) {
        if (is_discarded(&in->outputs[output]))
            continue;
        for (unsigned word = 0; word < operand_words(&in->outputs[output]); word++) {
            const struct node node = {.instruction = in,
                                      .value = computation->outputs[output][word],
                                      .kind = NODE_COMPUTED,
                                      .operand_count = (uint8_t)computation->input_count,
                                      .lane = (uint8_t)lane,
                                      .output = output,
                                      .word = (uint8_t)word};
            computation->outputs[output][word] = graph_add(graph, node, computation->inputs);
        }
    }
}

struct value node_evaluate(const struct node *node, const struct value *operands)
{
    struct computation computation = {node->instruction, .input_count = node->operand_count};
    memcpy(computation.inputs, operands, node->operand_count * sizeof *operands);
    computation_evaluate(&computation);
    return computation.outputs[node->output][node->word];
}

/*
 * Steps inside an instruction, such as the sum of an address, are traced as these synthetic
 * instructions.
 */
#define WORD                              \
    {                                     \
        .kind = SASS_REGISTER, .words = 1 \
    }
#define PAIR                              \
    {                                     \
        .kind = SASS_REGISTER, .words = 2 \
    }
#define TRUTH                  \
    {                          \
        .kind = SASS_PREDICATE \
    }
#define STEP(op, output, count, ...)                                                        \
    {                                                                                       \
        .operation = (op), .outputs = {output}, .output_count = 1, .inputs = {__VA_ARGS__}, \
        .input_count = (count)                                                              \
    }

static const struct sass_instruction selection = STEP(OP_SEL, WORD, 3, WORD, WORD, TRUTH),
                                     product = STEP(OP_IMAD, WORD, 3, WORD, WORD, WORD),
                                     sum = STEP(OP_IADD, PAIR, 2, PAIR, PAIR),
                                     permutation = STEP(OP_PRMT, WORD, 3, WORD, WORD, WORD),
                                     logic = STEP(OP_LOP3, WORD, 4, WORD, WORD, WORD, WORD);

#define TAKE_STEP(tracer, step, ...)                                                               \
    ({                                                                                             \
        struct computation step_ = {                                                               \
            &(step), {__VA_ARGS__}, sizeof((struct value[]){__VA_ARGS__}) / sizeof(struct value)}; \
        computation_trace(&step_, (tracer).graph, (tracer).lane);                                  \
        (struct value_pair){step_.outputs[0][0], step_.outputs[0][1]};                             \
    })

static bool is_fixed(struct value value)
{
    return value_is_known(value) && !value.origin && !value.flags;
}

/* If the condition is known, the result does not depend on the value that was not selected. */
struct value value_select(struct tracer tracer, struct value condition, struct value if_true,
                          struct value if_false)
{
    if (value_is_known(condition))
        if_true = if_false = condition.bits ? if_true : if_false;
    if (is_fixed(condition))
        return if_true;
    return TAKE_STEP(tracer, selection, if_true, if_false, condition).low;
}

struct value value_assuming(const struct graph *graph, struct value value, struct value condition)
{
    const struct node *node = value_is_known(condition) ? NULL : graph_node(graph, value);
    return node && node->instruction == &selection && condition.origin &&
                   node_operand(graph, node, 2).origin == condition.origin
               ? node_operand(graph, node, 0)
               : value;
}

struct value value_multiply(struct tracer tracer, struct value value, uint32_t factor)
{
    return factor == 1 ? value
                       : TAKE_STEP(tracer, product, value, value_of(factor), value_of(0)).low;
}

struct value_pair pair_add(struct tracer tracer, struct value_pair a, struct value_pair b)
{
    if (is_fixed(b.low) && is_fixed(b.high) && !pair_bits(b))
        return a;
    return TAKE_STEP(tracer, sum, a.low, a.high, b.low, b.high);
}

struct value value_permute(struct tracer tracer, struct value low, struct value high,
                           uint32_t choices)
{
    return TAKE_STEP(tracer, permutation, low, value_of(choices), high).low;
}

static struct value value_logic(struct tracer tracer, struct value a, struct value b, uint32_t c,
                                unsigned table)
{
    return TAKE_STEP(tracer, logic, a, b, value_of(c), value_of(table & 0xff)).low;
}

struct value value_not(struct tracer tracer, struct value predicate)
{
    return value_logic(tracer, predicate, predicate, 1, ~LOGIC_A & LOGIC_C);
}

struct value value_and(struct tracer tracer, struct value a, struct value b)
{
    if (is_fixed(a) || is_fixed(b))
        return (is_fixed(a) ? a : b).bits ? (is_fixed(a) ? b : a) : value_of(false);
    return value_logic(tracer, a, b, 1, LOGIC_A & LOGIC_B & LOGIC_C);
}

struct value value_insert(struct tracer tracer, struct value value, struct value inserted,
                          uint32_t mask)
{
    return value_logic(tracer, value, inserted, mask, (LOGIC_A & ~LOGIC_C) | (LOGIC_B & LOGIC_C));
}

struct value value_reduce(struct tracer tracer, const struct sass_instruction *in, struct value a,
                          struct value b)
{
    if (sass_has(in, MOD_SUM))
        return TAKE_STEP(tracer, product, a, value_of(1), b).low;
    if (!sass_has(in, MOD_MIN) && !sass_has(in, MOD_MAX))
        return value_logic(tracer, a, b, 0,
                           sass_has(in, MOD_OR)    ? LOGIC_A | LOGIC_B
                           : sass_has(in, MOD_XOR) ? LOGIC_A ^ LOGIC_B
                                                   : LOGIC_A & LOGIC_B);
    if (!value_is_known(a) || !value_is_known(b))
        return UNKNOWN_VALUE;
    const bool less = type_has_sign(in->type) ? (int32_t)a.bits < (int32_t)b.bits : a.bits < b.bits;
    return value_with(less == sass_has(in, MOD_MIN) ? a : b, a.flags | b.flags);
}

struct value value_test(struct tracer tracer, struct value value, uint32_t mask)
{
    const struct value shifted = value_multiply(tracer, value, UINT32_C(1) << __builtin_clz(mask));
    const struct value sign = value_permute(tracer, shifted, value_of(0), 0xbbbb);
    return value_logic(tracer, sign, sign, 1, LOGIC_A & LOGIC_C);
}
