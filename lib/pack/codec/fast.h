/*
 * The fast codec for GPU code; this header is what its encoder and decoder share. As in LZ77, each
 * instruction is predicted from the instruction at the current distance before it. Exact hits are
 * only counted. A miss stores a move, which picks a better prediction, and the bytes that still
 * differ.
 */
#pragma once

#include "pack/codec/instruction.h"
#include "pack/codec/part.h"

/* How a miss chooses the instruction that it is predicted from. Part of the format. */
enum move {
    MOVE_STAY,
    MOVE_RETURN, /* to the distance before the last change */
    MOVE_JUMP,   /* to a given distance, and forget the renaming */
    MOVE_BORROW, /* the instruction at a given distance, as it is and for this once */
    MOVE_RECALL, /* likewise the last miss with a given opcode */
    MOVE_STEP,   /* this and the following: to a distance nearby */
    MOVE_COUNT = 16
};

/* The steps are -5 to -1, then 1 to 6. */
#define STEP_LEAST (-5)
#define STEP_MOST 6

static inline int32_t move_step(enum move move)
{
    const int32_t step = (int32_t)(move - MOVE_STEP) + STEP_LEAST;
    return step + (step >= 0);
}

/*
 * A token holds a move and the number of hits before it. If there are LONG_RUN hits or more, the
 * excess is in STREAM_RUNS.
 */
#define LONG_RUN 15

#define DISTANCE_WIDTH 3
#define FAMILY_LIMIT 16
#define MASK_WIDTH 2

/* Each stream has statistics of its own, which is what makes order-0 coding enough. */
enum stream {
    STREAM_TOKENS,
    STREAM_RUNS,
    STREAM_DECLARATIONS,
    STREAM_RECALLS,
    STREAM_DISTANCES,
    STREAM_MASKS = STREAM_DISTANCES + 2 * DISTANCE_WIDTH,
    STREAM_LITERALS = STREAM_MASKS + MASK_WIDTH * FAMILY_LIMIT,
    STREAM_COUNT = STREAM_LITERALS + INSTRUCTION_SIZE * FAMILY_LIMIT
};

static inline size_t distance_stream(enum move move, unsigned byte)
{
    return STREAM_DISTANCES + 2 * byte + (move == MOVE_BORROW);
}

static inline size_t mask_stream(unsigned family, unsigned byte)
{
    return STREAM_MASKS + byte * FAMILY_LIMIT + family;
}

static inline size_t literal_stream(unsigned family, unsigned place)
{
    return STREAM_LITERALS + place * FAMILY_LIMIT + family;
}

struct error *streams_encode(struct coder *coder, const struct buffer streams[STREAM_COUNT],
                             struct buffer *out);

/* Decodes streams of at most `most` bytes in all into `room`. */
struct error *streams_decode(struct coder *coder, struct cursor *in, size_t most,
                             struct buffer *room, struct cursor streams[STREAM_COUNT]);

/* Only the first so many opcodes that a frame declares have a number, and can be recalled. */
#define RECALL_COUNT 255

/* The state that the encoder and the decoder keep in step. */
struct predictor {
    uint32_t distance, former_distance;
    struct renaming renaming;
    uint8_t operands[OPCODE_COUNT]; /* 0 until the opcode is declared */
    struct declared {
        bool is_declared;
        uint8_t family;
        uint8_t number; /* RECALL_COUNT if it has none */
    } opcodes[OPCODE_COUNT];
    unsigned numbered;
    uint32_t last_miss[RECALL_COUNT + 1]; /* by number */
};

static inline struct instruction predictor_rename(const struct predictor *predictor,
                                                  struct instruction source)
{
    const uint8_t operands = predictor->operands[instruction_opcode(source)];
    return renaming_apply(&predictor->renaming, operands, source);
}

/* Changes the distance, for a move that does. */
static inline void predictor_move(struct predictor *predictor, enum move move, uint32_t distance)
{
    if (move == MOVE_JUMP)
        renaming_reset(&predictor->renaming);
    predictor->former_distance = predictor->distance;
    predictor->distance = distance;
}

static inline void predictor_declare(struct predictor *predictor, unsigned opcode, uint8_t operands,
                                     uint8_t family)
{
    predictor->operands[opcode] = operands;
    predictor->opcodes[opcode] = (struct declared){true, family, (uint8_t)predictor->numbered};
    predictor->numbered += predictor->numbered < RECALL_COUNT;
}

/* Takes note of the miss at `index`, whose opcode has been declared. */
static inline void predictor_learn(struct predictor *predictor, const uint8_t *code, uint32_t index,
                                   struct instruction actual)
{
    const unsigned opcode = instruction_opcode(actual);
    renaming_learn(&predictor->renaming, predictor->operands[opcode],
                   instruction_load(code, index - predictor->distance), actual);
    predictor->last_miss[predictor->opcodes[opcode].number] = index;
}

struct error *fast_encode(struct coder *coder, struct code_window window, struct buffer *out);
struct error *fast_decode(struct coder *coder, struct cursor *in, struct code_window window);
