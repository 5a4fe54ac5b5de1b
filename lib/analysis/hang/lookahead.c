#include "analysis/hang/lookahead_operands.h"

#include "analysis/hang/reachability.h"
#include "replay/arithmetic.h"

/* LOP3's table for (a ^ c) & b. */
#define DIFFERS_UNDER_MASK 0x48
#define PHASE_BIT 0x80000000

#define EACH_SOURCE(read, lane, sources)                                                      \
    for (struct lane_read *read = (lane)->reads; (read) < (lane)->reads + (lane)->read_count; \
         (read)++)                                                                            \
        if ((sources) >> ((read) - (lane)->reads) & 1)

void lookahead_start_pass(struct lookahead *lane)
{
    lane->pass++;
    lane->timed = false;
    memset(lane->carried, 0, sizeof lane->carried);
    EACH_SOURCE(read, lane, ~0U)
    *read = (struct lane_read){read->instruction, read->space, read->address, read->is_real};
}

static void note_test(struct lane_read *read, const struct sass_instruction *instruction,
                      const struct lane_operand *inputs, size_t side)
{
    const struct lane_operand *own = &inputs[side], *other = &inputs[!side];
    struct read_test *test = &read->test;
    const bool second_step = sass_has(instruction, MOD_EX) && read->test_count == 1 &&
                             test->words == 1 && own->word == test->word + 2 &&
                             test->read_is_first == !side &&
                             test->instruction->comparison == instruction->comparison;
    const bool plain = operand_is_real(*other) && !instruction->inputs[0].negated &&
                       !instruction->inputs[1].negated && !(other->sources & own->sources);
    if (second_step) {
        test->instruction = instruction;
        test->words = 2;
        test->has_bound &= plain;
        test->is_against_zero &= !other->bits;
        test->bound = other->bits << 32 | (uint32_t)test->bound;
    } else if (!read->test_count++) {
        *test = (struct read_test){
            .instruction = instruction,
            .word = (uint8_t)(own->word - 1),
            .words = (uint8_t)operand_words(&instruction->inputs[side]),
            .read_is_first = !side,
            .has_bound = plain && !sass_has(instruction, MOD_EX),
            .is_against_zero =
                plain && !other->bits && !other->sources &&
                (instruction->comparison == MOD_EQ || instruction->comparison == MOD_NE),
            .bound = other->bits,
        };
    }
}

/*
 * Records, for each read that feeds this instruction, which operands its value is used with.
 * Predicates are ignored, because a timeout check is combined with the flag test through a
 * predicate.
 */
static void note_uses(struct lookahead *lane, const struct sass_instruction *instruction,
                      const struct lane_operand *inputs)
{
    struct hash128 met = {0};
    unsigned sources = 0;
    for (size_t i = 0; i < instruction->input_count; i++)
        sources |= operand_is_predicate(&instruction->inputs[i]) ? 0 : inputs[i].sources;
    for (size_t i = 0; sources & ~SOURCE_CLOCK && i < instruction->input_count; i++)
        if (!operand_is_predicate(&instruction->inputs[i]) && inputs[i].known)
            met = hash128_chain_number(met, inputs[i].bits);
    EACH_SOURCE(read, lane, sources)
    {
        read->context = hash128_chain_number(met, read->context).low;
        read->meets_clock |= (sources & SOURCE_CLOCK) != 0;
        read->tests_phase |= instruction->operation == OP_LOP3 && inputs[0].word &&
                             (uint32_t)inputs[1].bits == PHASE_BIT &&
                             inputs[3].bits == DIFFERS_UNDER_MASK;
    }
    for (size_t side = 0; instruction->operation == OP_ISETP && side < 2; side++)
        if (inputs[side].word)
            EACH_SOURCE(read, lane, inputs[side].sources)
    note_test(read, instruction, inputs, side);
}

/* Bit n of `guess` supplies the value of input n, if that input is an unknown predicate. */
static bool evaluate(const struct lookahead *lane, const struct sass_instruction *instruction,
                     const struct lane_operand *inputs, unsigned guess, struct operand_bits *bits)
{
    const bool assumed = instruction == lane->assumption.instruction;
    for (size_t i = 0; i < SASS_MOST_INPUTS; i++) {
        if (!inputs[i].known && !operand_is_predicate(&instruction->inputs[i]) && !assumed)
            return false;
        bits->inputs[i] = inputs[i].known ? inputs[i].bits : guess >> i & 1;
    }
    if (assumed)
        arithmetic_combine(instruction, lane->assumption.holds, bits);
    return assumed || arithmetic_compute(instruction, bits);
}

