/* The model, which is the same in both directions. Every context here is part of the format. */
#include "pack/codec/best.h"

#include "base/alloc.h"
#include "pack/codec/best_match.h"
#include "pack/codec/mixer.h"
#include "pack/codec/opcodes.h"

/* There are 2^bits counters: 32 to 64 for each instruction, within these bounds. */
#define COUNTER_BITS_LEAST 16
#define COUNTER_BITS_MOST 22
#define COUNTER_BITS_MORE 5

/* The counters for half a byte lie together, so that it costs one cache miss. */
#define NIBBLE_COUNTERS 16

#define OPCODE_WIDTH 2
#define FIRST_SCHEDULING_PLACE 12
#define BYTE_CONTEXTS 5
#define LITERAL_CONTEXTS 4
#define GUESS_COUNT 3

/* The order in which bytes are coded: modifiers predict operands, and sources the destination. */
static const uint8_t places_after_opcode[] = {9, 11, 10, 7, 6, 5, 4, 3, 8, 2, 12, 15, 14, 13};

/* Each kind of decision has its own tags, which keep its contexts apart in the counter table. */
enum first_tag {
    TAGS_HIT = 0,
    TAGS_BYTE = 8,
    TAGS_LITERAL = 16,
    TAG_LIMIT = 32
};

struct model {
    struct code_window window;
    struct mixer mixer;
    struct matcher matcher;
    counter *counters;
    unsigned counter_bits;
    uint32_t run;      /* hits since the last miss */
    uint32_t outcomes; /* a bit for each instruction before, set for a hit */
    bool is_declared[OPCODE_COUNT];
    uint8_t deltas[INSTRUCTION_SIZE]; /* by which the last literal at each place was off */
    struct weights hit_weights;
    struct weights byte_weights[INSTRUCTION_SIZE][LIKENESS_COUNT];
    struct weights literal_weights[INSTRUCTION_SIZE][LIKENESS_COUNT];
    counter guess_counters[INSTRUCTION_SIZE][GUESS_COUNT][8][3][4];
};

/* A miss, while its bytes are coded. */
struct miss {
    struct instruction actual; /* a decoder fills it in */
    struct instruction previous;
    struct instruction source, other, last; /* to predict from; and two more opinions */
    enum match_likeness likeness;
    uint8_t operands; /* the operands to rename */
    uint64_t opcode;  /* as far as it is known */
    uint64_t mask;    /* the places so far that were not as predicted */
    uint64_t prefix;  /* a hash of the bytes so far */
};

static inline size_t counter_index(const struct model *model, unsigned tag, uint64_t context)
{
    return hash_bits(context * TAG_LIMIT + tag, model->counter_bits);
}

/* 0 to 15, by the logarithm. */
static inline uint64_t magnitude(uint32_t number)
{
    return number ? min_u64(32 - (unsigned)__builtin_clz(number), 15) : 0;
}

/* Finds the counters of a decision's contexts, and starts to fetch them. */
__attribute__((always_inline)) static inline void find_counters(const struct model *model,
                                                                enum first_tag tag,
                                                                const uint64_t contexts[],
                                                                unsigned count, counter *counters[])
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++) {
        counters[i] = &model->counters[counter_index(model, tag + i, contexts[i])];
        __builtin_prefetch(counters[i]);
    }
}

/* Returns 0 if `guess` does not start with the bits coded so far, else 1 plus its next bit. */
static inline unsigned next_of_guess(uint8_t guess, unsigned partial, unsigned known)
{
    const unsigned start = (guess + 256U) >> (7 - known);
    return start / 2 == partial ? 1 + start % 2 : 0;
}

static uint8_t code_literal(struct model *model, const struct miss *miss, unsigned place,
                            uint8_t predicted)
{
    const uint64_t field = miss->opcode << 4 | place;
    const uint64_t contexts[LITERAL_CONTEXTS] = {
        field,
        miss->prefix << 4 | place,
        field << 8 | predicted,
        (field << 12 | instruction_opcode(miss->previous)) << 8 |
            instruction_byte(miss->last, place),
    };
    const uint8_t guesses[GUESS_COUNT] = {
        instruction_byte(miss->other, place),
        (uint8_t)(predicted + model->deltas[place]),
        instruction_byte(miss->previous, place_operand(place) < OPERAND_COUNT ? 2 : place),
    };
    const uint8_t actual = instruction_byte(miss->actual, place);
    counter *nibbles[LITERAL_CONTEXTS], *counters[LITERAL_CONTEXTS + GUESS_COUNT];
    unsigned partial = 1; /* the bits so far, after a leading 1 */
#pragma GCC unroll 8
    for (unsigned known = 0; known < 8; known++) {
        const unsigned node = 1U << known % 4 | partial % (1U << known % 4);
#pragma GCC unroll 4
        for (unsigned i = 0; i < LITERAL_CONTEXTS; i++) {
            if (known % 4 == 0) {
                const size_t at =
                    counter_index(model, TAGS_LITERAL + i, contexts[i] << 5 | partial);
                nibbles[i] = &model->counters[at - at % NIBBLE_COUNTERS];
            }
            counters[i] = &nibbles[i][node];
        }
        const bool as_predicted = next_of_guess(predicted, partial, known);
#pragma GCC unroll 3
        for (unsigned i = 0; i < GUESS_COUNT; i++)
            counters[LITERAL_CONTEXTS + i] =
                &model->guess_counters[place][i][known][next_of_guess(guesses[i], partial, known)]
                                      [as_predicted + 2 * (guesses[i] == predicted)];
        partial +=
            partial + mixer_code(&model->mixer, &model->literal_weights[place][miss->likeness],
                                 counters, COUNT_OF(counters), actual >> (7 - known) & 1);
    }
    model->deltas[place] = (uint8_t)(partial - predicted);
    return (uint8_t)partial;
}

