#include "analysis/result/arguments.h"

#include "dump/excerpt.h"
#include "state/param_path.h"

#include <math.h>

#define WORD sizeof(uint64_t)
#define LARGEST_SMALL_STRUCT 32
#define MOST_STRUCT_POINTERS 4 /* besides those of the cause */
#define SHORTEST_TEXT 12

/* Pairs of small integers lie below this, and drivers map no memory there by themselves. */
#define LOWEST_LIKELY_POINTER (UINT64_C(1) << 44)
#define ALLOCATION_ALIGNMENT 256

/* Read as a float, a smaller integer would be below 1e-19. */
#define LARGEST_LIKELY_INT32 (1 << 29)

/* Doubles that people write have few digits. A pair of floats, read as one, has many. */
#define LONGEST_LIKELY_DOUBLE 12

struct describer {
    const struct thread_view *view;
    const struct cause *cause;
    struct arguments *arguments;
    bool has_memory;
    uint64_t address_limit;
};

static bool has_likely_magnitude(double value)
{
    return isinf(value) || (fabs(value) >= 1e-15 && fabs(value) <= 1e15);
}

/* With a point, so that it is not taken for an integer. */
static struct label spell_real(double value, bool single)
{
    const struct label real = label_real(value, single);
    return strpbrk(real.text, ".en") ? real : label_printf("%s.0", real.text);
}

static struct label guess_32_bits(uint32_t word)
{
    float real;
    memcpy(&real, &word, sizeof real);
    if (llabs((int32_t)word) <= LARGEST_LIKELY_INT32 && !isinf(real))
        return label_printf("%" PRId32, (int32_t)word);
    return has_likely_magnitude(real) ? spell_real(real, true) : label_printf("0x%08" PRIx32, word);
}

static struct label guess_64_bits(uint64_t word, bool may_be_pair)
{
    double real;
    memcpy(&real, &word, sizeof real);
    const uint64_t magnitude = min_u64(word, -word);
    if (magnitude <= (may_be_pair ? LARGEST_LIKELY_INT32 : LOWEST_LIKELY_POINTER))
        return label_printf("%" PRId64, (int64_t)word);
    const struct label as_real = spell_real(real, false);
    if (has_likely_magnitude(real) && strlen(as_real.text) <= LONGEST_LIKELY_DOUBLE)
        return as_real;
    if (!may_be_pair)
        return label_printf("0x%016" PRIx64, word);
    return label_printf("{%s, %s}", guess_32_bits((uint32_t)word).text,
                        guess_32_bits((uint32_t)(word >> 32)).text);
}

static struct label guess_number(struct bytes bytes, bool in_struct)
{
    uint64_t word = 0;
    for (size_t i = bytes.size; i--;)
        word = word << 8 | bytes.data[i];
    if (bytes.size > sizeof(uint32_t))
        return guess_64_bits(word, in_struct);
    return guess_32_bits((uint32_t)word);
}

/* The length of the string that `bytes` start with; 0 if they start with none worth the name. */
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
    TRY(string_pool_adopt(&arguments->strings, &argument.value));
    TRY(string_pool_adopt(&arguments->strings, &argument.target));
    return VECTOR_PUSH(&arguments->list, argument);
}

static struct error *add_pointer(const struct describer *describer, struct argument argument,
                                 uint64_t address)
{
    const struct region *region = dump_region_at(describer->view->dump, address);
    const struct label value = label_printf("0x%016" PRIx64, address);
    struct label target = label_printf("in no memory that the dump holds");
    if (region && argument.is_base && describer->cause->verdict == VERDICT_OVERRUN)
        target = label_printf("%s before the end of a region of %s",
                              label_size(region_end(region) - address).text,
                              label_size(region->bytes.size).text);
    else if (region)
        target = label_printf("in a region of %s", label_size(region->bytes.size).text);
    argument.kind = ARGUMENT_POINTER;
    argument.address = address;
    argument.value = address ? value.text : "null";
    argument.target = address && describer->has_memory ? target.text : NULL;
    return add(describer->arguments, argument);
}