/* The input that a move copies, or NULL. A move is MOV, or IMAD.MOV (0 * b + c). */
static const struct lane_operand *copied_input(const struct sass_instruction *instruction,
                                               const struct lane_operand *inputs)
{
    const struct sass_operand *third = &instruction->inputs[2];
    if (instruction->operation == OP_MOV)
        return &inputs[0];
    return instruction->operation == OP_IMAD && inputs[0].known && !inputs[0].bits &&
                   !third->negated && !third->inverted && !sass_has(instruction, MOD_X)
               ? &inputs[2]
               : NULL;
}

/* An output is known if it is the same whatever the unknown predicates are. */
static void compute(struct lookahead *lane, const struct sass_instruction *instruction,
                    const struct lane_operand *inputs, struct lane_operand *outputs)
{
    unsigned unknown = 0;
    for (size_t i = 0; i < SASS_MOST_INPUTS; i++)
        unknown |= (unsigned)(!inputs[i].known && operand_is_predicate(&instruction->inputs[i]))
                   << i;
    unsigned guess = 0;
    do {
        struct operand_bits bits = {0};
        const bool sure = evaluate(lane, instruction, inputs, guess, &bits);
        for (size_t i = 0; i < SASS_MOST_OUTPUTS; i++) {
            outputs[i].known =
                sure && (!guess || (outputs[i].known && outputs[i].bits == bits.outputs[i]));
            outputs[i].bits = bits.outputs[i];
        }
        guess = (guess - unknown) & unknown;
    } while (guess);
    const struct lane_operand *copied = copied_input(instruction, inputs);
    outputs[0].word = copied ? copied->word : 0;
}

/* Emulates instructions that pass data between lanes, as if this lane were alone. */
static bool exchange(struct lookahead *lane, const struct sass_instruction *instruction,
                     const struct lane_operand *inputs, struct lane_operand *outputs)
{
    const uint64_t own = row_get(&lane->context->view.place.lane, LANE_ID) % 32;
    switch (instruction->operation) {
    case OP_VOTE:
        outputs[0] = outputs[1] = lookahead_condition(lane, &instruction->inputs[0]);
        outputs[0].bits <<= own;
        outputs[1].bits |= sass_has(instruction, MOD_EQ);
        lane->voted |= outputs[0].sources != 0;
        /* Other lanes may have read a flag before the dump, which this lane's state cannot show. */
        if (lane->pass == 1 && !outputs[0].sources)
            outputs[1].known &= outputs[1].bits == sass_has(instruction, MOD_ANY);
        return true;
    case OP_SHFL:
        if (sass_has(instruction, MOD_IDX) && inputs[1].known && inputs[1].bits == own)
            outputs[0] = inputs[0];
        return true;
    case OP_BAR:
        lane->reduced = lookahead_condition(lane, &instruction->inputs[2]);
        lane->reduced.known &= !sass_has(instruction, MOD_POPC);
        lane->voted |= lane->reduced.sources != 0;
        return !sass_has(instruction, MOD_ARV);
    case OP_B2R:
        outputs[0].sources = lane->reduced.sources;
        outputs[1] = lane->reduced;
        return true;
    default:
        return instruction->operation == OP_ELECT || instruction->operation == OP_MATCH ||
               instruction->operation == OP_REDUX;
    }
}

/* Computes the outputs. Returns false if the instruction is real work, or is not understood. */
static bool produce(struct lookahead *lane, const struct sass_instruction *instruction,
                    const struct lane_operand *inputs, struct lane_operand *outputs)
{
    switch (instruction->operation) {
    case OP_LDC:
        outputs[0] = inputs[0];
        outputs[0].known &= instruction->access.size >= 4 && instruction->outputs[0].words <= 2;
        return true;
    case OP_S2R:
    case OP_R2UR:
        outputs[0] = inputs[0];
        return true;
    case OP_NANOSLEEP:
        lane->slept = true;
        return true;
    case OP_NOP:
    case OP_CCTL:
    case OP_QSPC:
    case OP_P2R:
    case OP_R2P:
    case OP_BSSY:
    case OP_BSYNC:
    case OP_BREAK:
    case OP_BMOV:
    case OP_WARPSYNC:
        return true;
    default:
        if (!arithmetic_covers(instruction))
            return exchange(lane, instruction, inputs, outputs);
        note_uses(lane, instruction, inputs);
        compute(lane, instruction, inputs, outputs);
        /* Floating-point arithmetic is real work, unless a timeout counts in seconds. */
        return !arithmetic_is_real(instruction) || instruction->operation == OP_FSETP ||
               (lane->is_resumed && outputs[0].sources & SOURCE_CLOCK);
    }
}

