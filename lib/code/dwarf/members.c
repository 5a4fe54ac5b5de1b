/* Paths such as ".rows[2].cells", to and from places within a type. */
#include "code/dwarf/types.h"

#include <dwarf.h>

struct search {
    const struct debug_info *info;
    unsigned depth, steps;
};

static bool must_stop(struct search *search)
{
    return search->depth == DEEPEST_TYPE || ++search->steps > MOST_TYPE_STEPS;
}

/*
 * Members of a base class, or of an anonymous struct or union, are named as if they were the
 * enclosing type's own.
 */
static bool is_transparent(const struct debug_entry *member)
{
    return !member->name || member_is_base(member);
}

/* Moves `*place` to the member with this name. Bit fields are skipped: they have no byte offset. */
static bool enter_member(struct search *search, const char *name, size_t length,
                         struct type_place *place)
{
    const struct debug_entry *owner = type_underlying(search->info, place->type);
    if (!type_has_members(owner))
        return false;
    struct type_place found = {0};
    DEBUG_EACH_CHILD (member, owner) {
        if (must_stop(search))
            return false;
        if (!member_is_stored(member) || member->bit_size)
            continue;
        struct type_place inner = {type_target(search->info, member),
                                   place->offset + member->value};
        if (!is_transparent(member) && strlen(member->name) == length &&
            memcmp(member->name, name, length) == 0) {
            found = inner; /* it hides an inherited member of that name */
            break;
        }
        search->depth++;
        if (is_transparent(member) && !found.type && enter_member(search, name, length, &inner))
            found = inner;
        search->depth--;
    }
    *place = found;
    return found.type;
}

/* The stride in bytes of an array's `dimension`, which is counted from 1. */
static uint64_t stride_of(const struct debug_info *info, const struct debug_entry *array,
                          uint32_t dimension)
{
    uint64_t stride = type_size(info, type_target(info, array));
    for (uint32_t i = dimension + 1; i <= type_dimensions(array); i++)
        stride *= array[i].value;
    return stride;
}

/* Moves `*place` to an element, and `*path` past the index for each of the array's dimensions. */
static bool enter_element(const struct debug_info *info, const char **path,
                          struct type_place *place)
{
    const struct debug_entry *array = type_underlying(info, place->type);
    if (!array || !type_dimensions(array))
        return false;
    for (uint32_t dimension = 1; dimension <= type_dimensions(array); dimension++) {
        const size_t digits = **path == '[' ? strspn(*path + 1, "0123456789") : 0;
        const uint64_t index = digits ? strtoull(*path + 1, NULL, 10) : 0;
        if (!digits || (*path)[1 + digits] != ']' || index >= array[dimension].value)
            return false;
        place->offset += index * stride_of(info, array, dimension);
        *path += digits + 2;
    }
    place->type = type_target(info, array);
    return true;
}

bool type_find_path(const struct debug_info *info, const struct debug_entry *type, const char *path,
                    struct type_place *place)
{
    struct search search = {info};
    *place = (struct type_place){type};
    while (*path) {
        if (*path == '[') {
            if (!enter_element(info, &path, place))
                return false;
            continue;
        }
        const size_t length = strcspn(path + 1, ".[");
        if (*path != '.' || !enter_member(&search, path + 1, length, place))
            return false;
        path += 1 + length;
    }
    return range_fits(place->offset, type_size(info, place->type), type_size(info, type));
}

static bool step_to_member(struct search *search, const struct debug_entry *owner, uint64_t offset,
                           struct type_place *place, struct buffer *path)
{
    DEBUG_EACH_CHILD (member, owner) {
        if (must_stop(search))
            break;
        const struct debug_entry *type = type_target(search->info, member);
        const uint64_t start = place->offset + member->value;
        if (!member_is_stored(member) || member->bit_size ||
            offset - start >= type_size(search->info, type))
            continue;
        /* An empty base class has a size of 1, yet shares its offset with a real member. */
        const struct debug_entry *base = type_underlying(search->info, type);
        if (member_is_base(member) && base && base->size == 1 && !base->descendants)
            continue;
        if (!is_transparent(member))
            buffer_printf(path, ".%s", member->name);
        *place = (struct type_place){type, start};
        return true;
    }
    return false;
}

static bool step_to_element(const struct debug_info *info, const struct debug_entry *array,
                            uint64_t offset, struct type_place *place, struct buffer *path)
{
    if (offset - place->offset >= type_size(info, array))
        return false;
    for (uint32_t dimension = 1; dimension <= type_dimensions(array); dimension++) {
        const uint64_t stride = stride_of(info, array, dimension);
        const uint64_t index = stride ? (offset - place->offset) / stride : 0;
        buffer_printf(path, "[%" PRIu64 "]", index);
        place->offset += index * stride;
    }
    place->type = type_target(info, array);
    return true;
}

struct type_place type_path_at(const struct debug_info *info, const struct debug_entry *type,
                               uint64_t offset, struct buffer *path)
{
    struct type_place place = {type}, named = place;
    for (struct search search = {info}; !must_stop(&search); search.depth++) {
        const struct debug_entry *outer = type_underlying(info, place.type);
        const size_t before = path->size;
        if (!outer || outer->tag == DW_TAG_union_type)
            break;
        if (type_has_members(outer)
                ? !step_to_member(&search, outer, offset, &place, path)
                : !type_dimensions(outer) || !step_to_element(info, outer, offset, &place, path))
            break;
        if (path->size != before)
            named = place;
    }
    return named;
}
