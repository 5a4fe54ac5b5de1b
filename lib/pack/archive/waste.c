#include "pack/archive/waste.h"

#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "pack/write/catalog.h"
#include "source/input.h"

/*
 * Every dump may need the same file, so compacting at the first waste would rewrite all dumps every
 * night. Instead nothing is rewritten until the waste exceeds 1/12 of the live data. Then it is
 * reduced to 1/50.
 */
#define TOLERATED_SHARE 12
#define REMAINING_SHARE 50

/* A file is rewritten too if more than 1/8 of it is coded against files that are being freed. */
#define FOLLOWING_SHARE 8

/* Enough for a slice to be no larger than a page, in a frame of memory. */
#define SLICES 512

/* Of more pages than this, only a sample is looked up. */
#define MOST_KEYS (1U << 19)

struct frame_use {
    uint64_t slices[SLICES / 64]; /* from which some dump takes bytes */
    uint64_t saving;              /* by how much other frames would grow without it as a base */
};

struct usage {
    const struct store *store;
    struct waste *waste;
    const struct store_list *needed;
    struct map frames; /* to indexes of `uses` */
    VECTOR(struct frame_use) uses;
    uint64_t memory_size; /* of the frames in use, decoded */
    struct map holders;   /* from a piece's key to the index of the first file that has it in use */
};

static void usage_release(struct usage *usage)
{
    map_release(&usage->frames);
    free(usage->uses.items);
    map_release(&usage->holders);
}

void waste_release(struct waste *waste)
{
    free(waste->files.items);
    string_list_release(&waste->damaged);
    store_list_release(&waste->suspect);
}

/* Slices have a power of two of bytes, so that none lies across two pages. */
static size_t slice_at(const struct frame *frame, uint64_t offset)
{
    uint64_t slice_size = 1;
    while (slice_size * SLICES < frame->size)
        slice_size *= 2;
    return min_u64(offset / slice_size, SLICES - 1);
}

/*
 * Estimates how much `frame` would grow without base `index`. The bytes predicted from that base
 * are assumed to compress as well as the base itself does.
 */
static uint64_t saving_by(const struct frame *frame, const struct bases *bases, size_t index)
{
    const struct frame *base = &bases->frames[index];
    uint64_t taken = 0;
    VECTOR_EACH (span, &bases->spans)
        taken += span->kind == OP_COPY && span->frame == index ? span->size : 0;
    if (!taken)
        return 0;
    const uint64_t predicted = taken * frame->size / max_u64(bases->history_size, frame->size);
    const uint64_t alone = predicted * base->stored_size / base->size;
    return alone - min_u64(alone, predicted * frame->stored_size / max_u64(frame->size, 1));
}

/* Gives its index among the uses. A frame that is new brings in its bases. */
/* NOLINTNEXTLINE(misc-no-recursion): each base is less deep than the frame above it. */
static struct error *note_frame(struct usage *usage, const struct frame *frame, unsigned deepest,
                                size_t *index)
{
    if (map_get(&usage->frames, frame_key(frame), index))
        return NULL;
    *index = usage->uses.count;
    TRY(VECTOR_PUSH(&usage->uses, (struct frame_use){0}));
    TRY(map_put(&usage->frames, frame_key(frame), *index));
    usage->memory_size += frame->file.category == CATEGORY_MEMORY ? frame->size : 0;
    SCOPED(bases_release) struct bases bases = {0};
    OWNED(error_free) struct error *error = store_read_bases(usage->store, frame, deepest, &bases);
    for (size_t i = 0, base = 0; !error && i < bases.count; i++) {
        TRY(note_frame(usage, &bases.frames[i], bases.depth - 1, &base));
        usage->uses.items[base].saving += saving_by(frame, &bases, i);
    }
    return error_is(error, ERROR_MEMORY) ? TAKE(error) : NULL;
}

static struct error *note_use(void *context, const struct copy *copy)
{
    struct usage *usage = context;
    const struct frame *frame = copy->frame;
    const struct extent bytes = {copy->op.offset, copy->op.size};
    size_t index = 0;
    if (!frame->file.category)
        return NULL;
    TRY(note_frame(usage, frame, BASES_DEEPEST, &index));
    const size_t last = slice_at(frame, extent_end(bytes) - 1);
    for (size_t slice = slice_at(frame, bytes.offset); slice <= last; slice++)
        usage->uses.items[index].slices[slice / 64] |= UINT64_C(1) << slice % 64;
    return NULL;
}

static struct frame_use use_of(const struct usage *usage, const struct frame *frame)
{
    size_t index;
    return map_get(&usage->frames, frame_key(frame), &index) ? usage->uses.items[index]
                                                             : (struct frame_use){0};
}

/*
 * A dump uses all of a piece or none, apart from small edits, so it is enough to test the middle.
 */
static bool is_used(const struct frame_use *use, const struct frame *frame, struct piece piece)
{
    const size_t slice = slice_at(frame, piece.offset + piece.size / 2);
    return use->slices[slice / 64] >> slice % 64 & 1;
}

static struct error *note_uses_of(struct usage *usage, const char *path)
{
    OWNED(source_close) struct source *dump = NULL;
    TRY(source_open(path, &dump));
    const struct directory *member = pack_directory(dump);
    /* A member of an archive further down has its own store. */
    return member && store_owns(usage->store, member) ? pack_each_copy(dump, note_use, usage)
                                                      : NULL;
}