/* Whether `location` is the pointer at `path`, or an offset from it. */
static bool location_uses(const struct label *location, const struct label *path)
{
    const char *rest = path->text[0] ? text_after(location->text, path->text) : NULL;
    return rest && (!*rest || *rest == '+' || *rest == '-');
}

/* Sets what the cause makes of the word at `argument->offset`, and gives that word's location. */
static struct error *find_in_cause(const struct describer *describer, struct argument *argument,
                                   struct label *path)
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

/* Of a struct with a type, which is spelled whole, only the pointers of the cause are added. */
static struct error *add_struct(const struct describer *describer, const struct param *param)
{
    const bool is_small = param->size <= LARGEST_SMALL_STRUCT;
    size_t pointers = 0;
    for (uint32_t at = 0, size; at < param->size; at += size) {
        const struct bytes rest = {param->bytes.data + at, param->size - at};
        const size_t length = param->type ? 0 : text_length(rest);
        const uint64_t word = rest.size >= WORD ? load_u64(rest.data) : 0;
        const struct label name = label_printf("param:%" PRIu32 "@%" PRIu32, param->ordinal, at);
        struct argument part = {ARGUMENT_NUMBER, param->offset + at, name.text};
        struct label path;
        size = (uint32_t)min_u64(rest.size, (length / WORD + 1) * WORD);
        TRY(find_in_cause(describer, &part, &path));
        if (!param_holds(param, at, size)) {
            describer->arguments->bytes_left_out += size;
        } else if (part.in_cause) {
            part.name = path.text;
            TRY(add_pointer(describer, part, word));
        } else if (param->type) {
            continue;
        } else if (length) {
            TRY(add_text(describer->arguments, part, (struct bytes){rest.data, length}));
        } else if (seems_a_pointer(describer, word, true) && pointers++ < MOST_STRUCT_POINTERS) {
            TRY(add_pointer(describer, part, word));
        } else if (is_small) {
            const struct label number = guess_number((struct bytes){rest.data, size}, true);
            part.value = number.text;
            TRY(add(describer->arguments, part));
        } else {
            describer->arguments->bytes_left_out += size;
        }
    }
    return NULL;
}

static struct error *add_param(const struct describer *describer, const struct param *param)
{
    const bool has_pointer_type = param->type && text_ends_with(param->type, "*");
    OWNED(free) char *name = NULL;
    TRY(param->type ? string_format(&name, "%s%s%s", param->type, has_pointer_type ? "" : " ",
                                    param->name ?: "")
                    : string_format(&name, "param:%" PRIu32, param->ordinal));
    struct argument whole = {ARGUMENT_ABSENT, param->offset, name, param->value};
    if (!param->value || (param->removed && param->size <= WORD))
        return add(describer->arguments, whole);
    describer->arguments->guessed |= !param->type;

    uint64_t word;
    if (param_pointer(param, &word)) {
        TRY(find_in_cause(describer, &whole, &(struct label){0}));
        if (param->type ? has_pointer_type
                        : whole.in_cause || seems_a_pointer(describer, word, false))
            return add_pointer(describer, whole, word);
    }
    if (param->type) {
        whole.kind = ARGUMENT_TYPED;
        TRY(add(describer->arguments, whole));
    } else if (param->size <= WORD) {
        const struct label number = guess_number(param->bytes, false);
        whole.kind = ARGUMENT_NUMBER;
        whole.value = number.text;
        TRY(add(describer->arguments, whole));
    }
    return param->size > WORD ? add_struct(describer, param) : NULL;
}

struct error *arguments_describe(const struct thread_view *view, const struct cause *cause,
                                 struct arguments *arguments)
{
    const struct location *entry;
    bool has_memory;
    TRY(dump_knows_mappings(view->dump, &has_memory));
    TRY(program_locate_kernel(view->program, &view->place, &entry));
    const struct describer describer = {
        .view = view,
        .cause = cause,
        .arguments = arguments,
        .has_memory = has_memory,
        .address_limit =
            address_limit(&view->place.context, entry->function ? entry->function->address : 0),
    };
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
