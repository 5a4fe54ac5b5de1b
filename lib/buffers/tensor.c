#include "buffers/tensor.h"

int span_compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return compare_u64(a->start, b->start) ?: compare_u64(a->end, b->end);
}

struct span span_overlap(struct span a, struct span b)
{
    const uint64_t start = max_u64(a.start, b.start);
    return (struct span){start, max_u64(start, min_u64(a.end, b.end))};
}

struct tensor tensor_flat(const struct element_type *type, uint64_t address, uint64_t count)
{
    return (struct tensor){type, address, 1, {count}, {type->size}};
}

void tensor_make_dense(struct tensor *tensor)
{
    uint64_t stride = tensor->type->size;
    for (size_t i = tensor->rank; i--; stride *= tensor->shape[i])
        tensor->strides[i] = (int64_t)stride;
}

bool tensor_is_dense(const struct tensor *tensor)
{
    uint64_t stride = tensor->type->size;
    for (size_t i = tensor->rank; i--; stride *= tensor->shape[i])
        if (tensor->shape[i] > 1 && tensor->strides[i] != (int64_t)stride)
            return false;
    return true;
}

uint64_t tensor_count(const struct tensor *tensor)
{
    uint64_t count = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

static uint64_t step_of(const struct tensor *tensor, size_t dimension)
{
    return (uint64_t)llabs(tensor->strides[dimension]);
}

struct span tensor_span(const struct tensor *tensor)
{
    if (!tensor_count(tensor))
        return (struct span){tensor->address, tensor->address};
    struct span span = {tensor->address, tensor->address + tensor->type->size};
    for (size_t i = 0; i < tensor->rank; i++) {
        const uint64_t reach = (tensor->shape[i] - 1) * step_of(tensor, i);
        if (tensor->strides[i] < 0)
            span.start -= reach;
        else
            span.end += reach;
    }
    return span;
}

/* Lists the dimensions along which the address changes, by rising step. Returns how many. */
static size_t order_by_step(const struct tensor *tensor, size_t order[LIMIT_DIMENSIONS])
{
    size_t count = 0;
    for (size_t i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 2 || !tensor->strides[i])
            continue;
        size_t at = count++;
        for (; at && step_of(tensor, order[at - 1]) > step_of(tensor, i); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    return count;
}

struct loop {
    uint64_t count, step;
    uint64_t inner_size; /* the span of what it repeats */
};

/* A tensor in the order of memory: stretches without a gap, repeated in nested loops. */
struct stretches {
    uint64_t size; /* of one */
    size_t depth;
    struct loop loops[LIMIT_DIMENSIONS]; /* the innermost first */
};

static struct stretches stretches_of(const struct tensor *tensor)
{
    size_t order[LIMIT_DIMENSIONS];
    const size_t count = order_by_step(tensor, order);
    struct stretches stretches = {tensor->type->size};
    uint64_t size = stretches.size;
    for (size_t i = 0; i < count; i++) {
        const struct loop loop = {tensor->shape[order[i]], step_of(tensor, order[i]), size};
        size += (loop.count - 1) * loop.step;
        if (stretches.depth || loop.step > loop.inner_size)
            stretches.loops[stretches.depth++] = loop;
        else
            stretches.size = size;
    }
    return stretches;
}

bool tensor_fills_span(const struct tensor *tensor)
{
    return !stretches_of(tensor).depth;
}

struct stretch_walk {
    struct stretches stretches;
    struct span window;
    span_visitor *visit;
    void *context;
};

/* Runs the innermost `depth` loops from `start`, skipping what lies outside the window. */
static void walk_loops(const struct stretch_walk *walk, size_t depth, uint64_t start)
{
    const struct span window = walk->window;
    if (!depth) {
        walk->visit(walk->context,
                    span_overlap((struct span){start, start + walk->stretches.size}, window));
        return;
    }
    const struct loop *loop = &walk->stretches.loops[depth - 1];
    const uint64_t first_end = start + loop->inner_size;
    for (uint64_t i = window.start < first_end ? 0 : (window.start - first_end) / loop->step + 1;
         i < loop->count && start + i * loop->step < window.end; i++)
        walk_loops(walk, depth - 1, start + i * loop->step);
}

void tensor_each_stretch(const struct tensor *tensor, struct span window, span_visitor *visit,
                         void *context)
{
    const struct span span = tensor_span(tensor);
    const struct stretch_walk walk = {stretches_of(tensor), window, visit, context};
    if (span_size(span_overlap(span, window)))
        walk_loops(&walk, walk.stretches.depth, span.start);
}

struct tensor_index tensor_index_of(const struct tensor *tensor, uint64_t number)
{
    struct tensor_index index = {tensor->rank};
    for (size_t i = tensor->rank; i-- && number; number /= tensor->shape[i])
        index.at[i] = number % tensor->shape[i];
    return index;
}

uint64_t tensor_address_of(const struct tensor *tensor, uint64_t number)
{
    const struct tensor_index index = tensor_index_of(tensor, number);
    uint64_t address = tensor->address;
    for (size_t i = 0; i < tensor->rank; i++)
        address += index.at[i] * (uint64_t)tensor->strides[i];
    return address;
}

bool tensor_index_at(const struct tensor *tensor, uint64_t address, struct tensor_index *index)
{
    const struct span span = tensor_span(tensor);
    if (!span_holds(span, address))
        return false;
    *index = (struct tensor_index){tensor->rank};
    uint64_t rest = address - span.start;
    size_t order[LIMIT_DIMENSIONS];
    for (size_t i = order_by_step(tensor, order); i--;) {
        const size_t dimension = order[i];
        const uint64_t last = tensor->shape[dimension] - 1, step = step_of(tensor, dimension);
        const uint64_t steps = min_u64(rest / step, last);
        index->at[dimension] = tensor->strides[dimension] < 0 ? last - steps : steps;
        rest -= steps * step;
    }
    return rest < tensor->type->size;
}
