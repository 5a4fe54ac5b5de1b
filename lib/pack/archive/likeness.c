#include "pack/archive/likeness.h"

#include "pack/format/reader.h"

#define CHUNK_SIZE MIB(2)

struct comparison {
    struct source *member, *dump;
    const extent_list *holes;
    struct buffer own, other;
    struct digest *pages;
    bool only_pages_lost;
};

static void comparison_release(struct comparison *comparison)
{
    buffer_release(&comparison->own);
    buffer_release(&comparison->other);
    digest_free(comparison->pages);
}

static struct error *compare_readable(struct comparison *comparison, bool *equal)
{
    const uint64_t end = comparison->member->size;
    *equal = true;
    for (uint64_t at = 0; at < end && *equal;) {
        const struct extent wanted = {at, min_u64(CHUNK_SIZE, end - at)};
        const struct extent *hole = extents_find(comparison->holes, wanted);
        const size_t size = !hole ? wanted.size : hole->offset > at ? hole->offset - at : 0;
        TRY(source_load(comparison->member, at, size, &comparison->own));
        TRY(source_load(comparison->dump, at, size, &comparison->other));
        *equal = !size || memcmp(comparison->own.data, comparison->other.data, size) == 0;
        at = hole ? extent_end(*hole) : extent_end(wanted);
    }
    return NULL;
}

static struct error *digest_copy(void *context, const struct copy *copy)
{
    struct comparison *comparison = context;
    struct buffer *bytes = &comparison->other;
    if (copy->frame->file.category != CATEGORY_MEMORY) {
        if (extents_find(comparison->holes, (struct extent){copy->at, copy->op.size}))
            comparison->only_pages_lost = false;
        return NULL;
    }
    TRY(source_load(comparison->dump, copy->at, copy->op.size, bytes));
    for (size_t at = 0; at < bytes->size; at += PAGE_BYTES)
        directory_digest_page(comparison->pages,
                              hash128(bytes->data + at, min_u64(PAGE_BYTES, bytes->size - at)));
    return NULL;
}

static struct error *judge_by_pages(struct comparison *comparison, struct hash128 expected,
                                    enum dump_likeness *likeness)
{
    TRY(digest_new(&comparison->pages));
    OWNED(error_free)
    struct error *error = pack_each_copy(comparison->member, digest_copy, comparison);
    if (error)
        return error_ignore(TAKE(error), ERROR_STORAGE); /* a segment is lost too */
    if (!hash128_equal(digest_result(comparison->pages), expected))
        *likeness = LIKENESS_NONE;
    else if (comparison->only_pages_lost)
        *likeness = LIKENESS_CERTAIN;
    return NULL;
}

struct error *likeness_judge(struct source *member, const extent_list *holes, struct source *dump,
                             enum dump_likeness *likeness)
{
    const struct directory *own = pack_directory(member), *other = pack_directory(dump);
    SCOPED(comparison_release)
    struct comparison comparison = {member, dump, holes, .only_pages_lost = true};
    bool equal = member->size == dump->size;
    /* One is a copy of the other, or both were rewritten from one file. */
    const bool twins = other && hash128_equal(own->original, other->original);
    if (equal && !twins)
        TRY(compare_readable(&comparison, &equal));
    *likeness = !equal ? LIKENESS_NONE : twins || !holes->count ? LIKENESS_CERTAIN : LIKENESS_FITS;
    if (*likeness == LIKENESS_FITS && (own->pages.low || own->pages.high))
        TRY(judge_by_pages(&comparison, own->pages, likeness));
    return NULL;
}
