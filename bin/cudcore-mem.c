#include "tool.h"

#include "analysis/cause/fault.h"
#include "buffers/file.h"
#include "memory/print.h"
#include "memory/print_stats.h"
#include "memory/selection.h"
#include "memory/values.h"

#define ELEMENTS_SHOWN 16
#define WORD_SIZE 4

static struct {
    const char *type, *count, *shape, *format, *byte_order, *block, *thread, *output, *buffers;
    bool stats, where, scan, force;
} given = {.format = "text", .output = "-"};

static const struct option_spec options[] = {
    {"type", 't', "T",
     "read elements of type T: u8 u16 u32 u64, i8 to i64,\n"
     "x8 to x64 (hexadecimal), f16 bf16 f32 f64 e4m3 e5m2",
     .value = &given.type},
    {"count", 'n', "N", "read N elements", .value = &given.count},
    {"shape", 0, "A,B", "read an array of A rows of B elements, and so on", .value = &given.shape},
    {"format", 0, "FORMAT", "write text (the default), json, raw or npy", .value = &given.format},
    {"json", 0, NULL, "the same as --format json", .value = &given.format, .implied = "json"},
    {"byte-order", 0, "ORDER", "write raw elements little (the default) or big end first",
     .value = &given.byte_order},
    {"stats", 0, NULL,
     "show min, max, mean, zeros, NaNs and infinities,\nand where the first of each is",
     .flag = &given.stats},
    {"where", 0, NULL, "name the buffer, region, symbol, function or bank there",
     .flag = &given.where},
    {"scan", 0, NULL, "show the statistics of every buffer", .flag = &given.scan},
    {"buffers", 0, "FILE",
     "take the buffers from FILE, not from\nSTEM.buffers.jsonl beside the dump",
     .value = &given.buffers},
    {"block", 0, "X,Y,Z", "take this block, not the faulting one", .value = &given.block},
    {"thread", 0, "X,Y,Z", "take this thread, not the faulting one", .value = &given.thread},
    {"output", 'o', "FILE", "write to FILE", .value = &given.output},
    {"force", 'f', NULL, "replace FILE if it exists", .flag = &given.force},
    {0},
};

static const struct command command = {
    .name = "cudcore-mem",
    .usage = "DUMP LOCATION [OPTION]...\n"
             "DUMP LOCATION --type T --stats\n"
             "DUMP LOCATION --where\n"
             "DUMP --scan",
    .about = "Read the memory in a CUDA core dump as typed values.\n"
             "\n"
             "LOCATION is an address (global, managed or code), a symbol, param:N (what\n"
             "the kernel's parameter N points to, counted from 0), shared:OFFSET,\n"
             "local:ADDRESS or const:BANK:OFFSET, each with an optional +OFFSET in bytes.\n"
             "param:N@BYTE follows the pointer at that byte of a struct, and param:N[19]\n"
             "is an element. A -G build has members too: param:field.cells, param:p->next.\n"
             "With a buffers file it may be a buffer's NAME or NAME[5,3], which has the\n"
             "buffer's type and shape; buffer:NAME never means anything else.\n"
             "\n"
             "With no --count or --shape, a symbol is read whole. Elsewhere text and json\n"
             "show 16 elements, and raw, npy and --stats go on to the end of the region.\n"
             "With no --type, a parameter gives the type that it points to. Where none is\n"
             "known, text shows words in several types, and the rest take u8.",
    .options = options,
    .exit_status = "0 if the memory was read, 1 if the dump did not capture it, 2 for trouble.",
    .examples = "cudcore-mem crash.nvcudmp solver::marker\n"
                "cudcore-mem crash.nvcudmp param:2+1160 --type i64 --count 4\n"
                "cudcore-mem crash.nvcudmp param:1 --type bf16 --count 128000 --stats\n"
                "cudcore-mem crash.nvcudmp param:1 -t bf16 --shape 1000,128 --format npy -o w.npy\n"
                "cudcore-mem crash.nvcudmp 0x7f99e37a0140 --where\n"
                "cudcore-mem crash.nvcudmp 0.weight --format npy -o w.npy\n"
                "cudcore-mem crash.nvcudmp --scan --json | jq 'select(.nans > 0)'",
};

struct query {
    const char *operand, *location;
    const struct element_type *type; /* from --type */
    struct thread_choice choice;
    struct values_request values;
    uint64_t count; /* of elements; 0 if the user gave no count or shape */
};

