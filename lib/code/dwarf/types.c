#include "code/dwarf/types.h"

#include "base/text.h"

#include <dwarf.h>

#define POINTER_SIZE 8

const struct debug_entry *type_target(const struct debug_info *info,
                                      const struct debug_entry *entry)
{
    return debug_info_entry(info, entry->type);
}

static const char *qualifier_of(const struct debug_entry *type)
{
    return type->tag == DW_TAG_const_type      ? "const"
           : type->tag == DW_TAG_volatile_type ? "volatile"
           : type->tag == DW_TAG_restrict_type ? "restrict"
                                               : NULL;
}

const struct debug_entry *type_underlying(const struct debug_info *info,
                                          const struct debug_entry *type)
{
    for (unsigned depth = 0; type && depth < DEEPEST_TYPE; depth++) {
        if (type->tag != DW_TAG_typedef && !qualifier_of(type))
            return type;
        type = type_target(info, type);
    }
    return NULL;
}

static const char *pointer_sign(const struct debug_entry *type)
{
    return !type                                       ? NULL
           : type->tag == DW_TAG_pointer_type          ? "*"
           : type->tag == DW_TAG_reference_type        ? "&"
           : type->tag == DW_TAG_rvalue_reference_type ? "&&"
                                                       : NULL;
}

bool type_is_pointer(const struct debug_info *info, const struct debug_entry *type)
{
    return pointer_sign(type_underlying(info, type));
}

uint32_t type_dimensions(const struct debug_entry *array)
{
    return array->tag == DW_TAG_array_type ? (uint32_t)min_u64(array->descendants, DEEPEST_TYPE)
                                           : 0;
}

bool type_has_members(const struct debug_entry *type)
{
    return type && (type->tag == DW_TAG_structure_type || type->tag == DW_TAG_class_type ||
                    type->tag == DW_TAG_union_type);
}

bool member_is_stored(const struct debug_entry *member)
{
    return (member->tag == DW_TAG_member && !member->is_declaration) ||
           member->tag == DW_TAG_inheritance;
}

/* nvcc describes a base class as a member with a made-up name. */
bool member_is_base(const struct debug_entry *member)
{
    return member->tag == DW_TAG_inheritance || (member->name && text_after(member->name, "__b_"));
}

uint64_t type_size(const struct debug_info *info, const struct debug_entry *type)
{
    uint64_t count = 1;
    for (unsigned depth = 0; (type = type_underlying(info, type)) && depth < DEEPEST_TYPE;
         depth++) {
        if (type->tag != DW_TAG_array_type)
            return count * (pointer_sign(type) ? POINTER_SIZE : type->size);
        for (uint32_t i = 1; i <= type_dimensions(type); i++)
            count *= type[i].value;
        type = type_target(info, type);
    }
    return 0;
}

static void spell_type(const struct debug_info *info, const struct debug_entry *type,
                       unsigned depth, struct buffer *out)
{
    if (!type || depth == DEEPEST_TYPE) {
        buffer_text(out, type ? "..." : "void");
        return;
    }
    const struct debug_entry *target = type_target(info, type);
    const char *qualifier = qualifier_of(type), *suffix = pointer_sign(type) ?: qualifier;
    if (qualifier && !pointer_sign(target)) {
        buffer_printf(out, "%s ", qualifier);
        spell_type(info, target, depth + 1, out);
    } else if (suffix) {
        spell_type(info, target, depth + 1, out);
        buffer_printf(out, "%s%s", pointer_sign(target) ? "" : " ", suffix);
    } else if (type->tag == DW_TAG_array_type) {
        spell_type(info, target, depth + 1, out);
        for (uint32_t i = 1; i <= type_dimensions(type); i++)
            buffer_printf(out, "[%" PRIu64 "]", type[i].value);
    } else {
        buffer_text(out, type->tag == DW_TAG_subroutine_type ? FUNCTION_TYPE
                                                             : type->name ?: "(anonymous)");
    }
}

void type_spell(const struct debug_info *info, const struct debug_entry *type, struct buffer *out)
{
    spell_type(info, type, 0, out);
}

struct error *type_scalar(const struct debug_info *info, const struct debug_entry *type,
                          struct scalar *scalar)
{
    SCOPED(buffer_release) struct buffer name = {0};
    type_spell(info, type_underlying(info, type), &name);
    *scalar = c_type_scalar(buffer_string(&name));
    if (scalar->size != type_size(info, type))
        *scalar = (struct scalar){0};
    return buffer_check(&name);
}
