#include "pack/write/history.h"

#include "pack/write/hints.h"

/* How much a reader may have to decode for the bases of one frame. */
#define MOST_CODE_COST (2 * JOB_SIZE_CODE)
#define MOST_PAGES_COST (4 * JOB_SIZE)

#define MOST_SIBLINGS 4
#define JOB_PAGES (JOB_SIZE / PAGE_BYTES)

static struct error *append_span(struct bases *bases, struct op span)
{
    struct op *last = bases->spans.count ? &bases->spans.items[bases->spans.count - 1] : NULL;
    if (last && op_continues(last, &span))
        last->size += span.size;
    else
        TRY(VECTOR_PUSH(&bases->spans, span));
    bases->history_size += span.size;
    return NULL;
}

/* The index of a frame among the bases, or their count. */
static uint32_t index_of(const struct history *history, uint32_t frame)
{
    uint32_t index = 0;
    while (index < history->bases.count && history->numbers[index] != frame)
        index++;
    return index;
}

static bool add_base(struct history *history, const struct catalog_entry *entry, uint32_t number)
{
    struct bases *bases = &history->bases;
    const uint64_t cost = (uint64_t)history->cost + entry->frame.size + entry->bases_cost;
    const bool code = entry->frame.file.category == CATEGORY_CODE;
    if (bases->count == BASES_MOST || entry->depth == BASES_DEEPEST ||
        cost > (code ? MOST_CODE_COST : MOST_PAGES_COST))
        return false;
    history->cost = (uint32_t)cost;
    history->numbers[bases->count] = number;
    bases->frames[bases->count++] = entry->frame;
    bases->depth = (unsigned)max_u64(bases->depth, entry->depth + 1);
    return true;
}

struct error *history_add(struct history *history, const struct catalog *catalog,
                          struct frame_position from, uint32_t size)
{
    struct bases *bases = &history->bases;
    const uint32_t index = index_of(history, from.frame);
    const uint64_t taken = min_u64(size, HISTORY_LARGEST - bases->history_size);
    if (!taken || (index == bases->count &&
                   !add_base(history, &catalog->entries.items[from.frame], from.frame)))
        return NULL;
    return append_span(bases, (struct op){OP_COPY, index, from.offset, .size = taken});
}

static bool holds(const struct history *history, struct frame_position position)
{
    const uint32_t index = index_of(history, position.frame);
    VECTOR_EACH (span, &history->bases.spans)
        if (span->frame == index && position.offset >= span->offset &&
            position.offset - span->offset < span->size)
            return true;
    return false;
}

struct sibling {
    struct frame_position position;
    uint32_t size;
    unsigned likeness;
    uint32_t size_difference;
};

typedef VECTOR(struct sibling) sibling_list;

static int compare_likest_first(const void *a, const void *b)
{
    const struct sibling *left = a, *right = b;
    return compare_u64(right->likeness, left->likeness)
               ?: compare_u64(left->size_difference, right->size_difference)
               ?: compare_u64(left->position.frame, right->position.frame)
               ?: compare_u64(left->position.offset, right->position.offset);
}

static struct error *list_siblings(struct catalog *catalog, uint32_t frame,
                                   const struct code_piece *code, sibling_list *siblings)
{
    SCOPED(vector_release) piece_list pieces = {0};
    VECTOR_EACH (known, siblings)
        if (known->position.frame == frame)
            return NULL;
    TRY(catalog_pieces(catalog, frame, &pieces));
    VECTOR_EACH (old, &pieces) {
        const struct sibling sibling = {{frame, old->offset},
                                        old->size,
                                        hint_likeness(old->hint, code->piece.hint),
                                        (uint32_t)abs((int)old->size - (int)code->code_size)};
        if (sibling.likeness && catalog->entries.items[frame].depth < BASES_DEEPEST)
            TRY(VECTOR_PUSH(siblings, sibling));
    }
    return NULL;
}

