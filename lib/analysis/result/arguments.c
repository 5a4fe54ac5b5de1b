#include "analysis/result/arguments.h"

#include "analysis/result/number_text.h"
#include "analysis/result/param_uses.h"
#include "dump/excerpt.h"
#include "state/param_path.h"

#define WORD sizeof(uint64_t)
#define HALF_WORD sizeof(uint32_t)
#define LARGEST_SMALL_STRUCT 32
#define MOST_STRUCT_POINTERS 4 /* besides those of the cause */
#define SHORTEST_TEXT 12

/* Pairs of small integers lie below this, and drivers map no memory there by themselves. */
#define LOWEST_LIKELY_POINTER (UINT64_C(1) << 44)
#define ALLOCATION_ALIGNMENT 256

/* Triton passes its kernels one or two pointers to scratch memory, after the author's own. */
#define MOST_TRITON_POINTERS 2

struct describer {
    const struct thread_view *view;
    const struct cause *cause;
    const struct roles *roles;
    struct param_uses uses;
    struct arguments *arguments;
    bool has_memory, is_triton;
    uint64_t address_limit;
};

static void describer_release(struct describer *describer)
{
    param_uses_release(&describer->uses);
}

/* The length of the printable string at the start of `bytes`, or 0 if there is none long enough. */
static size_t text_length(struct bytes bytes)
{
    size_t length = 0;
    while (length < bytes.size && bytes.data[length] >= ' ' && bytes.data[length] <= '~')
        length++;
    return length >= SHORTEST_TEXT && (length == bytes.size || !bytes.data[length]) ? length : 0;
}

static struct error *add(struct arguments *arguments, struct argument argument)
{
    TRY(string_pool_adopt(&arguments->strings, &argument.name));
    TRY(string_pool_adopt(&arguments->strings, &argument.role));
    TRY(string_pool_adopt(&arguments->strings, &argument.value));
    TRY(string_pool_adopt(&arguments->strings, &argument.target));
    return VECTOR_PUSH(&arguments->list, argument);
}

static struct error *add_pointer(const struct describer *describer, struct argument argument,
                                 uint64_t address)
{
    const struct region *region = dump_region_at(describer->view->dump, address);
    const struct short_text value = short_printf("0x%016" PRIx64, address);
    struct short_text target = short_printf("%s", region ? "" : "in no memory that the dump holds");
    if (region && argument.is_base && describer->cause->verdict == VERDICT_OVERRUN)
        target = short_printf("%s before the end of its memory",
                              format_size(region_end(region) - address).text);
    const bool starts_map = argument.is_base && describer->cause->tensor_map.rank;
    argument.role = argument.role ?: role_at(describer->roles, argument.offset, starts_map);
    argument.kind = ARGUMENT_POINTER;
    argument.address = address;
    argument.value = address ? value.text : "null";
    argument.target = address && describer->has_memory && target.text[0] ? target.text : NULL;
    return add(describer->arguments, argument);
}

/* Whether `location` is the pointer at `path`, or an offset from it. */
static bool location_uses(const struct short_text *location, const struct short_text *path)
{
    const char *rest = path->text[0] ? text_after(location->text, path->text) : NULL;
    return rest && (!*rest || *rest == '+' || *rest == '-');
}

/*
 * Sets `in_cause` and `is_base` for the word at `argument->offset`, and gives its name in `path`.
 */
static struct error *find_in_cause(const struct describer *describer, struct argument *argument,
                                   struct short_text *path)
{
    const struct cause *cause = describer->cause;
    TRY(param_path_of(describer->view, argument->offset, path));
    argument->is_base = location_uses(&cause->base.location, path);
    argument->in_cause = argument->is_base;
    for (size_t i = 0; i < cause->input_count; i++)
        argument->in_cause |= location_uses(&cause->inputs[i].location, path);
    return NULL;
}

/* Unused parts of a struct hold whatever lay on the host's stack, host pointers above all. */
static bool seems_a_pointer(const struct describer *describer, uint64_t word, bool in_struct)
{
    if (dump_region_at(describer->view->dump, word))
        return true;
    if (word < LOWEST_LIKELY_POINTER || word >= describer->address_limit)
        return false;
    return !in_struct || (!describer->has_memory && word % ALLOCATION_ALIGNMENT == 0);
}

