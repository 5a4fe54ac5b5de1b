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
    struct stats stats; /* of the subject whose chunks are being merged */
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

static struct error *next_chunk(void *context, void *job, bool *ended)
{
    struct scan *scan = context;
    struct scan_chunk *chunk = job;
    if (!scan->subject.type && scan->next_buffer < scan->list->buffers.count)
        scan->subject = subject_of(scan, &scan->list->buffers.items[scan->next_buffer++]);
    *ended = !scan->subject.type;
    if (*ended)
        return NULL;
    const struct range *range = &scan->subject.range;
    chunk->subject = scan->subject;
    chunk->start = scan->issued;
    chunk->size = min_u64(range_stretch_size(range), range->size - chunk->start);
    scan->issued += chunk->size;
    if (scan->issued == range->size) {
        scan->subject.type = NULL;
        scan->issued = 0;
    }
    return NULL;
}

static struct error *measure_chunk(void *context, void *job, unsigned worker)
{
    struct scan_chunk *chunk = job;
    TRY(buffer_resize(&chunk->data, chunk->size));
    if (chunk->size)
        TRY(range_read(&chunk->subject.range, chunk->start, chunk->size, chunk->data.data));
    chunk->stats = stats_of(chunk->subject.type, buffer_bytes(&chunk->data));
    return NULL;
}

static struct error *merge_chunk(void *context, void *job, unsigned worker)
{
    struct scan *scan = context;
    const struct scan_chunk *chunk = job;
    const struct subject *subject = &chunk->subject;
    if (!chunk->start)
        scan->stats = (struct stats){subject->type};
    stats_merge(&scan->stats, &chunk->stats);
    TRY(progress_advance(&scan->progress, chunk->size));
    if (!subject->buffer || chunk->start + chunk->size < subject->range.size)
        return NULL;
    const bool read = subject->captured && !gpu_buffer_is_freed(subject->buffer);
    const struct scanned_buffer scanned = {subject->buffer, &subject->range.tensor,
                                           subject->captured, read ? &scan->stats : NULL};
    return scan->request->visit(scan->request->context, &scanned);
}

static void release_chunk(void *job)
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
        .next = next_chunk,
        .stages = {{false, measure_chunk}, {true, merge_chunk}},
        .release = release_chunk,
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
