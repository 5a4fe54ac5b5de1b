#include "pack/archive/patches.h"

#include "pack/format/mend.h"
#include "pack/format/reader.h"

struct patch {
    uint64_t start; /* in the scratch file */
    uint32_t size;
    extent_list known;
};

struct patches {
    const struct store *store;
    int scratch;
    uint64_t scratch_size;
    VECTOR(struct patch) list;
    struct map indexes; /* by frame_key */
};

struct error *patches_new(const struct store *store, struct patches **created)
{
    TRY(ALLOC(created, 1));
    **created = (struct patches){store, -1};
    return NULL;
}

void patches_free(struct patches *patches)
{
    if (!patches)
        return;
    fd_close(&patches->scratch);
    VECTOR_EACH (patch, &patches->list)
        free(patch->known.items);
    free(patches->list.items);
    map_release(&patches->indexes);
    free(patches);
}

static struct patch *patch_for(const struct patches *patches, const struct frame *frame)
{
    size_t index;
    if (!map_get(&patches->indexes, frame_key(frame), &index))
        return NULL;
    return patches->list.items[index].size == frame->size ? &patches->list.items[index] : NULL;
}

static struct error *add_patch(struct patches *patches, const struct frame *frame)
{
    if (patches->scratch < 0)
        TRY(file_open_scratch(&patches->scratch));
    TRY(VECTOR_PUSH(&patches->list, (struct patch){patches->scratch_size, frame->size}));
    patches->scratch_size += frame->size;
    TRY(file_set_size(patches->scratch, patches->scratch_size));
    return map_put(&patches->indexes, frame_key(frame), patches->list.count - 1);
}

struct lesson {
    struct patches *patches;
    const extent_list *holes;
    struct source *dump;
    struct buffer bytes;
};

static void lesson_release(struct lesson *lesson)
{
    buffer_release(&lesson->bytes);
}

static struct error *learn_copy(void *context, const struct copy *copy)
{
    struct lesson *lesson = context;
    struct buffer *bytes = &lesson->bytes;
    const struct op op = copy->op;
    if (!copy->frame->file.category ||
        !extents_find(lesson->holes, (struct extent){copy->at, op.size}))
        return NULL;
    if (!patch_for(lesson->patches, copy->frame))
        TRY(add_patch(lesson->patches, copy->frame));
    struct patch *patch = patch_for(lesson->patches, copy->frame);
    TRY(source_load(lesson->dump, copy->at, op.size, bytes));
    if (op.addend)
        store_u32(bytes->data, load_u32(bytes->data) - op.addend);
    TRY(file_write_at(lesson->patches->scratch, patch->start + op.offset, bytes->data, op.size));
    return VECTOR_PUSH(&patch->known, (struct extent){op.offset, op.size});
}

static int compare_offsets(const void *a, const void *b)
{
    const struct extent *left = a, *right = b;
    return compare_u64(left->offset, right->offset);
}

static struct error *join_known(struct patch *patch)
{
    SCOPED(vector_release) extent_list unsorted = patch->known;
    patch->known = (extent_list){0};
    VECTOR_SORT(&unsorted, compare_offsets);
    VECTOR_EACH (extent, &unsorted)
        TRY(extents_append(&patch->known, *extent));
    return NULL;
}

struct error *patches_learn(struct patches *patches, struct source *member,
                            const extent_list *holes, struct source *dump)
{
    SCOPED(lesson_release) struct lesson lesson = {patches, holes, dump};
    /* A member whose own segments are damaged still teaches what comes before the damage. */
    OWNED(error_free)
    struct error *error = error_ignore(pack_each_copy(member, learn_copy, &lesson), ERROR_STORAGE);
    VECTOR_EACH (patch, &patches->list)
        TRY(join_known(patch));
    return TAKE(error);
}

/* A patched frame has zeros where its bytes are not known, and no dump may get those. */
static struct error *check_known(const struct patches *patches, const struct frame *frame,
                                 struct op op)
{
    const struct patch *patch = patch_for(patches, frame);
    const struct extent wanted = {op.offset, op.size};
    const struct extent *known = patch ? extents_find(&patch->known, wanted) : NULL;
    if (!patch ||
        (known && known->offset <= wanted.offset && extent_end(*known) >= extent_end(wanted)))
        return NULL;
    return error_new(ERROR_STORAGE, "no dump that was given has all that it needs of %s",
                     store_path(frame->file).text);
}

static struct error *check_copy(void *patches, const struct copy *copy)
{
    return check_known(patches, copy->frame, copy->op);
}

static struct error *check_bases(const struct patches *patches, struct bytes stored)
{
    SCOPED(bases_release) struct bases bases = {0};
    TRY(bases_parse(&stored, BASES_DEEPEST, &bases));
    VECTOR_EACH (span, &bases.spans)
        if (span->kind == OP_COPY)
            TRY(check_known(patches, &bases.frames[span->frame], *span));
    return NULL;
}

static struct error *fetch_patched(void *context, const struct frame *frame, struct buffer *stored)
{
    const struct patches *patches = context;
    const struct patch *patch = patch_for(patches, frame);
    if (!patch)
        return mend_fetch(patches->store, frame, stored)
                   ?: check_bases(patches, buffer_bytes(stored));
    SCOPED(buffer_release) struct buffer plain = {0};
    SCOPED(coder_release) struct coder coder = {.level = 1};
    TRY(buffer_resize(&plain, patch->size));
    TRY(file_read_at(patches->scratch, patch->start, plain.data, plain.size));
    return codec_encode(&coder, &(struct codec_input){.bytes = buffer_bytes(&plain)}, stored);
}

struct error *patches_apply(struct patches *patches, struct source *member)
{
    SCOPED(vector_release) extent_list holes = {0};
    SCOPED(buffer_release) struct buffer byte = {0};
    pack_redirect(member, fetch_patched, patches);
    TRY(pack_each_copy(member, check_copy, patches)
            ?: member->class->find_holes(member, true, &holes));
    /* Reading a hole gives the reason for it. */
    return holes.count ? source_load(member, holes.items[0].offset, 1, &byte) : NULL;
}
