#include "pack/format/frame.h"

struct store_name store_name_parse(struct cursor *in)
{
    struct store_name name = {.category = cursor_u8(in)};
    cursor_copy(in, name.id, sizeof name.id);
    in->failed |= !name.category || name.category >= CATEGORY_COUNT;
    return name;
}

void store_name_encode(struct store_name name, struct buffer *out)
{
    buffer_u8(out, name.category);
    buffer_append(out, name.id, sizeof name.id);
}

static struct hash128 key_of(struct store_name name)
{
    return hash128(&name, sizeof name);
}

struct error *store_list_add(struct store_list *list, struct store_name name, size_t *number)
{
    if (map_get(&list->numbers, key_of(name), number))
        return NULL;
    TRY(VECTOR_PUSH(&list->names, name));
    *number = list->names.count;
    return map_put(&list->numbers, key_of(name), *number);
}

struct error *store_list_put(struct store_list *list, struct store_name name)
{
    size_t number;
    return store_list_add(list, name, &number);
}

struct error *store_list_merge(struct store_list *list, const struct store_list *from)
{
    VECTOR_EACH (name, &from->names)
        TRY(store_list_put(list, *name));
    return NULL;
}

bool store_list_has(const struct store_list *list, struct store_name name)
{
    return map_has(&list->numbers, key_of(name));
}

size_t store_list_number(const struct store_list *list, struct store_name name)
{
    size_t number;
    return map_get(&list->numbers, key_of(name), &number) ? number : 0;
}

bool store_list_overlaps(const struct store_list *a, const struct store_list *b)
{
    VECTOR_EACH (name, &a->names)
        if (store_list_has(b, *name))
            return true;
    return false;
}

void store_list_release(struct store_list *list)
{
    free(list->names.items);
    map_release(&list->numbers);
}

struct error *frame_describe(const struct frame *frame, struct store_list *files,
                             struct buffer *out)
{
    size_t number = 0;
    if (files && frame->file.category)
        TRY(store_list_add(files, frame->file, &number));
    buffer_varint(out, number);
    buffer_varint(out, frame->offset);
    buffer_varint(out, frame->stored_size);
    buffer_varint(out, frame->size);
    buffer_uint(out, frame->checksum, sizeof frame->checksum);
    return buffer_check(out);
}

struct frame frame_parse(struct cursor *in, const struct store_list *files)
{
    struct frame frame = {0};
    const size_t number = cursor_varint_up_to(in, files ? files->names.count : 0);
    if (files && number)
        frame.file = files->names.items[number - 1];
    frame.offset = cursor_varint(in);
    frame.stored_size = (uint32_t)cursor_varint_up_to(in, FRAME_LARGEST_STORED);
    frame.size = (uint32_t)cursor_varint_up_to(in, FRAME_LARGEST);
    frame.checksum = cursor_uint(in, sizeof frame.checksum);
    return frame;
}

struct hash128 frame_key(const struct frame *frame)
{
    return hash128_chain_number(key_of(frame->file), frame->offset);
}

bool frame_equal(const struct frame *a, const struct frame *b)
{
    return a->checksum == b->checksum && a->offset == b->offset && a->size == b->size &&
           a->stored_size == b->stored_size && memcmp(&a->file, &b->file, sizeof a->file) == 0;
}

bool checksum_holds(struct bytes bytes, uint64_t checksum)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return true; /* or no mutation would ever reach a parser */
#else
    return hash64(bytes.data, bytes.size) == checksum;
#endif
}

struct error *frame_check(const struct frame *frame, struct bytes stored)
{
    if (checksum_holds(stored, frame->checksum))
        return NULL;
    return error_new(ERROR_STORAGE,
                     "damaged: checksum mismatch in the %" PRIu32 " bytes at offset %" PRIu64,
                     frame->stored_size, frame->offset);
}

struct error *frame_fetch(struct source *file, const struct frame *frame, struct buffer *stored)
{
    if (!range_fits(frame->offset, frame->stored_size, file->size))
        return error_new(ERROR_STORAGE, "damaged: the file ends before byte %" PRIu64,
                         frame->offset + frame->stored_size);
    TRY(source_load(file, frame->offset, frame->stored_size, stored));
    return frame_check(frame, buffer_bytes(stored));
}
