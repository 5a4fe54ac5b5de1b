#include "memory/selection.h"

#include "base/text.h"
#include "buffers/print.h"
#include "memory/locator.h"

/* What follows the name. */
struct suffix {
    struct tensor_index index;
    bool has_offset;
    uint64_t offset;
};

static bool cut_index(char *text, struct suffix *suffix)
{
    char *open = strrchr(text, '[');
    if (!open || !text_ends_with(open, "]"))
        return false;
    char *to = open;
    for (const char *from = open + 1; *from != ']'; from++)
        if (*from != ' ')
            *to++ = *from;
    *to = '\0';
    suffix->index.rank = numbers_parse(open, suffix->index.at, LIMIT_DIMENSIONS);
    *open = '\0';
    return suffix->index.rank;
}

/* A name may itself end like an index or an offset, so the longest is tried first. */
static struct error *find_buffer(const struct buffer_list *list, const char *location,
                                 const struct gpu_buffer **buffer, struct suffix *suffix)
{
    OWNED(free) char *name = NULL;
    TRY(string_copy(&name, text_after(location, BUFFER_PREFIX) ?: location));
    TRY(buffer_list_find(list, name, buffer));
    suffix->has_offset = !*buffer && location_cut_offset(name, &suffix->offset);
    if (suffix->has_offset)
        TRY(buffer_list_find(list, name, buffer));
    if (!*buffer && cut_index(name, suffix))
        TRY(buffer_list_find(list, name, buffer));
    return NULL;
}

static struct error *error_outside(const struct gpu_buffer *buffer, const char *location)
{
    SCOPED(buffer_release) struct buffer form = {0};
    gpu_buffer_form(&form, buffer);
    const char *text = buffer_string(&form);
    return buffer_check(&form)
               ?: error_new(ERROR_USAGE, "'%s' lies outside the buffer, which is %s", location,
                            text);
}

static bool apply_index(struct selection *selection, const struct tensor_index *index)
{
    const struct tensor *tensor = &selection->tensor;
    selection->indexes = index->rank;
    for (size_t i = 0; i < tensor->rank; i++) {
        if (i < index->rank && index->at[i] >= tensor->shape[i])
            return false;
        selection->first =
            selection->first * tensor->shape[i] + (i < index->rank ? index->at[i] : 0);
    }
    return index->rank <= tensor->rank;
}

struct error *selection_find(const struct buffer_list *list, const char *location,
                             const struct element_type *type, struct selection *selection)
{
    const struct gpu_buffer *buffer;
    struct suffix suffix = {0};
    TRY(find_buffer(list, location, &buffer, &suffix));
    *selection = (struct selection){buffer};
    if (!buffer)
        return NULL;
    selection->tensor = gpu_buffer_tensor(buffer, type);
    if (!apply_index(selection, &suffix.index))
        return error_outside(buffer, location);
    type = type ?: selection->tensor.type;
    if (!suffix.has_offset && type->size == selection->tensor.type->size) {
        selection->tensor.type = type;
        return NULL;
    }
    const struct tensor part = selection_part(selection);
    const uint64_t end = suffix.has_offset ? gpu_buffer_span(buffer).end : tensor_span(&part).end;
    uint64_t start;
    if (__builtin_add_overflow(part.address, suffix.offset, &start))
        return error_outside(buffer, location);
    *selection = (struct selection){
        buffer, tensor_flat(type, start, (end - min_u64(start, end)) / type->size)};
    return NULL;
}

struct tensor selection_part(const struct selection *selection)
{
    const struct tensor *whole = &selection->tensor;
    struct tensor part = {whole->type, tensor_address_of(whole, selection->first),
                          whole->rank - selection->indexes};
    memcpy(part.shape, whole->shape + selection->indexes, part.rank * sizeof *part.shape);
    memcpy(part.strides, whole->strides + selection->indexes, part.rank * sizeof *part.strides);
    return part;
}
