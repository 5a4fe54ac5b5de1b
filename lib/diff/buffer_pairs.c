#include "diff/buffer_pairs.h"

#include "buffers/gather.h"
#include "buffers/print.h"
#include "diff/comparison.h"

/* One of the pair's buffers is NULL if only one run has a buffer of that name. */
typedef struct error *pair_visitor(struct comparison *comparison, struct buffer_pair pair);

static const struct gpu_buffer *next_live(const struct buffer_list *list, size_t *at)
{
    while (*at < list->by_name.count && gpu_buffer_is_freed(list->by_name.items[*at]))
        ++*at;
    return *at < list->by_name.count ? list->by_name.items[*at] : NULL;
}

/* Buffers that share a name are paired in the order in which the buffers files list them. */
static struct error *each_pair(struct comparison *comparison, pair_visitor *visit)
{
    const struct buffer_list *lists = comparison->request->buffers;
    for (size_t at[SIDES] = {0};;) {
        const struct gpu_buffer *a = next_live(&lists[A], &at[A]),
                                *b = next_live(&lists[B], &at[B]);
        if (!a && !b)
            return NULL;
        const int order = a && b ? strcmp(a->name, b->name) : a ? -1 : 1;
        TRY(visit(comparison,
                  (struct buffer_pair){{order <= 0 ? a : NULL, order >= 0 ? b : NULL}}));
        at[A] += order <= 0;
        at[B] += order >= 0;
    }
}

static bool have_one_form(const struct gpu_buffer *a, const struct gpu_buffer *b)
{
    if (!a || !b || strcmp(gpu_buffer_type_name(a) ?: "", gpu_buffer_type_name(b) ?: "") != 0)
        return false;
    const struct tensor left = gpu_buffer_tensor(a, NULL), right = gpu_buffer_tensor(b, NULL);
    return left.rank == right.rank &&
           memcmp(left.shape, right.shape, left.rank * sizeof *left.shape) == 0;
}

static struct error *add_if_comparable(struct comparison *comparison, struct buffer_pair pair)
{
    struct buffer_pairs *pairs = &comparison->buffer_pairs;
    if (!have_one_form(pair.buffers[A], pair.buffers[B]))
        return NULL;
    for (size_t side = A; side < SIDES; side++) {
        const struct tensor tensor =
            gpu_buffer_tensor(pair.buffers[side], comparison->request->type);
        if (!tensor_count(&tensor))
            return NULL;
        if (!span_is_captured(comparison->sides[side].dump, tensor_span(&tensor))) {
            pairs->uncaptured++;
            return NULL;
        }
    }
    return VECTOR_PUSH(&pairs->list, pair);
}

static int compare_in_a(const void *left, const void *right)
{
    const struct gpu_buffer *a = ((const struct buffer_pair *)left)->buffers[A];
    const struct gpu_buffer *b = ((const struct buffer_pair *)right)->buffers[A];
    return compare_u64(a->address, b->address) ?: (a > b) - (a < b);
}

static void merge_spans(span_list *spans)
{
    VECTOR_SORT(spans, span_compare);
    size_t count = 0;
    VECTOR_EACH (span, spans)
        if (count && span->start <= spans->items[count - 1].end)
            spans->items[count - 1].end = max_u64(spans->items[count - 1].end, span->end);
        else
            spans->items[count++] = *span;
    spans->count = count;
}

static int compare_views(const void *a, const void *b)
{
    return compare_u64(((const struct gapped_view *)a)->start,
                       ((const struct gapped_view *)b)->start);
}

static void sort_views(gapped_view_list *views)
{
    VECTOR_SORT(views, compare_views);
    for (size_t i = 1; i < views->count; i++)
        views->items[i].furthest_end =
            max_u64(views->items[i].furthest_end, views->items[i - 1].furthest_end);
}

static struct error *find_covered(struct comparison *comparison, size_t side)
{
    struct buffer_pairs *pairs = &comparison->buffer_pairs;
    VECTOR_EACH (pair, &pairs->list) {
        const struct gpu_buffer *buffer = pair->buffers[side];
        const struct tensor tensor = gpu_buffer_tensor(buffer, comparison->request->type);
        const struct span span = tensor_span(&tensor);
        if (tensor_fills_span(&tensor))
            TRY(VECTOR_PUSH(&pairs->covered[side], span));
        else
            TRY(VECTOR_PUSH(&pairs->gapped[side],
                            (struct gapped_view){buffer, span.start, span.end}));
    }
    merge_spans(&pairs->covered[side]);
    sort_views(&pairs->gapped[side]);
    return NULL;
}

struct error *buffer_pairs_find(struct comparison *comparison)
{
    struct buffer_pairs *pairs = &comparison->buffer_pairs;
    TRY(each_pair(comparison, add_if_comparable));
    VECTOR_SORT(&pairs->list, compare_in_a);
    return find_covered(comparison, A) ?: find_covered(comparison, B);
}

void buffer_pairs_release(struct buffer_pairs *pairs)
{
    free(pairs->list.items);
    for (size_t side = A; side < SIDES; side++) {
        free(pairs->covered[side].items);
        free(pairs->gapped[side].items);
    }
}

static struct error *report_if_odd(struct comparison *comparison, struct buffer_pair pair)
{
    if (have_one_form(pair.buffers[A], pair.buffers[B]))
        return NULL;
    for (size_t side = A; side < SIDES; side++)
        if (pair.buffers[side])
            gpu_buffer_form(&comparison->texts[side], pair.buffers[side]);
    comparison->item.size = 0;
    gpu_buffer_name(&comparison->item, pair.buffers[A] ?: pair.buffers[B]);
    return compare_texts(comparison, ASPECT_BUFFERS, NOISE_NONE, buffer_string(&comparison->item));
}

struct error *buffer_pairs_report_odd(struct comparison *comparison)
{
    return each_pair(comparison, report_if_odd);
}

void buffer_pairs_each_stretch(const struct buffer_pairs *pairs, size_t side, struct span window,
                               span_visitor *visit, void *context)
{
    const span_list *spans = &pairs->covered[side];
    const gapped_view_list *views = &pairs->gapped[side];
    for (size_t i = VECTOR_RANK(spans, end, window.start);
         i < spans->count && spans->items[i].start < window.end; i++)
        visit(context, span_overlap(spans->items[i], window));
    for (size_t i = VECTOR_RANK(views, furthest_end, window.start);
         i < views->count && views->items[i].start < window.end; i++) {
        const struct tensor tensor = gpu_buffer_tensor(views->items[i].buffer, NULL);
        tensor_each_stretch(&tensor, window, visit, context);
    }
}

bool span_list_covers(const span_list *spans, struct span span)
{
    const size_t at = VECTOR_RANK(spans, end, span.start);
    return at < spans->count && spans->items[at].start <= span.start &&
           spans->items[at].end >= span.end;
}
