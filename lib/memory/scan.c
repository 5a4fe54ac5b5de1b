#include "memory/scan.h"

#include "base/pipeline.h"
#include "buffers/gather.h"

/* A buffer or range for which statistics are computed. */
struct subject {
    struct range range; /* borrowed; empty if it is not to be read */
    const struct element_type *type;
    const struct gpu_buffer *buffer;
    bool captured;
};

struct scan_chunk {
    struct subject subject;
    uint64_t start, size;
    struct buffer data;
    struct stats stats;
};

struct scan {
    const struct dump *dump;
    const struct buffer_list *list;
    const struct scan_request *request;
    size_t next_buffer;
    struct subject subject; /* the subject being split into jobs; none if its type is NULL */
    uint64_t issued;
    struct stats stats; /* of the subject whose pieces are being merged */
    struct progress_part progress;
};

static struct subject subject_of(const struct scan *scan, const struct gpu_buffer *buffer)
{
    const struct tensor tensor = gpu_buffer_tensor(buffer, scan->request->type);
    const bool captured = span_is_captured(scan->dump, gpu_buffer_span(buffer));
    const uint64_t count = captured && !gpu_buffer_is_freed(buffer) ? tensor_count(&tensor) : 0;
    return (struct subject){range_of_tensor(scan->dump, &tensor, 0, count), tensor.type, buffer,
                            captured};
}

static struct error *next_piece(void *context, void *job, bool *ended)
{
    struct scan *scan = context;
    struct scan_chunk *piece = job;
    if (!scan->subject.type && scan->next_buffer < scan->list->buffers.count)
        scan->subject = subject_of(scan, &scan->list->buffers.items[scan->next_buffer++]);
    *ended = !scan->subject.type;
    if (*ended)
        return NULL;
    const struct range *range = &scan->subject.range;
    piece->subject = scan->subject;
    piece->start = scan->issued;
    piece->size = min_u64(range_stretch_size(range), range->size - piece->start);
    scan->issued += piece->size;
    if (scan->issued == range->size) {
        scan->subject.type = NULL;
        scan->issued = 0;
    }
    return NULL;
}

static struct error *measure_piece(void *context, void *job, unsigned worker)
{
    struct scan_chunk *piece = job;
    TRY(buffer_resize(&piece->data, piece->size));
    if (piece->size)
        TRY(range_read(&piece->subject.range, piece->start, piece->size, piece->data.data));
    piece->stats = stats_of(piece->subject.type, buffer_bytes(&piece->data));
    return NULL;
}

static struct error *merge_piece(void *context, void *job, unsigned worker)
{
    struct scan *scan = context;
    const struct scan_chunk *piece = job;
    const struct subject *subject = &piece->subject;
    if (!piece->start)
        scan->stats = (struct stats){subject->type};
    stats_merge(&scan->stats, &piece->stats);
    TRY(progress_advance(&scan->progress, piece->size));
    if (!subject->buffer || piece->start + piece->size < subject->range.size)
        return NULL;
    const bool read = subject->captured && !gpu_buffer_is_freed(subject->buffer);
    const struct scanned_buffer scanned = {subject->buffer, &subject->range.tensor,
                                           subject->captured, read ? &scan->stats : NULL};
    return scan->request->visit(scan->request->context, &scanned);
}

static void release_piece(void *job)
{
    buffer_release(&((struct scan_chunk *)job)->data);
}

static struct error *scan_run(struct scan *scan)
{
    return pipeline_run(&(struct pipeline){
        .context = scan,
        .threads = scan->progress.work->threads,
        .job_size = sizeof(struct scan_chunk),
        .job_memory = READER_MEMORY,
        .next = next_piece,
        .stages = {{false, measure_piece}, {true, merge_piece}},
        .release = release_piece,
    });
}

struct error *scan_range(const struct range *range, const struct element_type *type,
                         const struct work_options *work, struct stats *stats)
{
    static const struct buffer_list none;
    struct scan scan = {
        .list = &none, .subject = {*range, type}, .progress = {work, .total = range->size}};
    TRY(scan_run(&scan));
    *stats = scan.stats;
    return NULL;
}

struct error *scan_buffers(const struct dump *dump, const struct buffer_list *list,
                           const struct scan_request *request)
{
    return scan_run(&(struct scan){dump, list, request, .progress.work = request->work});
}