static struct error *note_member(void *context, const char *path)
{
    struct usage *usage = context;
    OWNED(error_free) struct error *error = note_uses_of(usage, path);
    if (archive_member_is_gone(path, error))
        return NULL;
    return error_is_damage(error) ? string_list_add(&usage->waste->damaged, path)
                                  : error_at(TAKE(error), "%s", path);
}

/* How many of a frame's stored bytes are wasted. `file` is the index of the file that holds it. */
static struct error *weigh_frame(struct usage *usage, size_t file, const struct frame *frame,
                                 const piece_list *pieces, uint64_t *wasted)
{
    const uint64_t one_in = frame->file.category == CATEGORY_MEMORY
                                ? 1 + usage->memory_size / PAGE_BYTES / MOST_KEYS
                                : 1;
    const struct frame_use use = use_of(usage, frame);
    uint64_t decoded = 0;
    VECTOR_EACH (piece, pieces) {
        size_t holder;
        if (!is_used(&use, frame, *piece))
            decoded += piece->size;
        else if (map_get(&usage->holders, piece->key, &holder))
            decoded += holder == file ? 0 : piece->size * one_in;
        else if (piece->key.high % one_in == 0)
            TRY(map_put(&usage->holders, piece->key, file));
    }
    *wasted = frame->size ? decoded * frame->stored_size / frame->size : 0;
    *wasted -= min_u64(*wasted, use.saving);
    return NULL;
}

static struct error *weigh_file(struct usage *usage, size_t index)
{
    struct wasteful_file *file = &usage->waste->files.items[index];
    SCOPED(catalog_release) struct catalog catalog = {0};
    SCOPED(vector_release) piece_list pieces = {0};
    uint64_t stored = 0, wasted = 0;
    TRY(catalog_load_file(&catalog, usage->store, file->name));
    for (uint32_t i = 0; i < catalog.entries.count; i++) {
        struct catalog_entry *entry = &catalog.entries.items[i];
        uint64_t more = 0;
        entry->loaded = true; /* or its data would be read, to check it */
        TRY(catalog_pieces(&catalog, i, &pieces));
        TRY(weigh_frame(usage, index, &entry->frame, &pieces, &more));
        stored += entry->frame.stored_size;
        wasted += more;
    }
    bool suspect = !catalog.entries.count && file->name.category != CATEGORY_STATE;
    VECTOR_EACH (entry, &catalog.entries)
        suspect |= entry->unusable;
    if (suspect)
        TRY(store_list_put(&usage->waste->suspect, file->name));
    /* The keys and the catalog go with their frames. */
    file->wasted = stored ? min_u64(wasted, stored) * file->size / stored : 0;
    return NULL;
}

static struct error *note_file(void *context, struct store_name name, uint64_t size)
{
    struct usage *usage = context;
    usage->waste->store_size += size;
    if (store_list_has(usage->needed, name))
        return VECTOR_PUSH(&usage->waste->files, (struct wasteful_file){name, size});
    usage->waste->unneeded += size;
    return NULL;
}

static int compare_oldest_first(const void *a, const void *b)
{
    const struct wasteful_file *left = a, *right = b;
    return memcmp(left->name.id, right->name.id, sizeof left->name.id);
}

static int compare_most_wasteful_first(const void *a, const void *b)
{
    const struct wasteful_file *left = a, *right = b;
    return compare_u64(right->wasted * left->size, left->wasted * right->size)
               ?: compare_oldest_first(a, b);
}

static void keep_worthwhile(struct waste *waste)
{
    uint64_t left = waste_total(waste) - waste->unneeded;
    const uint64_t rest = waste->store_size - waste_total(waste);
    const uint64_t remaining = left > rest / TOLERATED_SHARE ? rest / REMAINING_SHARE : left;
    size_t count = 0;
    VECTOR_SORT(&waste->files, compare_most_wasteful_first);
    while (count < waste->files.count && left > remaining)
        left -= waste->files.items[count++].wasted;
    waste->files.count = count;
}

struct error *waste_estimate(const struct census *census, struct waste *waste)
{
    const struct store *store = census->store;
    SCOPED(usage_release) struct usage usage = {store, waste, &census->needed};
    TRY(census_each_member(census, &(struct member_visitor){note_member, &usage}));
    TRY(archive_each_store_file(store, note_file, &usage));
    VECTOR_SORT(&waste->files, compare_oldest_first);
    for (size_t i = 0; i < waste->files.count; i++)
        TRY(weigh_file(&usage, i));
    keep_worthwhile(waste);
    return NULL;
}

uint64_t waste_total(const struct waste *waste)
{
    uint64_t total = waste->unneeded;
    VECTOR_EACH (file, &waste->files)
        total += file->wasted;
    return total;
}

struct error *waste_follows(const struct store *store, struct store_name name,
                            const struct store_list *gone, bool *follows)
{
    SCOPED(catalog_release) struct catalog catalog = {.avoided = gone};
    SCOPED(vector_release) piece_list pieces = {0};
    uint64_t stored = 0, wasted = 0;
    TRY(catalog_load_file(&catalog, store, name));
    for (uint32_t i = 0; i < catalog.entries.count; i++) {
        const struct catalog_entry *entry = &catalog.entries.items[i];
        TRY(catalog_pieces(&catalog, i, &pieces));
        stored += entry->frame.stored_size;
        wasted += entry->unusable ? entry->frame.stored_size : 0;
    }
    *follows = wasted > stored / FOLLOWING_SHARE;
    return NULL;
}
