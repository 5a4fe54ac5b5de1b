#include "pack/write/catalog.h"

#include "pack/format/container.h"
#include "pack/write/hints.h"
#include "pack/write/renewal.h"

#define MOST_FILES 512
#define MOST_CODE_ANCHORS (1U << 17)
#define MOST_MEMORY_ANCHORS (3U << 17)
#define ANCHORS_IN_MEMORY 4
#define KEY_SIZE 16

void catalog_release(struct catalog *catalog)
{
    VECTOR_EACH (entry, &catalog->entries)
        free(entry->bases_files.items);
    free(catalog->entries.items);
    map_release(&catalog->anchors);
}

void catalog_encode_keys(const piece_list *pieces, struct buffer *out)
{
    out->size = 0;
    buffer_varint(out, pieces->count);
    VECTOR_EACH (piece, pieces) {
        buffer_uint(out, piece->key.low, sizeof piece->key.low);
        buffer_uint(out, piece->key.high, sizeof piece->key.high);
    }
    VECTOR_EACH (piece, pieces)
        buffer_varint(out, piece->size);
    uint64_t previous = 0;
    VECTOR_EACH (piece, pieces) {
        buffer_signed_varint(out, (int64_t)(piece->hint - previous));
        previous = piece->hint;
    }
}

struct anchor_list {
    struct buffer encoded;
    struct map seen;
};

static void anchor_list_release(struct anchor_list *list)
{
    buffer_release(&list->encoded);
    map_release(&list->seen);
}

static struct error *anchor_list_add(struct anchor_list *list, uint64_t anchor)
{
    if (map_has(&list->seen, map_key(anchor, 0)))
        return NULL;
    buffer_uint(&list->encoded, anchor, sizeof anchor);
    return buffer_check(&list->encoded) ?: map_put(&list->seen, map_key(anchor, 0), 0);
}

/* Modules come in any order, so each is an anchor. */
static struct error *list_code_anchors(const piece_list *pieces, struct anchor_list *list)
{
    VECTOR_EACH (piece, pieces) {
        TRY(anchor_list_add(list, piece->key.low));
        for (unsigned i = 0; piece->hint && i < HINT_CODE_ANCHORS; i++)
            TRY(anchor_list_add(list, hint_code_anchor(piece->hint, i)));
    }
    return NULL;
}

/*
 * Shared pages come in runs. A run that overlaps a frame includes the frame's first or last page,
 * unless that page has changed. So a few evenly spaced pages suffice as anchors.
 */
static struct error *list_page_anchors(const piece_list *pieces, struct anchor_list *list)
{
    for (size_t i = 0; pieces->count && i < ANCHORS_IN_MEMORY; i++) {
        const struct piece *page =
            &pieces->items[i * (pieces->count - 1) / (ANCHORS_IN_MEMORY - 1)];
        TRY(anchor_list_add(list, page->key.low)
                ?: anchor_list_add(list, hint_page_anchor(page->hint)));
    }
    return NULL;
}

struct error *catalog_describe(const struct catalog_entry *entry, const piece_list *pieces,
                               struct buffer *out)
{
    SCOPED(anchor_list_release) struct anchor_list anchors = {0};
    TRY(entry->frame.file.category == CATEGORY_CODE ? list_code_anchors(pieces, &anchors)
                                                    : list_page_anchors(pieces, &anchors));
    TRY(frame_describe(&entry->frame, NULL, out) ?: frame_describe(&entry->keys, NULL, out));
    buffer_varint(out, anchors.seen.count);
    buffer_append(out, anchors.encoded.data, anchors.encoded.size);
    return buffer_check(out);
}

static struct error *parse_entry(struct cursor *in, struct store_name name,
                                 struct catalog_entry *entry, struct cursor *anchors)
{
    *entry = (struct catalog_entry){.frame = frame_parse(in, NULL)};
    entry->keys = frame_parse(in, NULL);
    entry->frame.file = entry->keys.file = name;
    *anchors = cursor_over(cursor_bytes(in, cursor_varint_up_to(in, in->left) * sizeof(uint64_t)));
    return in->failed ? error_garbled("the catalog") : NULL;
}