static struct error *operate(struct lookahead *lane, const struct sass_instruction *instruction,
                             struct lane_operand guard)
{
    struct lane_operand inputs[SASS_MOST_INPUTS], outputs[SASS_MOST_OUTPUTS] = {0};
    for (size_t i = 0; i < SASS_MOST_INPUTS; i++) {
        TRY(lookahead_get(lane, &instruction->inputs[i], &inputs[i]));
        for (size_t k = 0; k < SASS_MOST_OUTPUTS; k++)
            outputs[k].sources |= inputs[i].sources;
    }
    lane->stopped = !produce(lane, instruction, inputs, outputs);
    for (size_t i = 0; i < instruction->output_count; i++) {
        outputs[i].known &= guard.known;
        outputs[i].word = guard.sources || !guard.known ? 0 : outputs[i].word;
        outputs[i].sources |= guard.sources;
        lookahead_set(lane, &instruction->outputs[i], outputs[i]);
    }
    return NULL;
}

static struct lane_operand both(struct lane_operand a, struct lane_operand b)
{
    const bool fails = (a.known && !a.bits) || (b.known && !b.bits);
    return (struct lane_operand){!fails, a.sources | b.sources, fails || (a.known && b.known)};
}

/* Guesses a branch on an unknown value: it is taken if that skips a trap, or loops back sooner. */
static struct error *jump_stays(struct disassembly *code, const struct sass_instruction *branch,
                                bool *stays)
{
    const struct sass_instruction *skipped;
    TRY(disassembly_instruction(code, branch->address + SASS_SIZE, &skipped));
    *stays = branch->flow == SASS_BRANCH && skipped && skipped->operation == OP_BPT;
    return *stays || branch->flow != SASS_BRANCH ? NULL : reach_sooner_by_jump(code, branch, stays);
}

struct lane_operand lookahead_takes(struct lookahead *lane,
                                    const struct sass_instruction *instruction)
{
    const struct lane_operand guard = lookahead_condition(lane, &instruction->guard);
    if (instruction->operation == OP_LOAD)
        return both(guard, lookahead_condition(lane, &instruction->inputs[1]));
    if (instruction->flow == SASS_NEXT)
        return guard;
    return both(both(guard, lookahead_condition(lane, &instruction->inputs[0])),
                lookahead_condition(lane, &instruction->inputs[2]));
}

static struct error *jump(struct lookahead *lane, const struct sass_instruction *instruction,
                          struct lane_operand taken)
{
    lane->timed |= (taken.sources & SOURCE_CLOCK) != 0;
    lane->guessed |= (taken.sources & SOURCE_STAND_IN) != 0;
    EACH_SOURCE(read, lane, taken.sources)
    read->decides = true;
    bool jumps = taken.bits && !sass_has(instruction, MOD_DIV);
    if (jumps && !taken.known)
        TRY(jump_stays(&lane->context->code, instruction, &jumps));
    if (!jumps)
        return NULL;
    struct lane_operand added = operand_known(0);
    if (instruction->operation != OP_BRA)
        TRY(lookahead_get(lane, &instruction->inputs[2], &added));
    lane->pc = instruction->inputs[1].value + added.bits;
    lane->depth += instruction->flow == SASS_CALL;
    lane->depth -= instruction->flow == SASS_RETURN;
    lane->stopped = !operand_is_real(added) || instruction->flow == SASS_EXIT || !lane->depth ||
                    lane->depth == COUNT_OF(lane->latest) - 1;
    return NULL;
}

static bool is_plain_access(const struct sass_instruction *instruction)
{
    const enum sass_operation operation = instruction->operation;
    return operation == OP_LOAD || operation == OP_STORE || operation == OP_ATOMIC ||
           operation == OP_MBARRIER_TEST;
}

struct error *lookahead_step(struct lookahead *lane)
{
    const struct sass_instruction *instruction;
    TRY(disassembly_instruction(&lane->context->code, lane->pc, &instruction));
    lane->stopped = !instruction || instruction->known == SASS_UNKNOWN;
    if (lane->stopped)
        return NULL;
    lane->latest[lane->depth] = lane->pc;
    lane->pc += SASS_SIZE;
    for (size_t i = 0; i < lane->held_count; i++) {
        if (lane->held[i].address == instruction->address) {
            lane->pc = lane->held[i].next;
            return NULL;
        }
    }
    const struct lane_operand guard = lookahead_takes(lane, instruction);
    if (instruction->flow != SASS_NEXT)
        return jump(lane, instruction, guard);
    if (instruction->operation == OP_BPT && !guard.known) {
        lane->timed |= (guard.sources & SOURCE_CLOCK) != 0;
        return NULL;
    }
    if (guard.known && !guard.bits)
        return NULL;
    return is_plain_access(instruction) ? lookahead_access(lane, instruction)
                                        : operate(lane, instruction, guard);
}
