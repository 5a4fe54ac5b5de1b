#include "memory/range.h"

#include "base/pipeline.h"
#include "buffers/gather.h"
#include "dump/excerpt.h"
#include "dump/metadata.h"

#define STRETCH_SIZE KIB(512)

static void explain_global(const struct dump *dump, uint64_t address, struct buffer *reason)
{
    const struct region *near = dump_region_near(dump, address);
    if (!near) {
        buffer_text(reason, "the dump has no global memory");
        return;
    }
    const bool before = address < near->address;
    const uint64_t distance = before ? near->address - address : address - region_end(near);
    buffer_printf(reason, "it is outside every region, %s %s the nearest, 0x%" PRIx64 "-0x%" PRIx64,
                  format_size(distance).text, before ? "before" : "past", near->address,
                  region_end(near));
}

static void explain_private(const struct section *image, bool has_owner, const char *owner,
                            struct buffer *reason)
{
    if (!has_owner)
        buffer_printf(reason, "the dump holds no running %s", owner);
    else if (!image->bytes.size)
        buffer_printf(reason, "the dump has none for this %s", owner);
    else
        buffer_printf(reason, "it is outside the %s's 0x%" PRIx64 "-0x%" PRIx64, owner,
                      image->header.sh_addr, image->header.sh_addr + image->bytes.size);
}

static struct error *error_not_captured(const struct thread_view *view, enum address_space space,
                                        uint64_t address)
{
    static const uint32_t flags[] = {
        [SPACE_GLOBAL] = OMIT_GLOBAL, [SPACE_SHARED] = OMIT_SHARED, [SPACE_LOCAL] = OMIT_LOCAL};
    const struct dump *dump = view->dump;
    const char *name = address_space_name(space);
    uint32_t omitted;
    struct section image = {0};
    if (space != SPACE_GLOBAL)
        TRY(thread_view_image(view, space, &image));
    TRY(dump_omissions(dump, &omitted));
    SCOPED(buffer_release) struct buffer reason = {0};
    if (space == SPACE_GLOBAL && dump->holes.count && dump_region_at(dump, address))
        return error_new(ERROR_STORAGE, "damaged: the bytes at address 0x%" PRIx64 " are lost",
                         address);
    if (space == SPACE_GLOBAL ? dump_region_at(dump, address) != NULL
                              : address - image.header.sh_addr < image.bytes.size)
        return error_new(ERROR_ABSENT,
                         "%s address 0x%" PRIx64
                         " was not captured: it was mapped, but cudcore-strip removed its contents",
                         name, address);
    if (omitted & flags[space])
        buffer_printf(&reason, "the dump's flags say that %s memory was skipped", name);
    else if (space == SPACE_SHARED)
        explain_private(&image, row_exists(&view->place.block), "block", &reason);
    else if (space == SPACE_LOCAL)
        explain_private(&image, row_exists(&view->place.lane), "thread", &reason);
    else if (dump->unplaced_memory.size)
        buffer_text(&reason, "the addresses of the dump's memory were lost with its end");
    else
        explain_global(dump, address, &reason);
    const char *text = buffer_string(&reason);
    return buffer_check(&reason)
               ?: error_new(ERROR_ABSENT,
                            "%s address 0x%" PRIx64
                            " was not captured: %s; this does not prove the address invalid",
                            name, address, text);
}

/* The bytes from `address` to the end of the section that holds it. */
static struct error *find_extent(struct thread_view *view, enum address_space space,
                                 uint64_t address, struct extent *bytes)
{
    TRY(thread_view_find(view, space, address, bytes));
    return bytes->size ? NULL : error_not_captured(view, space, address);
}

static struct error *check_within_bank(const struct target *target, uint64_t size)
{
    return target->in_bank && size > target->size
               ? error_new(ERROR_ABSENT,
                           "not captured: the constant bank has %" PRIu64 " bytes from there on",
                           target->size)
               : NULL;
}

struct error *range_available(struct thread_view *view, const struct target *target, uint64_t *size)
{
    struct extent bytes;
    TRY(check_within_bank(target, 1));
    TRY(find_extent(view, target->space, target->address, &bytes));
    *size = target->in_bank ? min_u64(bytes.size, target->size) : bytes.size;
    return NULL;
}