static struct error *read_index(struct source *file, struct buffer *index)
{
    enum role role = ROLE_STORE;
    TRY(container_read(file, &role, index));
    return role == ROLE_STORE ? NULL : error_new(ERROR_STORAGE, "damaged: it is no store file");
}

static struct hash128 anchor_key(enum category category, uint64_t anchor, size_t hit)
{
    return map_key(anchor, hit * CATEGORY_COUNT + category);
}

/* Adds an anchor for the entry that was added last. */
static struct error *add_anchor(struct catalog *catalog, enum category category, uint64_t anchor)
{
    for (size_t hit = 0; hit < CATALOG_MOST_HITS; hit++) {
        const struct hash128 key = anchor_key(category, anchor, hit);
        if (!map_has(&catalog->anchors, key))
            return map_put(&catalog->anchors, key, catalog->entries.count - 1);
    }
    return NULL;
}

static struct error *load_file(struct catalog *catalog, struct store_name name, size_t *room)
{
    OWNED(source_close) struct source *file = NULL;
    SCOPED(buffer_release) struct buffer index = {0};
    TRY(store_open_file(catalog->store, name, &file) ?: read_index(file, &index));
    for (struct cursor in = cursor_over(buffer_bytes(&index)); in.left && *room;) {
        struct catalog_entry entry;
        struct cursor anchors;
        TRY(parse_entry(&in, name, &entry, &anchors));
        if (anchors.left)
            TRY(VECTOR_PUSH(&catalog->entries, entry));
        for (; anchors.left && *room; --*room)
            TRY(add_anchor(catalog, name.category, cursor_uint(&anchors, sizeof(uint64_t))));
    }
    return NULL;
}

/* Sharing is best effort: old data that cannot be read is passed over. */
static struct error *ignore_unless_memory(struct error *error)
{
    return error ? error_is(error, ERROR_MEMORY) ? error : error_ignore(error, error->kind) : NULL;
}

static bool is_among(const struct store_list *list, struct store_name name)
{
    return list && store_list_has(list, name);
}

static struct error *load_category(struct catalog *catalog, enum category category,
                                   struct sharing sharing, size_t room)
{
    SCOPED(vector_release) store_names names = {0};
    TRY(ignore_unless_memory(
        store_list_category(catalog->store, category, catalog->origin, &names)));
    VECTOR_EACH (name, &names)
        if (room && is_among(sharing.first, *name) && !is_among(sharing.avoided, *name))
            TRY(ignore_unless_memory(load_file(catalog, *name, &room)));
    for (size_t i = 0; i < min_u64(names.count, MOST_FILES) && room; i++)
        if (!is_among(sharing.first, names.items[i]) && !is_among(sharing.avoided, names.items[i]))
            TRY(ignore_unless_memory(load_file(catalog, names.items[i], &room)));
    return NULL;
}

struct error *catalog_load(struct catalog *catalog, const struct store *store, uint64_t dump_size,
                           struct sharing sharing)
{
    catalog->store = store;
    catalog->avoided = sharing.avoided;
    catalog->for_sharing = true;
    catalog->origin.dump_size = dump_size;
    if (sharing.time)
        catalog->origin.time = *sharing.time;
    else
        clock_gettime(CLOCK_REALTIME, &catalog->origin.time);
    return load_category(catalog, CATEGORY_CODE, sharing, MOST_CODE_ANCHORS)
               ?: load_category(catalog, CATEGORY_MEMORY, sharing, MOST_MEMORY_ANCHORS);
}

struct error *catalog_load_file(struct catalog *catalog, const struct store *store,
                                struct store_name name)
{
    catalog->store = store;
    return ignore_unless_memory(load_file(catalog, name, &(size_t){SIZE_MAX}));
}

struct catalog_hits catalog_find(const struct catalog *catalog, enum category category,
                                 uint64_t anchor)
{
    struct catalog_hits hits = {0};
    size_t index;
    for (size_t hit = 0; map_get(&catalog->anchors, anchor_key(category, anchor, hit), &index);
         hit++)
        if (!catalog->entries.items[index].unusable)
            hits.frames[hits.count++] = (uint32_t)index;
    return hits;
}

