#include "state/param_path.h"

#include "code/dwarf/types.h"
#include "state/value_type.h"

/* A value with a longer path is named by its parameter's number, to leave room for an offset. */
#define LONGEST_NAMED_LOCATION 44

/* Whether the parameter has a unique name. All parameters of a C++ pack share one name. */
static bool has_own_name(const struct params *params, const struct param *param)
{
    VECTOR_EACH (other, &params->list)
        if (other != param && other->name && param->name && strcmp(other->name, param->name) == 0)
            return false;
    return param->name && param->name[0];
}

/*
 * Whether these bytes represent the whole parameter. The low word of a 64-bit number does if the
 * value fits in 32 bits, since the code may read only that word.
 */
static bool stands_for_whole(const struct param *param, uint64_t offset, unsigned size)
{
    uint64_t whole;
    if (offset || param->size <= size)
        return !offset;
    return param->scalar.name && param_pointer(param, &whole) &&
           (int64_t)whole == sign_extend(whole, 32);
}

static struct error *name_within(const struct thread_view *view, const struct param *param,
                                 uint64_t offset, unsigned size, struct short_text *name)
{
    struct value_type whole;
    const bool is_whole = stands_for_whole(param, offset, size);
    *name = is_whole ? short_printf("param:%" PRIu32, param->ordinal)
                     : short_printf("param:%" PRIu32 "@%" PRIu64, param->ordinal, offset);
    TRY(value_type_of_param(view, param, &whole));
    const struct debug_info *info = whole.info;
    const struct debug_entry *type = whole.type;
    if (!type || !has_own_name(&view->params, param))
        return NULL;
    SCOPED(buffer_release) struct buffer path = {0};
    const struct type_place place = type_path_at(info, type, offset, &path);
    const struct short_text named = short_printf("param:%s%s", param->name, buffer_string(&path));
    struct type_place again;
    if ((type_size(info, place.type) == size || is_whole) &&
        strlen(named.text) <= LONGEST_NAMED_LOCATION &&
        type_find_path(info, type, buffer_string(&path), &again) && again.offset == offset)
        *name = named;
    return buffer_check(&path);
}

struct error *param_name_at(const struct thread_view *view, uint64_t offset, unsigned size,
                            struct short_text *name)
{
    *name = (struct short_text){0};
    VECTOR_EACH (param, &view->params.list)
        if (offset >= param->offset && range_fits(offset - param->offset, size, param->size))
            return name_within(view, param, offset - param->offset, size, name);
    return NULL;
}

/*
 * The state of a walk along a path. Until it follows a pointer, addresses are offsets in `param`.
 */
struct path_walk {
    const struct thread_view *view;
    const struct param *param;
    unsigned element_size; /* to use where the dump gives none; or 0 */
    bool in_memory;
    struct param_place place;
};

static struct error *find_scalar(struct param_place *place)
{
    return type_scalar(place->info, place->type, &place->scalar);
}

static struct error *read_pointer(const struct path_walk *walk, uint64_t *pointer)
{
    const struct thread_view *view = walk->view;
    uint64_t address = walk->place.address;
    uint8_t word[sizeof *pointer];
    struct extent held;
    if (!walk->in_memory) {
        if (!range_fits(address, sizeof word, walk->param->bytes.size))
            return error_new(ERROR_USAGE, "parameter %" PRIu32 " holds no pointer there",
                             walk->param->ordinal);
        if (!param_holds(walk->param, address, sizeof word))
            return error_new(ERROR_ABSENT,
                             "that pointer was not captured: cudcore-strip removed it");
        *pointer = load_u64(walk->param->bytes.data + address);
        return NULL;
    }
    const enum address_space space = windows_resolve(view->windows, &address);
    TRY(thread_view_find(view, space, address, &held));
    if (held.size < sizeof word)
        return error_new(ERROR_ABSENT, "the pointer at 0x%" PRIx64 " was not captured",
                         walk->place.address);
    TRY(dump_read(view->dump, held, 0, word, sizeof word));
    *pointer = load_u64(word);
    return NULL;
}

/* Dereferences the current place. Without a DWARF type, only a parameter itself can be followed. */
static struct error *follow_pointer(struct path_walk *walk)
{
    struct param_place *place = &walk->place;
    const bool is_typed = place->info && type_is_pointer(place->info, place->type);
    if (place->info ? !is_typed && (walk->in_memory || type_size(place->info, place->type) != 8)
                    : walk->in_memory)
        return error_new(ERROR_USAGE, "that part of parameter %" PRIu32 " is no %s",
                         walk->param->ordinal, place->info ? "pointer" : "pointer of known type");
    TRY(read_pointer(walk, &place->address));
    walk->in_memory = true;
    if (!place->info) {
        const char *type = walk->param->type ?: "";
        const struct vector_type vector = c_type_pointee_vector(type);
        place->scalar = vector.count ? vector.element : c_type_pointee(type);
        place->count = vector.count;
        return NULL;
    }
    place->type =
        is_typed ? type_target(place->info, type_underlying(place->info, place->type)) : NULL;
    return find_scalar(place);
}

static uint64_t size_of_place(const struct param_place *place)
{
    return place->info ? type_size(place->info, place->type)
                       : (uint64_t)place->scalar.size * (place->count ?: 1);
}

