#include "pack/format/container.h"

/* Each version only adds to the one before, so one reader serves all. */
#define FORMAT_VERSION 2
#define VERSION_AT 8
#define ROLE_AT 10
#define HEADER_SIZE CONTAINER_HEADER_SIZE
#define TRAILER_SIZE 32
#define SIZE_CYCLE 256

static const uint8_t magic[VERSION_AT] = {0x89, 'C', 'U', 'D', 'P', 'A', 'K', '\n'};

/* The header and the trailer side by side, as the checksum in the last bytes covers them. */
struct ends {
    uint8_t bytes[HEADER_SIZE + TRAILER_SIZE];
};

#define CHECKED_SIZE (sizeof(struct ends) - sizeof(uint64_t))

bool container_recognise(struct bytes head)
{
    return head.size >= sizeof magic && memcmp(head.data, magic, sizeof magic) == 0;
}

bool container_starts_as(struct bytes head, enum role role)
{
    return head.size >= HEADER_SIZE && container_recognise(head) &&
           load_u16(head.data + ROLE_AT) == role;
}

struct error *container_load(struct source *file, const struct frame *frame, struct buffer *plain)
{
    SCOPED(coder_release) struct coder coder = {0};
    SCOPED(buffer_release) struct buffer stored = {0};
    TRY(frame_fetch(file, frame, &stored) ?: buffer_resize(plain, frame->size));
    return codec_decode(&coder, buffer_bytes(&stored), (struct bytes){0}, plain->data, plain->size);
}

static struct error *read_ends(struct source *file, struct ends *ends)
{
    if (file->size < sizeof *ends)
        return error_new(ERROR_STORAGE, "damaged: the pack is cut short");
    TRY(source_read(file, 0, ends->bytes, HEADER_SIZE));
    TRY(source_read(file, file->size - TRAILER_SIZE, ends->bytes + HEADER_SIZE, TRAILER_SIZE));
    if (!container_recognise((struct bytes){ends->bytes, HEADER_SIZE}))
        return error_new(ERROR_STORAGE, "damaged: the header is not that of a pack");
    const unsigned version = load_u16(ends->bytes + VERSION_AT);
    if (!version || version > FORMAT_VERSION)
        return error_new(ERROR_UNSUPPORTED,
                         "is in version %u of the pack format: it needs a later cudcore, or is "
                         "damaged",
                         version);
    if (checksum_holds((struct bytes){ends->bytes, CHECKED_SIZE},
                       load_u64(ends->bytes + CHECKED_SIZE)))
        return NULL;
    return error_new(ERROR_STORAGE, "damaged: the pack is cut short, or one of its ends changed");
}

static struct error *find_index(struct source *file, enum role *role, struct frame *index)
{
    struct ends ends = {0};
    TRY(read_ends(file, &ends));
    struct cursor in = cursor_over((struct bytes){ends.bytes, sizeof ends});
    cursor_bytes(&in, ROLE_AT);
    *role = (enum role)cursor_uint(&in, sizeof(uint16_t));
    struct frame frame = {.offset = cursor_uint(&in, sizeof frame.offset)};
    frame.stored_size = (uint32_t)cursor_uint(&in, sizeof frame.stored_size);
    frame.size = (uint32_t)cursor_uint(&in, sizeof frame.size);
    frame.checksum = cursor_uint(&in, sizeof frame.checksum);
    if (*role < ROLE_PACK || *role > ROLE_STORE)
        return error_new(ERROR_UNSUPPORTED, "is a kind of pack that needs a later cudcore");
    if (frame.size > FRAME_LARGEST || frame.stored_size > FRAME_LARGEST_STORED)
        return error_garbled("the trailer");
    if (frame.offset + frame.stored_size != file->size - TRAILER_SIZE)
        return error_new(ERROR_STORAGE, "damaged: bytes were lost from the pack, or added to it");
    *index = frame;
    return NULL;
}

struct error *container_read(struct source *file, enum role *role, struct buffer *index)
{
    struct frame frame = {0};
    return find_index(file, role, &frame) ?: container_load(file, &frame, index);
}

struct error *container_locate_index(struct source *file, uint64_t *offset)
{
    struct frame frame = {0};
    enum role role;
    TRY(find_index(file, &role, &frame));
    *offset = frame.offset;
    return NULL;
}

static struct ends ends_for(enum role role)
{
    struct ends ends = {0};
    memcpy(ends.bytes, magic, sizeof magic);
    store_u16(ends.bytes + VERSION_AT, FORMAT_VERSION);
    store_u16(ends.bytes + ROLE_AT, (uint16_t)role);
    return ends;
}

struct error *container_begin(struct outfile *file, enum role role)
{
    const struct ends ends = ends_for(role);
    return outfile_write(file, ends.bytes, HEADER_SIZE);
}

struct error *container_append(struct outfile *file, struct bytes stored, size_t size,
                               struct frame *frame)
{
    if (size > FRAME_LARGEST || stored.size > FRAME_LARGEST_STORED)
        return error_new(ERROR_LIMIT, "the dump is in too many pieces for one pack");
    *frame = (struct frame){.offset = file->size,
                            .checksum = hash64(stored.data, stored.size),
                            .stored_size = (uint32_t)stored.size,
                            .size = (uint32_t)size};
    return outfile_write(file, stored.data, stored.size);
}

struct error *container_finish(struct outfile *file, enum role role, struct coder *coder,
                               struct bytes index, uint64_t replaced_size)
{
    static const uint8_t padding[SIZE_CYCLE];
    SCOPED(buffer_release) struct buffer stored = {0};
    struct frame frame = {0};
    TRY(codec_encode(coder, &(struct codec_input){.bytes = index}, &stored));
    const uint64_t unpadded = file->size + stored.size + TRAILER_SIZE;
    if (replaced_size)
        TRY(outfile_write(file, padding, (replaced_size + 1 - unpadded) % SIZE_CYCLE));
    TRY(container_append(file, buffer_bytes(&stored), index.size, &frame));
    struct ends ends = ends_for(role);
    uint8_t *trailer = ends.bytes + HEADER_SIZE;
    store_u64(trailer, frame.offset);
    store_u32(trailer + 8, frame.stored_size);
    store_u32(trailer + 12, frame.size);
    store_u64(trailer + 16, frame.checksum);
    store_u64(ends.bytes + CHECKED_SIZE, hash64(ends.bytes, CHECKED_SIZE));
    return outfile_write(file, trailer, TRAILER_SIZE);
}