static struct error *add_text(struct arguments *arguments, struct argument argument,
                              struct bytes text)
{
    OWNED(free) char *quoted = NULL;
    TRY(string_format(&quoted, "\"%.*s\"", (int)text.size, (const char *)text.data));
    argument.kind = ARGUMENT_TEXT;
    argument.value = quoted;
    return add(arguments, argument);
}

static bool is_unread(const struct describer *describer, uint64_t offset)
{
    return describer->uses.complete && !param_use_at(&describer->uses, offset);
}

static struct error *add_guess(const struct describer *describer, struct argument argument,
                               struct bytes bytes)
{
    const struct short_text number =
        number_by_guess(bytes, param_use_at(&describer->uses, argument.offset));
    argument.kind = ARGUMENT_NUMBER;
    argument.value = number.text;
    describer->arguments->guessed = true;
    return add(describer->arguments, argument);
}

static struct short_text name_of_part(const struct param *param, uint32_t at)
{
    return short_printf("param:%" PRIu32 "@%" PRIu32, param->ordinal, at);
}

static bool is_one_number(const struct describer *describer, uint64_t offset, uint64_t word)
{
    const unsigned low = param_use_at(&describer->uses, offset);
    const unsigned high = param_use_at(&describer->uses, offset + HALF_WORD);
    if (low & USE_DOUBLE || high & USE_HIGH_WORD)
        return true;
    return !(low & USE_FLOAT) && !(high & (USE_INTEGER | USE_FLOAT)) &&
           !is_unread(describer, offset) && !is_unread(describer, offset + HALF_WORD) &&
           word_seems_one_number(word);
}

/* Adds up to eight bytes of a struct, as one number or two. Unread words are taken for padding. */
static struct error *add_numbers(const struct describer *describer, const struct param *param,
                                 uint32_t start, uint32_t size)
{
    const uint8_t *data = param->bytes.data;
    const bool is_one =
        size == WORD && is_one_number(describer, param->offset + start, load_u64(data + start));
    for (uint32_t at = start, step; at < start + size; at += step) {
        const struct short_text name = name_of_part(param, at);
        step = is_one ? size : (uint32_t)min_u64(start + size - at, HALF_WORD);
        if (is_unread(describer, param->offset + at))
            describer->arguments->bytes_left_out += step;
        else
            TRY(add_guess(describer, (struct argument){.offset = param->offset + at, name.text},
                          (struct bytes){data + at, step}));
    }
    return NULL;
}

/*
 * Adds the parts of a struct. A struct with DWARF is already printed whole, so only the pointers
 * that the cause names are added.
 */
static struct error *add_struct(const struct describer *describer, const struct param *param)
{
    size_t pointers = 0;
    for (uint32_t at = 0, size; at < param->size; at += size) {
        const struct bytes rest = {param->bytes.data + at, param->size - at};
        const size_t length = param->has_dwarf ? 0 : text_length(rest);
        const uint64_t word = rest.size >= WORD ? load_u64(rest.data) : 0;
        const struct short_text name = name_of_part(param, at);
        struct argument part = {ARGUMENT_NUMBER, param->offset + at, name.text};
        struct short_text path;
        size = (uint32_t)min_u64(rest.size, (length / WORD + 1) * WORD);
        TRY(find_in_cause(describer, &part, &path));
        const bool has_role = word && param->size <= LARGEST_SMALL_STRUCT &&
                              role_at(describer->roles, part.offset, false);
        if (!param_holds(param, at, size)) {
            describer->arguments->bytes_left_out += size;
            continue;
        }
        if (part.in_cause) {
            part.name = path.text;
            TRY(add_pointer(describer, part, word));
        } else if (param->has_dwarf) {
            continue;
        } else if (length) {
            TRY(add_text(describer->arguments, part, (struct bytes){rest.data, length}));
        } else if ((has_role || seems_a_pointer(describer, word, true)) &&
                   !is_unread(describer, part.offset) && pointers++ < MOST_STRUCT_POINTERS) {
            TRY(add_pointer(describer, part, word));
        } else if (param->size <= LARGEST_SMALL_STRUCT) {
            TRY(add_numbers(describer, param, at, size));
        } else {
            describer->arguments->bytes_left_out += size;
        }
    }
    return NULL;
}

/*
 * Names a parameter, with its type if that helps. PTX's types add nothing to the value, and a
 * struct's type is often long.
 */