static struct error *parse_keys(struct bytes bytes, uint32_t frame_size, piece_list *pieces)
{
    struct cursor in = cursor_over(bytes);
    struct cursor keys =
        cursor_over(cursor_bytes(&in, cursor_varint_up_to(&in, in.left) * KEY_SIZE));
    for (uint32_t offset = 0; keys.left;) {
        struct piece piece = {.key.low = cursor_uint(&keys, sizeof(uint64_t)), .offset = offset};
        piece.key.high = cursor_uint(&keys, sizeof(uint64_t));
        piece.size = (uint32_t)cursor_varint_up_to(&in, frame_size - offset);
        offset += piece.size;
        TRY(VECTOR_PUSH(pieces, piece));
    }
    uint64_t hint = 0;
    if (in.left) /* version 1 has no hints */
        VECTOR_EACH (piece, pieces)
            piece->hint = hint += (uint64_t)cursor_signed_varint(&in);
    return cursor_ended_cleanly(&in) ? NULL : error_garbled("a list of keys");
}

/* Checks `frame` and, recursively, its bases. Records the bases in `entry`. */
/* NOLINTNEXTLINE(misc-no-recursion): each base is less deep than the frame above it. */
static struct error *check_frame(const struct catalog *catalog, const struct frame *frame,
                                 unsigned deepest, struct catalog_entry *entry)
{
    SCOPED(buffer_release) struct buffer stored = {0};
    SCOPED(bases_release) struct bases bases = {0};
    if (is_among(catalog->avoided, frame->file))
        return error_new(ERROR_STORAGE, "%s is to be freed", store_path(frame->file).text);
    if (catalog->for_sharing && !renewal_is_possible(catalog->store, frame->file))
        return error_new(ERROR_STORAGE, "%s may expire", store_path(frame->file).text);
    TRY(store_fetch(catalog->store, frame, &stored));
    TRY(bases_parse(&(struct bytes){stored.data, stored.size}, deepest, &bases));
    buffer_release(&stored);
    entry->depth = (unsigned)max_u64(entry->depth, bases.depth);
    for (const struct frame *base = bases.frames; base < bases.frames + bases.count; base++) {
        entry->bases_cost += base->size;
        TRY(VECTOR_PUSH(&entry->bases_files, base->file));
        TRY(check_frame(catalog, base, bases.depth - 1, entry));
    }
    return NULL;
}

static struct error *read_pieces(const struct catalog *catalog, struct catalog_entry *entry,
                                 piece_list *pieces)
{
    OWNED(source_close) struct source *file = NULL;
    SCOPED(buffer_release) struct buffer bytes = {0};
    /* Checked before its first use, so that a new dump never refers to damaged data. */
    if (!entry->loaded)
        TRY(check_frame(catalog, &entry->frame, BASES_DEEPEST, entry));
    TRY(store_open_file(catalog->store, entry->frame.file, &file));
    TRY(container_load(file, &entry->keys, &bytes));
    return parse_keys(buffer_bytes(&bytes), entry->frame.size, pieces);
}

struct error *catalog_pieces(struct catalog *catalog, uint32_t frame, piece_list *pieces)
{
    struct catalog_entry *entry = &catalog->entries.items[frame];
    pieces->count = 0;
    struct error *error = read_pieces(catalog, entry, pieces);
    entry->loaded = true;
    entry->unusable |= error != NULL;
    if (entry->unusable)
        pieces->count = 0;
    return ignore_unless_memory(error);
}

struct error *catalog_list_frames(struct source *file, frame_list *frames)
{
    SCOPED(buffer_release) struct buffer index = {0};
    TRY(read_index(file, &index));
    for (struct cursor in = cursor_over(buffer_bytes(&index)); in.left;) {
        struct catalog_entry entry;
        struct cursor anchors;
        TRY(parse_entry(&in, (struct store_name){0}, &entry, &anchors));
        TRY(VECTOR_PUSH(frames, entry.frame) ?: VECTOR_PUSH(frames, entry.keys));
    }
    return NULL;
}

struct error *catalog_verify(struct source *file)
{
    SCOPED(vector_release) frame_list frames = {0};
    SCOPED(buffer_release) struct buffer stored = {0};
    TRY(catalog_list_frames(file, &frames));
    VECTOR_EACH (frame, &frames)
        TRY(frame_fetch(file, frame, &stored));
    return NULL;
}
