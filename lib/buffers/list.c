#include "buffers/list.h"

#include "base/text.h"

static int compare_names(const void *left, const void *right)
{
    const struct gpu_buffer *a = *(struct gpu_buffer *const *)left;
    const struct gpu_buffer *b = *(struct gpu_buffer *const *)right;
    const int order = strcmp(a->name, b->name) ?: gpu_buffer_is_freed(a) - gpu_buffer_is_freed(b);
    return order ?: (a > b) - (a < b);
}

/* How many buffers from `first` on in `by_name` have this name. */
static size_t count_named(const struct buffer_list *list, size_t first, const char *name)
{
    size_t end = first;
    while (end < list->by_name.count && strcmp(list->by_name.items[end]->name, name) == 0)
        end++;
    return end - first;
}

struct error *buffer_list_index(struct buffer_list *list)
{
    TRY(VECTOR_RESERVE(&list->by_name, list->buffers.count));
    VECTOR_EACH (buffer, &list->buffers)
        if (buffer->name)
            list->by_name.items[list->by_name.count++] = buffer;
    VECTOR_SORT(&list->by_name, compare_names);
    for (size_t first = 0, count; first < list->by_name.count; first += count) {
        struct gpu_buffer **same = list->by_name.items + first;
        count = count_named(list, first, same[0]->name);
        const bool first_is_meant =
            count == 1 || gpu_buffer_is_freed(same[0]) != gpu_buffer_is_freed(same[1]);
        for (size_t i = first_is_meant; i < count; i++)
            same[i]->repeat = (uint32_t)i + 1;
    }
    return NULL;
}

void buffer_list_release(struct buffer_list *list)
{
    VECTOR_EACH (block, &list->blocks)
        free(*block);
    free(list->blocks.items);
    free(list->by_name.items);
    free(list->buffers.items);
    free(list->path);
    *list = (struct buffer_list){0};
}

/* Returns the first entry of `by_name` with this name, or NULL. `*count` entries have the name. */
static struct gpu_buffer *const *find_named(const struct buffer_list *list, const char *name,
                                            size_t *count)
{
    size_t first = 0;
    while (first < list->by_name.count && strcmp(list->by_name.items[first]->name, name) != 0)
        first++;
    *count = count_named(list, first, name);
    return *count ? list->by_name.items + first : NULL;
}

struct error *buffer_list_find(const struct buffer_list *list, const char *name,
                               const struct gpu_buffer **found)
{
    *found = NULL;
    OWNED(free) char *stem = NULL;
    TRY(string_copy(&stem, name));
    char *mark = strrchr(stem, '#');
    size_t count;
    uint64_t repeat = 0;
    struct gpu_buffer *const *same = find_named(list, stem, &count);
    if (!same && mark && text_to_number(mark + 1, &repeat)) {
        *mark = '\0';
        same = find_named(list, stem, &count);
    }
    if (!same)
        return NULL;
    if (repeat > count || (!repeat && same[0]->repeat))
        return error_new(ERROR_USAGE, "%zu buffer%s called '%s'; give '%s#1' to '%s#%zu'", count,
                         count == 1 ? " is" : "s are", stem, stem, stem, count);
    *found = same[repeat ? repeat - 1 : 0];
    return NULL;
}

struct tensor gpu_buffer_tensor(const struct gpu_buffer *buffer,
                                const struct element_type *fallback)
{
    const struct buffer_details *details = buffer->details;
    const struct element_type *type = details->type ?: fallback ?: &element_x8;
    const struct tensor flat = tensor_flat(type, buffer->address, buffer->size / type->size);
    if (!details->type || !details->shape)
        return flat;
    struct tensor tensor = {type, buffer->address, details->rank};
    memcpy(tensor.shape, details->shape, details->rank * sizeof *tensor.shape);
    tensor_make_dense(&tensor);
    for (size_t i = 0; details->strides && i < details->rank; i++)
        tensor.strides[i] = details->strides[i] * type->size;
    /* PyTorch keeps the shape of a tensor whose storage was resized to nothing. */
    return !buffer->size && tensor_count(&tensor) ? flat : tensor;
}

struct span gpu_buffer_span(const struct gpu_buffer *buffer)
{
    if (!buffer->details->strides || !buffer->details->type)
        return (struct span){buffer->address, buffer->address + buffer->size};
    const struct tensor tensor = gpu_buffer_tensor(buffer, NULL);
    return tensor_span(&tensor);
}

bool gpu_buffer_index_at(const struct gpu_buffer *buffer, uint64_t address,
                         struct tensor_index *index)
{
    const struct tensor tensor = gpu_buffer_tensor(buffer, NULL);
    return buffer->details->type && tensor_index_at(&tensor, address, index);
}

/* Positive if `a` describes the address better than `b`. Both buffers hold the address. */
static int compare_holders(const struct gpu_buffer *a, const struct gpu_buffer *b, uint64_t address)
{
    struct tensor_index index;
    int order = gpu_buffer_is_freed(b) - gpu_buffer_is_freed(a);
    order =
        order ?: gpu_buffer_index_at(a, address, &index) - gpu_buffer_index_at(b, address, &index);
    order = order ?: !b->name - !a->name;
    return order ?: compare_u64(span_size(gpu_buffer_span(b)), span_size(gpu_buffer_span(a)));
}

struct buffer_match buffer_list_at(const struct buffer_list *list, uint64_t address)
{
    struct buffer_match match = {.address = address};
    const struct gpu_buffer *last = NULL;
    VECTOR_EACH (buffer, &list->buffers) {
        if (!span_holds(gpu_buffer_span(buffer), address))
            continue;
        if (!match.buffer || compare_holders(buffer, match.buffer, address) > 0)
            match.buffer = buffer;
        match.candidates++;
        last = buffer;
    }
    /* A file that lists allocations as they happened has the latest last. */
    if (match.buffer && gpu_buffer_is_freed(match.buffer))
        match.buffer = last;
    else if (match.buffer)
        match.candidates = 1;
    return match;
}
