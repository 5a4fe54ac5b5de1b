#include "state/value_type.h"

#include "code/dwarf/types.h"

#include <dwarf.h>

/* A member with a longer name is left unnamed, so that a step stays on one line. */
#define LONGEST_MEMBER 36

struct error *value_type_of_param(const struct thread_view *view, const struct param *param,
                                  struct value_type *type)
{
    const struct location *entry;
    *type = (struct value_type){param->scalar};
    if (!param->has_dwarf) {
        type->pointee = c_type_pointee(param->type ?: "");
        return NULL;
    }
    TRY(program_locate_kernel(view->program, &view->place, &entry));
    type->info = entry->module->debug_info;
    uint32_t ordinal = 0;
    DEBUG_EACH_CHILD (child, debug_info_function(type->info, entry->function->address))
        if (child->tag == DW_TAG_formal_parameter && ordinal++ == param->ordinal)
            type->type = type_target(type->info, debug_info_origin(type->info, child));
    return NULL;
}

/* Narrows `*type` to its part at `offset`, and appends that part's path. */
static struct error *narrow(struct value_type *type, uint64_t offset, unsigned size,
                            struct buffer *path)
{
    if (!type->scalar.name && type->type) {
        const struct type_place part = type_path_at(type->info, type->type, offset, path);
        type->type = part.type;
        offset -= part.offset;
        TRY(type_scalar(type->info, type->type, &type->scalar));
    }
    if (offset || (type->info ? type_size(type->info, type->type) : type->scalar.size) != size)
        *type = (struct value_type){0};
    return buffer_check(path);
}

struct error *value_type_in_params(const struct thread_view *view, uint64_t offset, unsigned size,
                                   struct value_type *type)
{
    SCOPED(buffer_release) struct buffer path = {0};
    *type = (struct value_type){0};
    VECTOR_EACH (param, &view->params.list)
        if (offset - param->offset < param->size)
            return value_type_of_param(view, param, type)
                       ?: narrow(type, offset - param->offset, size, &path);
    return NULL;
}

static const struct debug_entry *target_of(const struct value_type *pointer)
{
    return pointer->info && type_is_pointer(pointer->info, pointer->type)
               ? type_target(pointer->info, type_underlying(pointer->info, pointer->type))
               : NULL;
}

uint64_t value_type_stride(const struct value_type *pointer)
{
    return pointer->info ? type_size(pointer->info, target_of(pointer)) : pointer->pointee.size;
}

struct error *value_type_pointed_to(const struct value_type *pointer, uint64_t offset,
                                    unsigned size, struct value_type *type,
                                    struct short_text *member)
{
    SCOPED(buffer_release) struct buffer path = {0};
    *type = (struct value_type){pointer->pointee, .info = pointer->info, target_of(pointer)};
    const struct debug_entry *owner = type->info ? type_underlying(type->info, type->type) : NULL;
    if (owner)
        TRY(type_scalar(type->info, owner, &type->scalar));
    TRY(narrow(type, offset, size, &path));
    const char *name = text_after(buffer_string(&path), ".");
    TRY(buffer_check(&path));
    if (!type->type || !name || !owner || !owner->name)
        return NULL;
    const struct short_text whole =
        short_printf("%.*s::%s", (int)strcspn(owner->name, "<"), owner->name, name);
    if (strlen(whole.text) <= LONGEST_MEMBER)
        *member = whole;
    return NULL;
}