/* Where the location leads. */
struct subject {
    struct target target;
    struct selection selection;
};

static uint64_t element_size(const struct values_request *values)
{
    return values->type ? values->type->size : WORD_SIZE;
}

static void read_shape(struct query *query)
{
    struct values_request *values = &query->values;
    values->dimensions = 1;
    if (given.count)
        values->shape[0] = tool_number("--count", given.count, 1, INT64_MAX / sizeof(uint64_t));
    else if (given.shape)
        values->dimensions = numbers_parse(given.shape, values->shape, COUNT_OF(values->shape));
    query->count = values->dimensions != 0;
    for (size_t i = 0; i < values->dimensions; i++)
        if (__builtin_mul_overflow(query->count, values->shape[i], &query->count) ||
            query->count > UINT64_MAX / sizeof(uint64_t))
            tool_usage_error("--shape %s is too large", given.shape);
    if (given.shape && !query->count)
        tool_usage_error("--shape takes positive numbers, as in 1000,128, not '%s'", given.shape);
}

static bool is_binary(enum values_format format)
{
    return format == VALUES_RAW || format == VALUES_NPY;
}

static void check_combination(const struct values_request *values)
{
    if (given.count && given.shape)
        tool_usage_error("give --count or --shape, not both");
    if (given.stats && given.where)
        tool_usage_error("give --stats or --where, not both");
    if (given.scan && (given.where || given.count || given.shape))
        tool_usage_error("--scan takes no --where, --count or --shape");
    if ((given.stats || given.where || given.scan) && is_binary(values->format))
        tool_usage_error("--stats, --where and --scan write text or json");
    if (given.byte_order && values->format != VALUES_RAW)
        tool_usage_error("--byte-order applies only to --format raw");
}

static void read_query(struct query *query)
{
    static const char *const formats[] = {"text", "json", "raw", "npy", NULL};
    static const char *const orders[] = {"little", "big", NULL};
    struct values_request *values = &query->values;
    values->format = (enum values_format)tool_choice("--format", given.format, formats);
    values->big_endian = given.byte_order && tool_choice("--byte-order", given.byte_order, orders);
    check_combination(values);
    if (given.type)
        tool_require(element_type_parse(given.type, &query->type));
    read_shape(query);
    query->choice.has_block = tool_index("--block", given.block, query->choice.block);
    query->choice.has_thread = tool_index("--thread", given.thread, query->choice.thread);
}

static struct error *resolve_in_dump(struct thread_view *view, const char *location,
                                     const struct element_type *type, struct target *target,
                                     bool *is_name)
{
    SCOPED(locator_release) struct locator locator = {0};
    *is_name = true;
    TRY(locator_parse(location, &locator));
    *is_name = locator.kind == LOCATOR_SYMBOL;
    locator.element_size = type ? type->size : 0;
    return target_resolve(view, &locator, target);
}

/*
 * If a name is both a symbol and a buffer, the symbol wins unless --buffers was given. A buffers
 * file that merely lies beside the dump must not change what a location means.
 */
static struct error *resolve(struct thread_view *view, const struct query *query,
                             struct buffer_list *list, struct subject *subject)
{
    bool is_name;
    const bool prefixed = text_after(query->location, BUFFER_PREFIX);
    OWNED(error_free)
    struct error *unknown =
        resolve_in_dump(view, query->location, query->type, &subject->target, &is_name);
    if (unknown && unknown->kind != ERROR_USAGE)
        return TAKE(unknown);
    if (is_name || given.where || given.buffers)
        TRY(buffer_list_open_optional(view->dump, query->operand, given.buffers, list));
    struct selection selection = {0};
    if (is_name)
        TRY(selection_find(list, query->location, query->type, &selection));
    if (!selection.buffer && unknown && is_name && list->path)
        return prefixed ? error_new(ERROR_USAGE, "%s has no such buffer", list->path)
                        : error_at(TAKE(unknown), "%s has no such buffer", list->path);
    if (!selection.buffer)
        return TAKE(unknown);
    if (!unknown && !given.buffers) {
        dump_note(view->dump, "a buffer has this symbol's name too; it is " BUFFER_PREFIX "NAME");
        return NULL;
    }
    *subject = (struct subject){
        {SPACE_GLOBAL, tensor_address_of(&selection.tensor, selection.first)}, selection};
    return NULL;
}