struct error *history_add_siblings(struct history *history, struct catalog *catalog,
                                   const struct code_piece *code)
{
    SCOPED(vector_release) sibling_list siblings = {0};
    if (!code->piece.hint || !code->code_size || history->bases.history_size == HISTORY_LARGEST)
        return NULL;
    for (unsigned anchor = 0; anchor < HINT_CODE_ANCHORS && siblings.count < MOST_SIBLINGS;
         anchor++) {
        const struct catalog_hits hits =
            catalog_find(catalog, CATEGORY_CODE, hint_code_anchor(code->piece.hint, anchor));
        for (size_t i = 0; i < hits.count; i++)
            TRY(list_siblings(catalog, hits.frames[i], code, &siblings));
    }
    VECTOR_SORT(&siblings, compare_likest_first);
    siblings.count = min_u64(siblings.count, MOST_SIBLINGS);
    VECTOR_EACH (sibling, &siblings)
        if (!holds(history, sibling->position))
            TRY(history_add(history, catalog, sibling->position, sibling->size));
    return NULL;
}

/* The pages that a job stores, by their index in it. */
struct pairing {
    uint64_t start; /* the job's offset in the dump */
    size_t wanted_count;
    struct {
        bool wanted, found;
        struct frame_position position;
    } pages[JOB_PAGES];
};

static struct error *pair_with_frame(struct catalog *catalog, uint32_t frame,
                                     struct pairing *pairing)
{
    SCOPED(vector_release) piece_list pieces = {0};
    if (!pairing->wanted_count ||
        !store_file_suits(catalog->entries.items[frame].frame.file, catalog->origin.dump_size))
        return NULL;
    TRY(catalog_pieces(catalog, frame, &pieces));
    VECTOR_EACH (old, &pieces) {
        const uint64_t offset = old->hint - pairing->start, index = offset / PAGE_BYTES;
        if (old->size != PAGE_BYTES || offset % PAGE_BYTES || index >= JOB_PAGES ||
            !pairing->pages[index].wanted)
            continue;
        pairing->pages[index].wanted = false;
        pairing->pages[index].found = true;
        pairing->pages[index].position = (struct frame_position){frame, old->offset};
        pairing->wanted_count--;
    }
    return NULL;
}

/*
 * The newest page at an offset is chosen even if its chain of deltas is already at the limit. The
 * new page is then stored whole and starts a new chain, which lets old files fall out of use.
 */
static struct error *find_pairs(struct catalog *catalog, const piece_list *kept,
                                struct pairing *pairing)
{
    VECTOR_EACH (page, kept)
        pairing->pages[page->offset / PAGE_BYTES].wanted = true;
    pairing->wanted_count = kept->count;
    const uint64_t last = hint_page_anchor(kept->items[kept->count - 1].hint);
    for (uint64_t anchor = hint_page_anchor(kept->items[0].hint); anchor <= last; anchor++) {
        const struct catalog_hits hits = catalog_find(catalog, CATEGORY_MEMORY, anchor);
        for (size_t i = 0; i < hits.count; i++)
            TRY(pair_with_frame(catalog, hits.frames[i], pairing));
    }
    return NULL;
}

struct error *history_pair_pages(struct catalog *catalog, struct job *job)
{
    struct job_frame *frame = &job->frames[FRAME_MAIN];
    struct bases *bases = &frame->history.bases;
    if (!frame->kept.count || !catalog->entries.count)
        return NULL;
    struct pairing pairing = {job->extent.offset};
    TRY(find_pairs(catalog, &frame->kept, &pairing));
    VECTOR_EACH (page, &frame->kept) {
        const size_t index = page->offset / PAGE_BYTES, before = bases->history_size;
        if (pairing.pages[index].found)
            TRY(history_add(&frame->history, catalog, pairing.pages[index].position, page->size));
        if (bases->history_size == before)
            TRY(append_span(bases, (struct op){OP_ZERO, .size = page->size}));
    }
    return NULL;
}
