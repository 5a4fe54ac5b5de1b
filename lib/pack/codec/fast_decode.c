#include "pack/codec/fast.h"

#include "base/alloc.h"

/* No instruction can use more bytes of the streams than this. */
#define MOST_PER_INSTRUCTION 24

struct decoder {
    struct predictor predictor;
    struct cursor streams[STREAM_COUNT];
    bool failed; /* for a value out of range; the streams know when they ran out */
};

static inline uint8_t take(struct decoder *decoder, size_t stream)
{
    struct cursor *from = &decoder->streams[stream];
    if (__builtin_expect(!from->left, false)) {
        decoder->failed = true;
        return 0;
    }
    from->left--;
    return *from->data++;
}

/*
 * Returns `distance` if it leads to an earlier instruction. Otherwise marks the decoder as failed,
 * and returns a distance that is safe to use.
 */
static inline uint32_t checked(struct decoder *decoder, uint32_t index, uint32_t distance)
{
    const bool valid = distance - 1 < index;
    decoder->failed |= !valid;
    return valid ? distance : 1;
}

static inline uint32_t take_distance(struct decoder *decoder, enum move move)
{
    uint32_t distance = 0;
#pragma GCC unroll 3
    for (unsigned byte = 0; byte < DISTANCE_WIDTH; byte++)
        distance |= (uint32_t)take(decoder, distance_stream(move, byte)) << 8 * byte;
    return distance;
}

/* Makes the move, and gives its prediction. */
static inline struct instruction take_move(struct decoder *decoder, const uint8_t *code,
                                           uint32_t index, enum move move)
{
    struct predictor *predictor = &decoder->predictor;
    if (move == MOVE_RECALL) {
        const uint8_t number = take(decoder, STREAM_RECALLS);
        decoder->failed |= number >= predictor->numbered;
        return instruction_load(code, predictor->last_miss[number]);
    }
    if (move == MOVE_BORROW)
        return instruction_load(code,
                                index - checked(decoder, index, take_distance(decoder, move)));
    if (move != MOVE_STAY) {
        const uint32_t distance = move == MOVE_JUMP ? take_distance(decoder, move)
                                  : move == MOVE_RETURN
                                      ? predictor->former_distance
                                      : predictor->distance + (uint32_t)move_step(move);
        predictor_move(predictor, move, checked(decoder, index, distance));
    }
    return predictor_rename(predictor, instruction_load(code, index - predictor->distance));
}

static inline struct instruction take_differences(struct decoder *decoder,
                                                  struct instruction instruction)
{
    const unsigned family = decoder->predictor.opcodes[instruction_opcode(instruction)].family;
    unsigned mask = take(decoder, mask_stream(family, 0));
    mask |= (unsigned)take(decoder, mask_stream(family, 1)) << 8;
    for (; mask; mask &= mask - 1) {
        const unsigned place = (unsigned)__builtin_ctz(mask);
        instruction_set_byte(&instruction, place, take(decoder, literal_stream(family, place)));
    }
    return instruction;
}

static void take_declaration(struct decoder *decoder, unsigned opcode)
{
    const uint8_t operands = take(decoder, STREAM_DECLARATIONS);
    const uint8_t family = take(decoder, STREAM_DECLARATIONS);
    decoder->failed |= family >= FAMILY_LIMIT;
    predictor_declare(&decoder->predictor, opcode, operands, family % FAMILY_LIMIT);
}

static inline void take_miss(struct decoder *decoder, uint8_t *code, uint32_t index, enum move move)
{
    const struct instruction actual =
        take_differences(decoder, take_move(decoder, code, index, move));
    instruction_store(code, index, actual);
    if (!decoder->predictor.opcodes[instruction_opcode(actual)].is_declared)
        take_declaration(decoder, instruction_opcode(actual));
    predictor_learn(&decoder->predictor, code, index, actual);
}

static inline void copy_hits(const struct predictor *predictor, uint8_t *code, uint32_t index,
                             uint32_t count)
{
    const uint32_t distance = predictor->distance;
    for (size_t at = index; at < (size_t)index + count; at++)
        instruction_store(code, at,
                          predictor_rename(predictor, instruction_load(code, at - distance)));
}

static bool decode_tokens(struct decoder *decoder, struct code_window window)
{
    for (uint32_t index = window.first; index < window.end && !decoder->failed; index++) {
        const uint8_t token = take(decoder, STREAM_TOKENS);
        uint32_t hits = token / MOVE_COUNT;
        if (hits == LONG_RUN)
            hits += (uint32_t)cursor_varint_up_to(&decoder->streams[STREAM_RUNS], window.end);
        if (hits > window.end - index)
            return false;
        copy_hits(&decoder->predictor, window.room, index, hits);
        index += hits;
        if (index < window.end)
            take_miss(decoder, window.room, index, token % MOVE_COUNT);
        else
            decoder->failed |= token % MOVE_COUNT != MOVE_STAY;
    }
    for (size_t i = 0; i < STREAM_COUNT; i++)
        decoder->failed |= !cursor_ended_cleanly(&decoder->streams[i]);
    return !decoder->failed;
}

struct error *fast_decode(struct coder *coder, struct cursor *in, struct code_window window)
{
    OWNED(free) struct decoder *decoder = NULL;
    TRY(ALLOC(&decoder, 1));
    const size_t most = (size_t)(window.end - window.first) * MOST_PER_INSTRUCTION;
    TRY(streams_decode(coder, in, most, &coder->planes, decoder->streams));
    decoder->predictor.distance = decoder->predictor.former_distance = window.first;
    return decode_tokens(decoder, window) ? NULL : error_garbled("a frame of code");
}