/* Little-endian raw output ignores the type that a pointer points to, so --count counts bytes. */
static struct error *choose_type(struct query *query, const struct subject *subject)
{
    struct values_request *values = &query->values;
    const struct gpu_buffer *buffer = subject->selection.buffer;
    const bool is_bytes = values->format == VALUES_RAW && !values->big_endian;
    values->type = query->type
                       ?: buffer ? buffer->details->type
                      : is_bytes ? NULL
                                 : subject->target.type;
    if (!values->type && (given.stats || values->big_endian))
        return error_new(ERROR_USAGE, "%s needs --type",
                         given.stats ? "--stats" : "--byte-order big");
    if (!values->type && values->format != VALUES_TEXT)
        values->type = element_type_named("u8");
    return NULL;
}

static void fill_size(struct query *query, uint64_t size)
{
    struct values_request *values = &query->values;
    if (!values->type && size % WORD_SIZE)
        values->type = &element_x8;
    query->count = values->shape[0] = size / element_size(values);
}

static struct error *find_at_target(struct thread_view *view, const struct target *target,
                                    struct query *query, struct range *range)
{
    struct values_request *values = &query->values;
    uint64_t size = target->size;
    if (!query->count && (!size || target->in_bank)) {
        TRY(range_available(view, target, &size));
        if (!given.stats && !is_binary(values->format))
            size = min_u64(size, ELEMENTS_SHOWN * element_size(values));
    }
    if (!query->count)
        fill_size(query, max_u64(size, values->type ? values->type->size : 1));
    return range_find(view, target, query->count * element_size(values), range);
}

/* Like a symbol, a dense buffer may be read past its end. */
static struct error *find_in_buffer(struct thread_view *view, const struct subject *subject,
                                    struct query *query, struct range *range)
{
    const struct selection *selection = &subject->selection;
    const struct tensor part = selection_part(selection);
    struct values_request *values = &query->values;
    if (gpu_buffer_is_freed(selection->buffer))
        dump_note(view->dump, "the buffer was freed, so its memory may hold another");
    if (!query->count && !values->type) {
        fill_size(query, tensor_count(&part));
    } else if (!query->count) {
        query->count = tensor_count(&part);
        values->dimensions = part.rank;
        memcpy(values->shape, part.shape, sizeof part.shape);
    }
    if (tensor_is_dense(&selection->tensor))
        return range_find(view, &subject->target, query->count * element_size(values), range);
    return range_find_elements(view, &selection->tensor, selection->first, query->count, range);
}

static struct error *write_text(const struct buffer *text, struct outfile *out)
{
    return buffer_check(text) ?: outfile_write(out, text->data, text->size);
}

static struct error *write_stats(const struct values_request *values, const struct range *range,
                                 struct outfile *out)
{
    struct stats stats;
    struct tensor shape = {.rank = values->dimensions};
    memcpy(shape.shape, values->shape, sizeof shape.shape);
    SCOPED(buffer_release) struct buffer text = {0};
    TRY(scan_range(range, values->type, &tool.work, &stats));
    (values->format == VALUES_JSON ? stats_to_json : stats_to_text)(&text, &stats, &shape);
    return write_text(&text, out);
}

static struct error *write_contents(struct thread_view *view, const struct subject *subject,
                                    struct query *query, struct outfile *out)
{
    SCOPED(range_release) struct range range = {0};
    TRY(choose_type(query, subject));
    TRY(subject->selection.buffer ? find_in_buffer(view, subject, query, &range)
                                  : find_at_target(view, &subject->target, query, &range));
    TRY(given.stats
            ? write_stats(&query->values, &range, out)
            : values_write(&query->values, &range, subject->target.address, &tool.work, out));
    return outfile_commit(out);
}

/* Of the buffers that hold the address, the one that the user named comes first. */
static struct buffer_match buffer_of(const struct subject *subject, const struct buffer_list *list)
{
    const struct gpu_buffer *named = subject->selection.buffer;
    const uint64_t address = subject->target.address;
    if (named && span_holds(gpu_buffer_span(named), address))
        return (struct buffer_match){named, address, 1};
    return subject->target.space == SPACE_GLOBAL ? buffer_list_at(list, address)
                                                 : (struct buffer_match){0};
}

