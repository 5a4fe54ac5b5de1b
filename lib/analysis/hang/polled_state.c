/* Finds what a flag or an mbarrier holds, and which value would end the polling lane's wait. */
#include "analysis/hang/polling.h"

#include "analysis/hang/lookahead_operands.h"
#include "replay/arithmetic.h"

#define ARRIVAL_BITS 20
#define BYTE_COUNT_BITS 21

/* No loop has more instructions than this between a load and the first use of its value. */
#define LONGEST_RUN 64

/*
 * The outcomes that a comparison accepts. For MOD_F to MOD_GE, the offset from MOD_F is their mask.
 */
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

/*
 * Whether the lane has come straight from its read, so that the output register holds the polled
 * value rather than a leftover from before the loop.
 */
static struct error *has_just_read(const struct lookahead *start, const struct lane_read *read,
                                   bool *has_read)
{
    const uint64_t load = read->instruction->address;
    *has_read = start->pc - load - 1 < (uint64_t)LONGEST_RUN * SASS_SIZE;
    for (uint64_t address = load + SASS_SIZE; *has_read && address < start->pc;
         address += SASS_SIZE) {
        const struct sass_instruction *between;
        TRY(disassembly_instruction(&start->context->code, address, &between));
        *has_read = between && between->flow != SASS_BRANCH && between->flow != SASS_CALL;
    }
    /* A lane that has timed out has been round its loop. */
    *has_read |= start->is_resumed;
    return NULL;
}

/* Reads one word of the flag from memory or, failing that, from the register it was loaded into. */
static struct error *read_word(const struct lookahead *start, const struct polling *polling,
                               unsigned word, struct lane_operand *value)
{
    const struct lane_read *read = &polling->read;
    const struct sass_instruction *load = read->instruction;
    const size_t size = min_u64(load->access.size, 4);
    *value = (struct lane_operand){0};
    if (read->is_real)
        TRY(dump_value_at(&start->context->view, read->space, read->address + 4 * (uint64_t)word,
                          size, value));
    bool has_read = false;
    if (!value->known && polling->words_in_registers >> word & 1)
        TRY(has_just_read(start, read, &has_read));
    if (has_read) {
        const struct lane_value *held = &start->slots[load->outputs[0].number + word];
        *value = (struct lane_operand){held->bits, held->sources, held->known};
        value->known = operand_is_real(*value);
    }
    if (type_has_sign(load->type))
        value->bits = (uint32_t)sign_extend(value->bits, 8 * size);
    return NULL;
}

struct number_type {
    unsigned bits;
    bool has_sign;
};

static struct short_text format_number(struct number_type type, uint64_t value)
{
    return type.has_sign ? short_printf("%" PRId64, sign_extend(value, type.bits))
                         : short_printf("%" PRIu64, value & UINT64_MAX >> (64 - type.bits));
}

/* A strict bound becomes an inclusive bound: "> 41" is reported as ">= 42". */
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
    flag->awaited = format_number(type, bound + (accepted == GREATER) - (accepted == LESS));
}

static enum outcome compare_numbers(struct number_type type, uint64_t a, uint64_t b)
{
    const uint64_t sign = (uint64_t)type.has_sign << 63;
    const int order = compare_u64(a << (64 - type.bits) ^ sign, b << (64 - type.bits) ^ sign);
    return order < 0 ? LESS : order > 0 ? GREATER : EQUAL;
}

/* The test shows what is awaited if one of its outcomes ends the wait, and the other does not. */
static struct error *find_condition(const struct lookahead *start, struct polling *polling,
                                    struct number_type type)
{
    const struct read_test *test = &polling->read.test;
    bool if_true, if_false;
    if (polling->read.test_count != 1 || !test->has_bound || test->instruction->comparison > MOD_GE)
        return NULL;
    TRY(polling_continues(start, &polling->read, true, &if_true));
    TRY(polling_continues(start, &polling->read, false, &if_false));
    unsigned accepted = (test->instruction->comparison - MOD_F) ^ (if_true ? ANY_OUTCOME : 0);
    if (!test->read_is_first)
        accepted =
            (accepted & EQUAL) | (accepted & LESS ? GREATER : 0) | (accepted & GREATER ? LESS : 0);
    if (if_true == if_false)
        return NULL;
    struct flag_state *flag = &polling->cause.flag;
    set_condition(flag, type, accepted & ANY_OUTCOME, test->bound);
    polling->has_come =
        flag->value.text[0] && accepted & compare_numbers(type, flag->bits, test->bound);
    return NULL;
}

static struct error *read_vector(const struct lookahead *start, struct polling *polling)
{
    struct flag_state *flag = &polling->cause.flag;
    const unsigned count =
        (unsigned)min_u64(polling->read.instruction->access.size / 4U, MOST_FLAG_WORDS);
    for (unsigned i = 0; i < count; i++) {
        struct lane_operand word;
        TRY(read_word(start, polling, i, &word));
        if (!word.known)
            return NULL;
        flag->words[i] = (uint32_t)word.bits;
    }
    flag->word_count = count;
    return NULL;
}

static struct error *explain_flag(const struct lookahead *start, struct polling *polling)
{
    const struct lane_read *read = &polling->read;
    const unsigned read_words = (read->instruction->access.size + 3U) / 4;
    const unsigned words = read->test_count ? read->test.words : read_words;
    if (words < read_words || read_words > 2)
        TRY(read_vector(start, polling));
    if (words > 2)
        return NULL;
    const struct number_type type = {
        32 * words, read->test_count ? type_has_sign(read->test.instruction->type) : false};
    struct lane_operand low, high = operand_known(0);
    TRY(read_word(start, polling, read->test.word, &low));
    if (words == 2)
        TRY(read_word(start, polling, read->test.word + 1U, &high));
    if (low.known && high.known) {
        const uint64_t bits = high.bits << 32 | low.bits;
        polling->cause.flag.bits = type.has_sign ? (uint64_t)sign_extend(bits, type.bits) : bits;
        polling->cause.flag.value = format_number(type, bits);
    }
    return find_condition(start, polling, type);
}

struct error *polling_explain(const struct lookahead *start, struct polling *polling)
{
    const struct lane_context *context = start->context;
    struct wait_cause *cause = &polling->cause;
    if (cause->kind == WAIT_SPIN) {
        cause->flag = (struct flag_state){0};
        return explain_flag(start, polling);
    }
    struct lane_operand word = {0};
    if (cause->space)
        TRY(dump_value_at(&context->view, cause->space, cause->address, sizeof word.bits, &word));
    cause->mbarrier = word.known ? mbarrier_decode(word.bits, context->code.architecture)
                                 : (struct mbarrier_state){0};
    return NULL;
}