/* Consumes "[N]" after a pointer. */
static struct error *enter_pointed_element(struct path_walk *walk, const char **path)
{
    const bool is_negative = (*path)[1] == '-';
    const char *start = *path + 1 + is_negative, *end = start + strcspn(start, "]");
    uint64_t index;
    if (!*end || !text_to_number(short_printf("%.*s", (int)(end - start), start).text, &index))
        return error_new(ERROR_USAGE, "'%s' starts with no index", *path);
    TRY(follow_pointer(walk));
    const uint64_t size = size_of_place(&walk->place) ?: walk->element_size;
    if (!size)
        return error_new(ERROR_USAGE,
                         "the size of an element is unknown; give --type, or the offset in "
                         "bytes, as in param:%" PRIu32 "+64",
                         walk->param->ordinal);
    int64_t offset;
    if (__builtin_mul_overflow(index, size, &offset))
        return error_new(ERROR_USAGE, "the index in '%s' lies outside the address space", *path);
    walk->place.address += (uint64_t)(is_negative ? -offset : offset);
    *path = end + 1;
    return NULL;
}

/* Consumes one member, after "." or "->", or the indexes of all dimensions of an array. */
static struct error *enter_part(struct path_walk *walk, const char **path)
{
    struct param_place *place = &walk->place;
    if (!place->info)
        return error_new(ERROR_USAGE,
                         "members need a -G build; give the pointer's byte offset, "
                         "as in param:%" PRIu32 "@8",
                         walk->param->ordinal);
    if (text_after(*path, "->")) {
        TRY(follow_pointer(walk));
        ++*path;
    }
    const char *end = *path + 1 + strcspn(*path + 1, ".[-");
    const struct debug_entry *whole = type_underlying(place->info, place->type);
    for (uint32_t i = 1; **path == '[' && *end == '[' && whole && i < type_dimensions(whole); i++)
        end += 1 + strcspn(end + 1, ".[-");
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_printf(&text, "%c%.*s", **path == '>' ? '.' : **path, (int)(end - *path - 1), *path + 1);
    const char *part = buffer_string(&text);
    struct type_place inner;
    TRY(buffer_check(&text));
    if (!type_find_path(place->info, place->type, part, &inner))
        return error_new(ERROR_USAGE, "parameter %" PRIu32 ", of type %s, has no '%s' there",
                         walk->param->ordinal, walk->param->type, part);
    place->address += inner.offset;
    place->type = inner.type;
    *path = end;
    return find_scalar(place);
}

static struct error *walk_path(struct path_walk *walk, const char *path)
{
    struct param_place *place = &walk->place;
    struct value_type whole;
    TRY(value_type_of_param(walk->view, walk->param, &whole));
    place->info = whole.info;
    place->type = whole.type;
    while (*path) {
        const bool at_pointer = !place->info || type_is_pointer(place->info, place->type);
        TRY(*path == '[' && at_pointer ? enter_pointed_element(walk, &path)
                                       : enter_part(walk, &path));
    }
    return NULL;
}

struct error *param_path_follow(const struct thread_view *view, const struct param *param,
                                const char *path, unsigned element_size, struct param_place *place)
{
    struct path_walk walk = {view, param, element_size};
    TRY(walk_path(&walk, path));
    if (!walk.in_memory)
        TRY(follow_pointer(&walk));
    *place = walk.place;
    return NULL;
}

/* Moves to where the pointer at this location points. */
static struct error *follow_location(const struct thread_view *view, const char *location,
                                     struct path_walk *walk)
{
    const char *start = text_after(location, "param:") ?: "";
    const size_t length = strcspn(start, ".[-");
    const struct short_text name = short_printf("%.*s", (int)length, start);
    uint64_t ordinal = 0;
    const bool is_number = text_to_number(name.text, &ordinal);
    *walk =
        (struct path_walk){view, params_find(&view->params, is_number ? NULL : name.text, ordinal)};
    if (!walk->param)
        return error_new(ERROR_USAGE, "no such parameter");
    return walk_path(walk, start + length) ?: follow_pointer(walk);
}

struct error *param_element_at(const struct thread_view *view, const char *pointer,
                               uint64_t address, unsigned size, struct param_element *element)
{
    struct path_walk walk;
    SCOPED(buffer_release) struct buffer members = {0};
    *element = (struct param_element){0};
    struct error *error = follow_location(view, pointer, &walk);
    if (error)
        return error_ignore(error_ignore(error, ERROR_USAGE), ERROR_ABSENT);
    struct param_place *place = &walk.place;
    const uint64_t stride = size_of_place(place), distance = address - place->address;
    if (!stride || place->count || address < place->address)
        return NULL;
    struct type_place inner = {0};
    if (place->info && !place->scalar.name) {
        inner = type_path_at(place->info, place->type, distance % stride, &members);
        place->type = inner.type;
        TRY(find_scalar(place));
    }
    const char *path = buffer_string(&members);
    const struct short_text name =
        distance < stride && *path == '.'
            ? short_printf("%s->%s", pointer, path + 1)
            : short_printf("%s[%" PRIu64 "]%s", pointer, distance / stride, path);
    if (place->scalar.size == size && inner.offset == distance % stride &&
        strlen(name.text) + 1 < sizeof name.text)
        *element = (struct param_element){name, place->scalar};
    return buffer_check(&members);
}
