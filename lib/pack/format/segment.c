#include "pack/format/segment.h"

#include "base/limits.h"
#include "pack/codec/part.h"

#define SEGMENT_FULL KIB(96)
#define SEGMENT_LARGEST KIB(128)

/*
 * Stored operations have a fourth kind: a copy that goes on where the last one left off. A copy
 * with an addend has a size of 0 there, and the addend among the literal bytes.
 */
#define OP_RESUME 3
#define KIND_BITS 2

bool op_continues(const struct op *op, const struct op *next)
{
    return op->kind == next->kind && op->frame == next->frame && !op->addend && !next->addend &&
           (op->kind == OP_ZERO || op->offset + op->size == next->offset);
}

/*
 * Tracks where an OP_RESUME would continue. A literal replaces bytes of the frame, as a patch does,
 * and so advances the position. Zeros were never stored in the frame, and do not.
 */
static void track(struct op *resumed, const struct op *op)
{
    if (op->kind == OP_COPY)
        *resumed = *op;
    if (op->kind != OP_ZERO)
        resumed->offset += (uint32_t)op->size;
}

static bool is_possible(const struct segment *segment, const struct op *op)
{
    if (!op->size || op->size > LIMIT_DUMP_SIZE)
        return false;
    return op->kind != OP_COPY ||
           (op->frame < segment->frames.count &&
            range_fits(op->offset, op->size, segment->frames.items[op->frame].size));
}

static struct error *parse_ops(struct cursor in, struct segment *segment)
{
    struct op resumed = {0};
    struct cursor literals = cursor_over(segment->literals);
    while (in.left) {
        const uint64_t word = cursor_varint(&in), kind = word % (1U << KIND_BITS);
        struct op op = {kind == OP_RESUME ? OP_COPY : (enum op_kind)kind,
                        .size = word >> KIND_BITS};
        if (kind == OP_LITERAL) {
            op.offset = (uint32_t)(segment->literals.size - literals.left);
            cursor_bytes(&literals, op.size);
        } else if (kind == OP_COPY) {
            op.frame = (uint32_t)cursor_varint_up_to(&in, UINT32_MAX);
            op.offset = (uint32_t)cursor_varint_up_to(&in, UINT32_MAX);
        } else if (kind == OP_RESUME) {
            op.frame = resumed.frame;
            op.offset = resumed.offset;
        }
        if (op.kind == OP_COPY && !op.size) {
            op.size = OP_WORD_SIZE;
            op.addend = (uint32_t)cursor_uint(&literals, OP_WORD_SIZE);
        }
        if (in.failed || literals.failed || !is_possible(segment, &op))
            return error_garbled("a segment");
        TRY(VECTOR_PUSH(&segment->ops, (struct placed_op){segment->size, op}));
        segment->size += op.size;
        track(&resumed, &op);
    }
    return literals.left ? error_garbled("a segment") : NULL;
}

struct error *segment_parse(struct bytes bytes, const struct store_list *files,
                            struct segment *segment)
{
    struct cursor in = cursor_over(bytes);
    struct cursor frames = cursor_over(cursor_bytes(&in, cursor_varint(&in)));
    const struct cursor ops = cursor_over(cursor_bytes(&in, cursor_varint(&in)));
    segment->literals = cursor_bytes(&in, in.left);
    if (in.failed || bytes.size > SEGMENT_LARGEST)
        return error_garbled("a segment");
    while (cursor_has_more(&frames))
        TRY(VECTOR_PUSH(&segment->frames, frame_parse(&frames, files)));
    return frames.failed ? error_garbled("a segment") : parse_ops(ops, segment);
}

void segment_release(struct segment *segment)
{
    free(segment->frames.items);
    free(segment->ops.items);
}

static void encode_pending(const struct segment_writer *writer, struct buffer *out)
{
    const struct op *op = &writer->pending;
    if (!op->size)
        return;
    const bool resumes = op->kind == OP_COPY && op->frame == writer->resumed.frame &&
                         op->offset == writer->resumed.offset;
    const uint64_t size = op->addend ? 0 : op->size;
    buffer_varint(out, size << KIND_BITS | (resumes ? OP_RESUME : op->kind));
    if (op->kind == OP_COPY && !resumes) {
        buffer_varint(out, op->frame);
        buffer_varint(out, op->offset);
    }
}

static struct error *renumber(struct segment_writer *writer, struct op *op,
                              const struct frame *frame, struct store_list *files)
{
    const struct hash128 key = map_key(op->frame, 0);
    size_t number = writer->numbers.count;
    if (!map_get(&writer->numbers, key, &number))
        TRY(map_put(&writer->numbers, key, number)
                ?: frame_describe(frame, files, &writer->frames));
    op->frame = (uint32_t)number;
    return NULL;
}

static struct error *append_op(struct segment_writer *writer, struct op op,
                               const struct frame *frame, const uint8_t *literal,
                               struct store_list *files)
{
    if (op.kind == OP_COPY)
        TRY(renumber(writer, &op, frame, files));
    if (op.kind == OP_LITERAL) {
        op.offset = (uint32_t)writer->literals.size;
        buffer_append(&writer->literals, literal, op.size);
    }
    if (op.addend)
        buffer_uint(&writer->literals, op.addend, OP_WORD_SIZE);
    const bool continues = op_continues(&writer->pending, &op);
    if (!continues)
        encode_pending(writer, &writer->ops);
    TRY(buffer_check(&writer->literals) ?: buffer_check(&writer->ops));
    writer->size += op.size;
    if (continues) {
        writer->pending.size += op.size;
    } else {
        track(&writer->resumed, &writer->pending);
        writer->pending = op;
    }
    return NULL;
}

struct error *segment_add(struct segment_writer *writer, struct op op, const struct frame *frame,
                          const uint8_t *literal, struct store_list *files)
{
    const size_t frames = writer->frames.size, ops = writer->ops.size;
    const size_t literals = writer->literals.size;
    struct error *error = append_op(writer, op, frame, literal, files);
    if (error) {
        writer->frames.size = frames;
        writer->ops.size = ops;
        writer->literals.size = literals;
    }
    return error;
}

bool segment_is_full(const struct segment_writer *writer)
{
    return writer->frames.size + writer->ops.size + writer->literals.size >= SEGMENT_FULL;
}

struct error *segment_encode(const struct segment_writer *writer, struct buffer *out)
{
    SCOPED(buffer_release) struct buffer last = {0};
    encode_pending(writer, &last);
    out->size = 0;
    buffer_varint(out, writer->frames.size);
    buffer_append(out, writer->frames.data, writer->frames.size);
    buffer_varint(out, writer->ops.size + last.size);
    buffer_append(out, writer->ops.data, writer->ops.size);
    buffer_append(out, last.data, last.size);
    buffer_append(out, writer->literals.data, writer->literals.size);
    return buffer_check(&last) ?: buffer_check(out);
}

void segment_writer_release(struct segment_writer *writer)
{
    buffer_release(&writer->frames);
    buffer_release(&writer->ops);
    buffer_release(&writer->literals);
    map_release(&writer->numbers);
    *writer = (struct segment_writer){0};
}