/* A symbol or bank is worth naming even where its bytes were not captured. */
static struct error *write_address_facts(struct thread_view *view, const struct target *target,
                                         struct buffer_match match, const struct query *query,
                                         struct outfile *out)
{
    uint64_t size;
    OWNED(error_free) struct error *absence = range_available(view, target, &size);
    if (absence && absence->kind != ERROR_ABSENT)
        return TAKE(absence);
    struct address_facts where;
    SCOPED(buffer_release) struct buffer text = {0};
    TRY(target_describe(view, target, &where));
    if (query->values.format == VALUES_JSON)
        address_facts_to_json(&text, &where, &match, !absence);
    else
        address_facts_to_text(&text, &where, &match);
    return write_text(&text, out) ?: outfile_commit(out) ?: TAKE(absence);
}

static struct error *create_output(const struct dump *dump, const struct query *query,
                                   struct outfile **out)
{
    const unsigned flags = (given.force ? OUTFILE_REPLACE : 0U) |
                           (is_binary(query->values.format) ? 0U : OUTFILE_TEXT);
    return outfile_create(given.output, dump->source->permissions, flags, out);
}

/* Inferring the thread reads global memory, but the value that is asked for may not need it. */
static struct error *infer_fault(struct dump *dump, struct program *program, const char *operand,
                                 struct fault *fault)
{
    const uint64_t problems = dump->problem_count;
    TRY(AVOIDING_HOLES(dump, fault_find(dump, program, fault)));
    if (dump->problem_count > problems)
        tool_warn(operand, "warning: %s", dump_problem(dump));
    return NULL;
}

static struct error *read_location(struct dump *dump, struct query *query)
{
    OWNED(program_close) struct program *program = NULL;
    SCOPED(thread_view_release) struct thread_view view = {0};
    SCOPED(buffer_list_release) struct buffer_list list = {0};
    OWNED(outfile_close) struct outfile *out = NULL;
    struct fault fault;
    struct subject subject = {0};
    TRY(program_open(dump, &program));
    TRY(location_may_be_local(query->location) ? infer_fault(dump, program, query->operand, &fault)
                                               : fault_locate(dump, program, &fault));
    TRY(place_choose_thread(dump, &query->choice, &fault.place));
    TRY(thread_view_open(program, &fault.place, &view));
    TRY(resolve(&view, query, &list, &subject) ?: create_output(dump, query, &out));
    return given.where
               ? write_address_facts(&view, &subject.target, buffer_of(&subject, &list), query, out)
               : write_contents(&view, &subject, query, out);
}

static struct error *scan(const struct dump *dump, const struct query *query)
{
    SCOPED(buffer_list_release) struct buffer_list list = {0};
    OWNED(outfile_close) struct outfile *out = NULL;
    TRY(buffer_list_open(dump, query->operand, given.buffers, &list));
    if (!list.path)
        return error_new(ERROR_USAGE, "--scan needs a buffers file: put STEM.buffers.jsonl beside "
                                      "the dump, or give --buffers");
    TRY(create_output(dump, query, &out));
    const struct scan_output output = {query->type, query->values.format == VALUES_JSON, out};
    bool any;
    TRY(scan_write(dump, &list, &output, &tool.work, &any) ?: outfile_commit(out));
    return any || !list.buffers.count
               ? NULL
               : error_new(ERROR_ABSENT, "none of the live buffers was captured");
}

static struct error *answer(struct query *query)
{
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(tool_open_dump(query->operand, &dump));
    /* Reading lost bytes fails by itself, so a warning is enough. But a scan would skip them. */
    if (dump->status == DUMP_OK && dump->holes.count && !given.scan)
        tool_warn(query->operand, "warning: %s", dump_problem(dump));
    else
        tool_report(query->operand, dump_problem_error(dump));
    return given.scan ? scan(dump, query) : read_location(dump, query);
}

int main(int argc, char **argv)
{
    const struct operands operands = tool_start(&command, argc, argv);
    if (operands.count != (given.scan ? 1 : 2))
        tool_usage_error(given.scan ? "--scan takes one dump, and no location"
                                    : "give one dump and one location");
    struct query query = {operands.items[0], given.scan ? NULL : operands.items[1]};
    read_query(&query);
    struct error *error = answer(&query);
    if (!error_is(error, ERROR_ABSENT)) {
        tool_report(query.operand, error);
        return tool_finish(EXIT_DONE);
    }
    tool_warn(query.operand, "%s", error->message);
    error_free(error);
    return tool_finish(EXIT_NEGATIVE);
}