struct error *range_find(struct thread_view *view, const struct target *target, uint64_t size,
                         struct range *range)
{
    *range = (struct range){view->dump};
    TRY(check_within_bank(target, size));
    while (range->size < size) {
        struct extent bytes;
        struct error *error =
            find_extent(view, target->space, target->address + range->size, &bytes);
        if (error && range->size)
            return error_at(error, "only %" PRIu64 " of %" PRIu64 " bytes are there", range->size,
                            size);
        TRY(error);
        bytes.size = min_u64(bytes.size, size - range->size);
        TRY(VECTOR_PUSH(&range->extents, (struct range_extent){range->size, bytes}));
        range->size += bytes.size;
    }
    return NULL;
}

void range_release(struct range *range)
{
    free(range->extents.items);
}

struct range range_of_tensor(const struct dump *dump, const struct tensor *tensor, uint64_t first,
                             uint64_t count)
{
    return (struct range){dump, count * tensor->type->size, .tensor = *tensor, .first = first};
}

struct error *range_find_elements(struct thread_view *view, const struct tensor *tensor,
                                  uint64_t first, uint64_t count, struct range *range)
{
    if (!range_fits(first, count, tensor_count(tensor)))
        return error_new(ERROR_USAGE, "the view has only %" PRIu64 " elements from there on",
                         tensor_count(tensor) - first);
    const struct span span = tensor_span(tensor);
    SCOPED(range_release) struct range bytes = {0};
    TRY(range_find(view, &(struct target){SPACE_GLOBAL, span.start}, span_size(span), &bytes));
    *range = range_of_tensor(view->dump, tensor, first, count);
    return NULL;
}

uint64_t range_stretch_size(const struct range *range)
{
    const struct tensor *tensor = &range->tensor;
    return tensor->type ? tensor_elements_per_chunk(tensor) * tensor->type->size : STRETCH_SIZE;
}

struct error *range_read(const struct range *range, uint64_t start, uint64_t size, uint8_t *data)
{
    const struct element_type *type = range->tensor.type;
    if (type)
        return tensor_read(range->dump, &range->tensor, range->first + start / type->size,
                           size / type->size, data);
    const struct range_extent *extent =
        &range->extents.items[VECTOR_RANK(&range->extents, start, start) - 1];
    for (uint64_t done = 0; done < size; extent++) {
        const struct extent bytes = extent_from(extent->bytes, start + done - extent->start);
        const uint64_t step = min_u64(bytes.size, size - done);
        TRY(dump_read_bulk(range->dump, bytes, 0, data + done, step));
        done += step;
    }
    return NULL;
}

struct stretch {
    uint64_t start, size;
    uint8_t data[];
};

struct streamer {
    const struct range *range;
    const struct work_options *work;
    uint64_t issued;
    range_visitor *visit;
    void *context;
};

static struct error *next_stretch(void *context, void *job, bool *ended)
{
    struct streamer *streamer = context;
    struct stretch *stretch = job;
    stretch->start = streamer->issued;
    stretch->size =
        min_u64(range_stretch_size(streamer->range), streamer->range->size - stretch->start);
    streamer->issued += stretch->size;
    *ended = !stretch->size;
    return NULL;
}

static struct error *read_stretch(void *context, void *job, unsigned worker)
{
    const struct range *range = ((const struct streamer *)context)->range;
    struct stretch *stretch = job;
    return range_read(range, stretch->start, stretch->size, stretch->data);
}

static struct error *deliver_stretch(void *context, void *job, unsigned worker)
{
    const struct streamer *streamer = context;
    struct stretch *stretch = job;
    TRY(streamer->visit(streamer->context, stretch->data, stretch->size));
    return progress_report(streamer->work, stretch->start + stretch->size, streamer->range->size);
}

struct error *range_stream(const struct range *range, const struct work_options *work,
                           range_visitor *visit, void *context)
{
    return pipeline_run(&(struct pipeline){
        .context = &(struct streamer){range, work, 0, visit, context},
        .threads = range->size > STRETCH_SIZE ? work->threads : 1,
        .job_size = sizeof(struct stretch) + range_stretch_size(range),
        .job_memory = READER_MEMORY,
        .next = next_stretch,
        .stages = {{false, read_stretch}, {true, deliver_stretch}},
    });
}