static struct error *declare(const struct param *param, char **name)
{
    const struct short_text number = short_printf("param:%" PRIu32, param->ordinal);
    const char *type = param->type ?: "";
    const bool shows_type =
        param->has_dwarf || (c_type_scalar(type).name && !text_ends_with(type, PTX_INTEGER) &&
                             strcmp(type, PTX_POINTER) != 0);
    if (!shows_type)
        return string_copy(name, number.text);
    return string_format(name, "%s%s%s", type, text_ends_with(type, "*") ? "" : " ",
                         param->name ?: number.text);
}

/* Triton's added pointers are null and never read. An author's own null pointer would be read. */
static bool is_added_by_triton(const struct describer *describer, const struct param *param)
{
    const struct params *params = &describer->view->params;
    if (!describer->is_triton || params->list.count - param->ordinal > MOST_TRITON_POINTERS)
        return false;
    for (; param < params->list.items + params->list.count; param++) {
        uint64_t word;
        if (!param->type || !c_type_is_pointer(param->type) || !param_pointer(param, &word) ||
            word || param_use_at(&describer->uses, param->offset))
            return false;
    }
    return true;
}

static struct error *add_param(const struct describer *describer, const struct param *param)
{
    OWNED(free) char *name = NULL;
    TRY(declare(param, &name));
    struct argument whole = {ARGUMENT_ABSENT, param->offset, name};
    if (!param->value || (param->removed && param->size <= WORD))
        return add(describer->arguments, whole);
    const bool is_scalar = param->type && c_type_scalar(param->type).name;
    uint64_t word;
    if (param_pointer(param, &word)) {
        TRY(find_in_cause(describer, &whole, &(struct short_text){0}));
        whole.role = is_added_by_triton(describer, param) ? "added by Triton" : NULL;
        if (is_scalar || param->has_dwarf
                ? c_type_is_pointer(param->type)
                : whole.in_cause || seems_a_pointer(describer, word, false))
            return add_pointer(describer, whole, word);
    }
    if (is_scalar || param->has_dwarf) {
        const struct short_text number =
            param->has_dwarf ? (struct short_text){0} : number_by_type(param->type, param->bytes);
        whole.kind = ARGUMENT_TYPED;
        whole.value = param->has_dwarf ? param->value : number.text;
        TRY(add(describer->arguments, whole));
        return param->size > WORD ? add_struct(describer, param) : NULL;
    }
    /* A functor without members is one byte of whatever lay on the host's stack. */
    if (param->type && param->size == 1 && describer->uses.words.size &&
        !param_use_at(&describer->uses, param->offset))
        return NULL;
    return param->size > WORD || (param->type && param->size == WORD)
               ? add_struct(describer, param)
               : add_guess(describer, whole, param->bytes);
}

struct error *arguments_describe(const struct thread_view *view, const struct cause *cause,
                                 const struct roles *roles, const char *library,
                                 struct arguments *arguments)
{
    const struct location *entry;
    TRY(program_locate_kernel(view->program, &view->place, &entry));
    SCOPED(describer_release)
    struct describer describer = {
        .view = view,
        .cause = cause,
        .roles = roles,
        .arguments = arguments,
        .is_triton = library && strcmp(library, "triton") == 0,
        .address_limit =
            address_limit(&view->place.context, entry->function ? entry->function->address : 0),
    };
    TRY(dump_knows_mappings(view->dump, &describer.has_memory));
    TRY(error_ignore_malformed(param_uses_read(view, entry, &describer.uses)));
    VECTOR_EACH (param, &view->params.list)
        TRY(add_param(&describer, param));
    return NULL;
}

struct error *arguments_name_buffers(struct arguments *arguments, const struct buffer_list *list)
{
    VECTOR_EACH (argument, &arguments->list) {
        struct buffer_mention buffer = {0};
        OWNED(free) char *target = NULL;
        if (argument->address)
            TRY(buffer_mention_make(list, argument->address, &arguments->strings, &buffer));
        if (!buffer.phrase)
            continue;
        TRY(string_format(&target, "points %s %s", buffer.at_start ? "to" : "into", buffer.phrase));
        argument->target = target;
        TRY(string_pool_adopt(&arguments->strings, &argument->target));
    }
    return NULL;
}

void arguments_release(struct arguments *arguments)
{
    free(arguments->list.items);
    string_pool_release(&arguments->strings);
}