static inline enum bank bank_at(const struct miss *miss, unsigned place)
{
    return operand_bank(miss->operands, place_operand(place));
}

static inline uint64_t prefix_after(uint64_t prefix, uint8_t byte)
{
    return hash_bits(prefix + byte + 1, 32);
}

/* What it takes to code whether a byte is as predicted. */
struct byte_prediction {
    uint8_t byte;
    counter *counters[BYTE_CONTEXTS];
};

/* `prefix` is the hash of the bytes before this one. */
__attribute__((always_inline)) static inline void predict_byte(const struct model *model,
                                                               const struct miss *miss,
                                                               unsigned place, uint64_t prefix,
                                                               struct byte_prediction *prediction)
{
    const uint8_t from = instruction_byte(miss->source, place);
    const uint8_t predicted = from ^ model->matcher.renaming.flips[bank_at(miss, place)][from];
    const uint64_t field = miss->opcode << 4 | place;
    const uint64_t agreement = (instruction_byte(miss->other, place) == predicted) * 4U +
                               (instruction_byte(miss->last, place) == predicted) * 2U +
                               (from == predicted);
    const uint64_t before =
        place >= FIRST_SCHEDULING_PLACE
            ? miss->previous.high >> 40
            : instruction_opcode(miss->previous) << 8 | instruction_byte(miss->previous, 2);
    const uint64_t situation = (place * LIKENESS_COUNT + miss->likeness) * 2 + !miss->mask;
    const uint64_t contexts[BYTE_CONTEXTS] = {
        (field << 2 | miss->likeness) << 16 | miss->mask,
        (field << 8 | predicted) << 3 | agreement,
        (prefix << 4 | place) << 8 | predicted,
        (situation << 3 | agreement) << 4 | model->outcomes % 16,
        (field << 8 | predicted) << 24 | before,
    };
    prediction->byte = predicted;
    find_counters(model, TAGS_BYTE, contexts, BYTE_CONTEXTS, prediction->counters);
}

/* Returns whether the byte was as predicted. */
static bool code_byte(struct model *model, struct miss *miss, unsigned place,
                      const struct byte_prediction *prediction)
{
    uint8_t byte = prediction->byte;
    const bool differs =
        mixer_code(&model->mixer, &model->byte_weights[place][miss->likeness], prediction->counters,
                   BYTE_CONTEXTS, instruction_byte(miss->actual, place) != byte);
    if (differs) {
        byte = code_literal(model, miss, place, byte);
        miss->mask |= 1U << place;
        renaming_set(&model->matcher.renaming, bank_at(miss, place),
                     instruction_byte(miss->source, place), byte);
    }
    instruction_set_byte(&miss->actual, place, byte);
    miss->prefix = prefix_after(miss->prefix, byte);
    return !differs;
}

/* Most bytes are as predicted, so the next one's counters are fetched as if this one were. */
static void code_bytes(struct model *model, struct miss *miss, const uint8_t places[], size_t count)
{
    struct byte_prediction predictions[2];
    bool prepared = false;
    for (size_t i = 0; i < count; i++) {
        struct byte_prediction *prediction = &predictions[i % 2];
        if (!prepared)
            predict_byte(model, miss, places[i], miss->prefix, prediction);
        if (i + 1 < count)
            predict_byte(model, miss, places[i + 1], prefix_after(miss->prefix, prediction->byte),
                         &predictions[(i + 1) % 2]);
        prepared = code_byte(model, miss, places[i], prediction);
    }
}

static void code_declaration(struct model *model, unsigned opcode)
{
    const uint8_t guess = opcode_operands(opcode);
    for (unsigned bit = 1; bit <= UINT8_MAX; bit *= 2)
        if (arithmetic_code(&model->mixer.arithmetic, CERTAIN / 2, guess & bit))
            model->matcher.operands[opcode] |= (uint8_t)bit;
    model->is_declared[opcode] = true;
}

