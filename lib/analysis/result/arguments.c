#include "analysis/result/arguments.h"

#include "analysis/cause/thresholds.h"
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

/* On x86-64, the host's main stack lies in these last addresses, where nothing else is mapped. */
#define HOST_STACKS_END (UINT64_C(1) << 47)
#define HOST_STACKS_SIZE GIB(16)

/* Triton passes its kernels one or two pointers to scratch memory, after the author's own. */
#define MOST_TRITON_POINTERS 2

struct describer {
    const struct thread_view *view;
    const struct cause *cause;
    const struct roles *roles;
    struct param_uses uses;
    struct arguments *arguments;
    bool has_memory, is_triton;
    uint64_t address_limit, code_address;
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

/* Without memory, a word is taken for a buffer if it is aligned and lies near the kernel's code. */
static bool seems_a_buffer(const struct describer *describer, uint64_t word)
{
    return word % ALLOCATION_ALIGNMENT == 0 && HOST_STACKS_END - word > HOST_STACKS_SIZE &&
           magnitude(word - describer->code_address) < MAPPING_SPREAD;
}

/* Unused parts of a struct hold whatever lay on the host's stack, host pointers above all. */
static bool seems_a_pointer(const struct describer *describer, uint64_t word, bool in_struct)
{
    if (dump_region_at(describer->view->dump, word))
        return true;
    if (word < LOWEST_LIKELY_POINTER || word >= describer->address_limit)
        return false;
    return !in_struct || (!describer->has_memory && seems_a_buffer(describer, word));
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

static struct short_text name_of_part(const struct param *param, uint32_t at, uint32_t size)
{
    return size == param->size ? short_printf("param:%" PRIu32, param->ordinal)
                               : short_printf("param:%" PRIu32 "@%" PRIu32, param->ordinal, at);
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
        step = is_one ? size : (uint32_t)min_u64(start + size - at, HALF_WORD);
        const struct short_text name = name_of_part(param, at, step);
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
        const struct short_text name = name_of_part(param, at, WORD);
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
                   !roles_rule_out(describer->roles, part.offset) &&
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
    const bool shows_type = param->has_dwarf || c_type_vector(type).count ||
                            (c_type_scalar(type).name && !text_ends_with(type, PTX_INTEGER) &&
                             strcmp(type, PTX_POINTER) != 0);
    if (!shows_type)
        return string_copy(name, number.text);
    return string_format(name, "%s%s%s", type,
                         text_ends_with(type, "*") || text_ends_with(type, "&") ? "" : " ",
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
        if (!scalar_is_pointer(param->scalar) || !param_pointer(param, &word) || word ||
            param_use_at(&describer->uses, param->offset))
            return false;
    }
    return true;
}

/* PTX does not say whether an integer has a sign, so a negative one is given both ways. */
static void spell_scalar(const struct param *param, struct buffer *out)
{
    const uint64_t bits = load_uint(param->bytes.data, param->size);
    const bool is_from_ptx =
        !c_type_scalar(param->type).name || text_ends_with(param->type, PTX_INTEGER);
    if (strcmp(param->type, "bool") == 0)
        buffer_text(out, bits ? "true" : "false");
    else
        buffer_text(out, number_by_type(param->scalar, param->bytes).text);
    if (is_from_ptx && param->scalar.name[0] == 'i' &&
        sign_extend(bits, (size_t)8 * param->size) < 0)
        buffer_printf(out, " (%" PRIu64 " if unsigned)", bits);
}

static void spell_vector(const struct param *param, struct vector_type vector, struct buffer *out)
{
    for (size_t at = 0, size = vector.element.size; at < param->size; at += size)
        buffer_printf(
            out, "%s%s", at ? ", " : "{",
            number_by_type(vector.element, (struct bytes){param->bytes.data + at, size}).text);
    buffer_u8(out, '}');
}

/* Appends nothing unless the parameter's type says how to show it. */
static void spell_typed(const struct param *param, struct buffer *out)
{
    const struct vector_type vector = c_type_vector(param->type ?: "");
    if (param->has_dwarf)
        buffer_text(out, param->value);
    else if (param->scalar.name)
        spell_scalar(param, out);
    else if (vector.count * vector.element.size == param->size && !param->removed)
        spell_vector(param, vector, out);
}

/* Without a type, eight bytes are one value unless the code takes a half of them for a float. */
static bool has_parts(const struct describer *describer, const struct param *param)
{
    return param->size > WORD ||
           (param->size == WORD &&
            (param->type || (param_use_at(&describer->uses, param->offset) |
                             param_use_at(&describer->uses, param->offset + HALF_WORD)) &
                                USE_FLOAT));
}

static struct error *add_untyped(const struct describer *describer, const struct param *param,
                                 struct argument whole)
{
    uint64_t word;
    if (param_pointer(param, &word) &&
        (whole.in_cause || seems_a_pointer(describer, word, false))) {
        /* A size or a seed can look like a pointer to no memory. */
        describer->arguments->guessed |= !whole.in_cause && describer->has_memory &&
                                         !dump_region_at(describer->view->dump, word);
        return add_pointer(describer, whole, word);
    }
    /* A functor without members is one byte of whatever lay on the host's stack. */
    if (param->type && param->size == 1 && describer->uses.words.size &&
        !param_use_at(&describer->uses, param->offset))
        return NULL;
    return has_parts(describer, param) ? add_struct(describer, param)
                                       : add_guess(describer, whole, param->bytes);
}

static struct error *add_param(const struct describer *describer, const struct param *param)
{
    OWNED(free) char *name = NULL;
    SCOPED(buffer_release) struct buffer value = {0};
    TRY(declare(param, &name));
    struct argument whole = {ARGUMENT_ABSENT, param->offset, name};
    if (!param->value || (param->removed && param->size <= WORD))
        return add(describer->arguments, whole);
    uint64_t word;
    if (param_pointer(param, &word)) {
        TRY(find_in_cause(describer, &whole, &(struct short_text){0}));
        whole.role = is_added_by_triton(describer, param) ? "added by Triton" : NULL;
        if (scalar_is_pointer(param->scalar))
            return add_pointer(describer, whole, word);
    }
    spell_typed(param, &value);
    const char *text = buffer_string(&value);
    TRY(buffer_check(&value));
    if (!*text)
        return add_untyped(describer, param, whole);
    whole.kind = ARGUMENT_TYPED;
    whole.value = text;
    TRY(add(describer->arguments, whole));
    return param->has_dwarf && param->size > WORD ? add_struct(describer, param) : NULL;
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
        .code_address = entry->function ? entry->function->address : 0,
    };
    describer.address_limit = address_limit(&view->place.context, describer.code_address);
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
