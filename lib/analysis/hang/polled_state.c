/* What a flag or an mbarrier holds, and what the lane that polls it would leave for. */
#include "analysis/hang/polling.h"

#include "analysis/hang/lookahead_operands.h"
#include "replay/arithmetic.h"
#include "state/registers.h"

#define ARRIVAL_BITS 20
#define BYTE_COUNT_BITS 21

/* No loop has more instructions than this between a load and the first use of its value. */
#define LONGEST_RUN 64

/* The outcomes that a comparison accepts. From MOD_F to MOD_GE, its number is made of these. */
enum outcome {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    ANY_OUTCOME = 7,
};

/* An mbarrier's counts are negative, and rise to zero. */
static uint32_t count_at(uint64_t word, unsigned first, unsigned bits)
{
    return (uint32_t)(-(word >> first) & ((UINT64_C(1) << bits) - 1));
}

static struct mbarrier_state mbarrier_decode(uint64_t word, unsigned architecture)
{
    const bool early = architecture < FIRST_WITH_MBARRIER_TEST;
    const uint32_t bytes = early ? 0 : count_at(word, 21, BYTE_COUNT_BITS);
    return (struct mbarrier_state){
        .known = true,
        .phase = (uint32_t)(word >> 63),
        .expected = count_at(word, early ? 0 : 1, ARRIVAL_BITS),
        .pending_arrivals = count_at(word, early ? 32 : 43, ARRIVAL_BITS),
        .pending_bytes = (int32_t)sign_extend(bytes, BYTE_COUNT_BITS),
    };
}

static bool writes_register(const struct sass_instruction *instruction, unsigned first,
                            unsigned count)
{
    for (size_t i = 0; i < instruction->output_count; i++) {
        const struct sass_operand *output = &instruction->outputs[i];
        if (output->kind == SASS_REGISTER && output->number < first + count &&
            first < output->number + max_u64(output->words, 1))
            return true;
    }
    return false;
}

/* What the lane read last, if it has come straight from there and still holds it. */
static struct error *value_in_register(struct lane_context *context, const struct lane_read *read,
                                       unsigned words, struct lane_operand *value)
{
    const struct sass_instruction *load = read->instruction;
    const uint64_t pc = row_get(&context->view.place.lane, LANE_PC);
    const unsigned first = (unsigned)load->outputs[0].number + read->test.word;
    if (pc - load->address - 1 >= (uint64_t)LONGEST_RUN * SASS_SIZE ||
        !sass_always_holds(&load->guard))
        return NULL;
    for (uint64_t address = load->address + SASS_SIZE; address < pc; address += SASS_SIZE) {
        const struct sass_instruction *between;
        TRY(code_instruction(&context->code, address, &between));
        if (!between || between->known == SASS_UNKNOWN || between->flow == SASS_BRANCH ||
            between->flow == SASS_CALL || writes_register(between, first, words))
            return NULL;
    }
    struct words registers;
    TRY(row_words(&context->view.place.lane, KIND_REGISTERS, &registers));
    if (words == 2)
        value->known = registers_pair(&registers, first, &value->bits);
    else if (first < registers.count)
        *value = operand_known(registers.values[first]);
    return NULL;
}

struct number_type {
    unsigned bits;
    bool has_sign;
};

static struct label number_label(struct number_type type, uint64_t value)
{
    return type.has_sign ? label_printf("%" PRId64, sign_extend(value, type.bits))
                         : label_printf("%" PRIu64, value & UINT64_MAX >> (64 - type.bits));
}

/* A strict bound becomes the nearest value that will do. */
static void set_condition(struct flag_state *flag, struct number_type type, unsigned accepted,
                          uint64_t bound)
{
    static const char *const signs[ANY_OUTCOME + 1] = {
        [LESS] = "<=",    [LESS | EQUAL] = "<=",    [EQUAL] = "==",
        [GREATER] = ">=", [GREATER | EQUAL] = ">=", [LESS | GREATER] = "!=",
    };
    const uint64_t highest = UINT64_MAX >> (64 - type.bits);
    const uint64_t rank = (bound ^ (uint64_t)type.has_sign << (type.bits - 1)) & highest;
    if ((accepted == GREATER && rank == highest) || (accepted == LESS && rank == 0))
        return;
    flag->until = signs[accepted];
    flag->awaited = number_label(type, bound + (accepted == GREATER) - (accepted == LESS));
}

/* The test shows what is awaited if one of its outcomes ends the wait, and the other does not. */
static struct error *find_condition(struct lane_context *context, struct polling *polling,
                                    struct number_type type)
{
    const struct read_test *test = &polling->read.test;
    bool if_true, if_false;
    if (polling->read.test_count != 1 || !test->has_bound || test->instruction->comparison > MOD_GE)
        return NULL;
    TRY(polling_continues(context, polling, true, &if_true));
    TRY(polling_continues(context, polling, false, &if_false));
    unsigned accepted = (test->instruction->comparison - MOD_F) ^ (if_true ? ANY_OUTCOME : 0);
    if (!test->read_is_first)
        accepted =
            (accepted & EQUAL) | (accepted & LESS ? GREATER : 0) | (accepted & GREATER ? LESS : 0);
    if (if_true != if_false)
        set_condition(&polling->cause.flag, type, accepted & ANY_OUTCOME, test->bound);
    return NULL;
}

static struct error *explain_flag(struct lane_context *context, struct polling *polling)
{
    const struct lane_read *read = &polling->read;
    const struct sass_instruction *load = read->instruction;
    const unsigned words = read->test_count ? read->test.words : (load->access.size + 3U) / 4;
    const unsigned size = (unsigned)min_u64(load->access.size, (uint64_t)4 * words);
    if (words > 2)
        return NULL;
    const struct number_type type = {
        32 * words, read->test_count ? type_has_sign(read->test.instruction->type) : false};
    struct lane_operand value;
    TRY(dump_value_at(&context->view, read->space, polling->cause.address, size, &value));
    if (!value.known)
        TRY(value_in_register(context, read, words, &value));
    if (type_has_sign(load->type))
        value.bits = (uint64_t)sign_extend(value.bits, (size_t)8 * size);
    if (value.known)
        polling->cause.flag.value = number_label(type, value.bits);
    return find_condition(context, polling, type);
}

struct error *polling_explain(struct lane_context *context, struct polling *polling)
{
    struct wait_cause *cause = &polling->cause;
    if (cause->kind == WAIT_SPIN) {
        cause->flag = (struct flag_state){0};
        return explain_flag(context, polling);
    }
    struct lane_operand word;
    TRY(dump_value_at(&context->view, cause->space, cause->address, sizeof word.bits, &word));
    cause->mbarrier = word.known ? mbarrier_decode(word.bits, context->code.architecture)
                                 : (struct mbarrier_state){0};
    return NULL;
}