static struct instruction code_miss(struct model *model, uint32_t index, struct instruction actual)
{
    const struct matcher *matcher = &model->matcher;
    const uint8_t *code = model->window.code;
    struct miss miss = {
        .actual = actual,
        .previous = instruction_load(code, index - 1),
        .source = instruction_load(code, index - matcher->distance),
        .other = instruction_load(code, matcher->candidates[KEY_FEW_SHAPES]),
        .last = instruction_load(code, matcher->candidates[KEY_FEW_VALUES]),
    };
    for (uint8_t place = 0; place < OPCODE_WIDTH; place++) {
        code_bytes(model, &miss, &place, 1);
        miss.opcode = place ? instruction_opcode(miss.actual) : instruction_byte(miss.actual, 0);
    }
    const unsigned opcode = instruction_opcode(miss.actual);
    if (!model->is_declared[opcode])
        code_declaration(model, opcode);
    uint32_t source;
    miss.likeness = matcher_find(matcher, index, opcode, &source);
    miss.source = instruction_load(code, source);
    miss.other = instruction_load(code, matcher_find_other(matcher, opcode, source));
    miss.last = instruction_load(code, matcher->last_with[opcode]);
    miss.operands = miss.likeness <= LIKE_NEARBY ? matcher->operands[opcode] : 0;
    code_bytes(model, &miss, places_after_opcode, COUNT_OF(places_after_opcode));
    return miss.actual;
}

static bool code_hit(struct model *model, uint32_t index, struct instruction predicted, bool hit)
{
    const struct matcher *matcher = &model->matcher;
    const uint64_t opcode = instruction_opcode(predicted), run = magnitude(model->run);
    uint64_t agreement = 0;
#pragma GCC unroll 4
    for (enum match_key key = 0; key < KEY_COUNT; key++) {
        const struct instruction other = instruction_load(matcher->code, matcher->candidates[key]);
        agreement = agreement * 4 + instruction_equal(other, predicted) +
                    (instruction_opcode(other) == opcode);
    }
    const uint64_t value = instruction_hash(predicted);
    const uint64_t contexts[] = {
        opcode << 4 | run,
        agreement << 4 | model->outcomes % 16,
        run << 4 | magnitude(matcher->mismatch),
        value,
        value << 16 ^ instruction_hash(instruction_load(matcher->code, index - 1)),
    };
    counter *counters[COUNT_OF(contexts)];
    find_counters(model, TAGS_HIT, contexts, COUNT_OF(contexts), counters);
    return mixer_code(&model->mixer, &model->hit_weights, counters, COUNT_OF(counters), hit);
}

static void disassembly_instruction(struct model *model, uint32_t index)
{
    struct matcher *matcher = &model->matcher;
    uint8_t *decoded = model->window.room;
    const struct instruction source = instruction_load(matcher->code, index - matcher->distance);
    const struct instruction predicted =
        renaming_apply(&matcher->renaming, matcher->operands[instruction_opcode(source)], source);
    struct instruction actual = decoded ? predicted : instruction_load(matcher->code, index);
    const bool hit = code_hit(model, index, predicted, instruction_equal(predicted, actual));
    if (!hit)
        actual = code_miss(model, index, actual);
    if (decoded)
        instruction_store(decoded, index, actual);
    model->run = hit ? model->run + 1 : 0;
    model->outcomes = model->outcomes << 1 | hit;
    matcher_add(matcher, index);
    if (!hit)
        matcher_review(matcher, index + 1);
}

static struct error *code_all(struct coder *coder, struct code_window window,
                              struct arithmetic arithmetic)
{
    OWNED(free) struct model *model = NULL;
    TRY(ALLOC(&model, 1));
    model->counter_bits = COUNTER_BITS_LEAST;
    while (model->counter_bits < COUNTER_BITS_MOST &&
           (window.end - window.first) >> (model->counter_bits - COUNTER_BITS_MORE))
        model->counter_bits++;
    TRY(buffer_renew(&coder->planes, sizeof(counter) << model->counter_bits));
    model->counters = memset(coder->planes.data, 0, coder->planes.size);
    model->window = window;
    model->matcher.code = window.code;
    model->matcher.distance = window.first;
    mixer_init(&model->mixer, arithmetic);
    for (uint32_t index = 0; index < window.first; index++)
        matcher_add(&model->matcher, index);
    for (uint32_t index = window.first; index < window.end; index++) {
        disassembly_instruction(model, index);
        if (arithmetic.in && arithmetic.in->failed)
            break;
    }
    return arithmetic_finish(&model->mixer.arithmetic) ? NULL : error_garbled("a frame of code");
}

struct error *best_encode(struct coder *coder, struct code_window window, struct buffer *out)
{
    window.room = NULL;
    return code_all(coder, window, arithmetic_encoder(out));
}

struct error *best_decode(struct coder *coder, struct cursor *in, struct code_window window)
{
    return code_all(coder, window, arithmetic_decoder(in));
}
