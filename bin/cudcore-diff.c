#include "tool.h"

#include "buffers/file.h"
#include "diff/html.h"
#include "diff/print.h"

#include <math.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML
};

static struct {
    const char *type, *rtol, *atol, *format;
    string_list buffers;
    bool summary, all;
} given = {.format = "text"};

static enum format format;

static const struct option_spec options[] = {
    {"type", 't', "T",
     "compare memory as elements of type T, as cudcore-mem\n"
     "names them (default: a guess for each 512 bytes)",
     .value = &given.type},
    {"summary", 0, NULL, "give one line for each buffer and region that changed",
     .flag = &given.summary},
    {"buffers", 0, "FILE",
     "take the buffers from FILE, not from STEM.buffers.jsonl\nbeside each dump; give it twice, for A and for B",
     .values = &given.buffers},
    {"rtol", 0, "R",
     "values are the same if |a - b| <= E + R * |b|, as for\n"
     "numpy's isclose (default: if their bits are)",
     .value = &given.rtol},
    {"atol", 0, "E", "see --rtol; of the two, one that is not given is 0", .value = &given.atol},
    {"all", 'a', NULL, "show every difference, and the noise too", .flag = &given.all},
    {"format", 0, "FORMAT",
     "text (the default), json for a line for each difference,\n"
     "or html for a page with heat maps",
     .value = &given.format},
    {"json", 0, NULL, "the same as --format json", .value = &given.format, .implied = "json"},
    {0},
};

static const struct command command = {
    .name = "cudcore-diff",
    .usage = "[OPTION]... A B",
    .about = "Say what differs between two CUDA core dumps, without the noise.\n"
             "\n"
             "Compares the crash, device, launch, parameters, modules and the program's\n"
             "memory. Relocation, scheduling, handles, time and the driver's own memory\n"
             "are noise, and only counted. With -q only the exit status tells.\n"
             "With a buffers file for each dump, tensors are compared by name.",
    .options = options,
    .exit_status = "0 if nothing but noise differs, 1 if something else does, 2 for trouble.",
    .examples = "cudcore-diff monday.nvcudmp tuesday.nvcudmp\n"
                "cudcore-diff --type bf16 dumps/monday.cudref tuesday.nvcudmp.zst\n"
                "cudcore-diff --summary --rtol 1e-3 monday.nvcudmp tuesday.nvcudmp\n"
                "cudcore-diff --json a.nvcudmp b.nvcudmp | jq 'select(.aspect == \"memory\")'",
};

/* What is left of a truncated or damaged dump is compared, but the answer may be wrong. */
static bool open_side(const char *operand, struct dump **dump)
{
    if (!tool_report(operand, tool_open_dump(operand, dump)))
        return false;
    tool_report(operand, dump_problem_error(*dump));
    return true;
}

/* A buffers file that is given once applies to both dumps, as for a dump and an altered copy. */
static bool open_buffers(char *const operands[2], struct dump *const dumps[2],
                         struct buffer_list lists[2])
{
    for (size_t i = 0; i < 2; i++) {
        const char *file =
            given.buffers.count ? given.buffers.items[i % given.buffers.count] : NULL;
        if (!tool_report(operands[i],
                         buffer_list_open_optional(dumps[i], operands[i], file, &lists[i])))
            return false;
    }
    if (!lists[0].path != !lists[1].path)
        dump_note(dumps[lists[0].path ? 0 : 1], "buffers not used: the other dump has none");
    return true;
}

static struct error *compare(struct dump *a, struct dump *b, struct diff_request *request,
                             struct diff_totals *totals)
{
    SCOPED(diff_printer_release)
    struct diff_printer printer = {
        .out = &tool.out, .request = request, .totals = totals, .summary = given.summary};
    if (!tool.quiet)
        request->listener =
            format == FORMAT_JSON ? diff_json_listener(&printer) : diff_text_listener(&printer);
    TRY(diff_dumps(a, b, request, totals));
    return tool.quiet || format == FORMAT_JSON ? NULL : diff_text_finish(&printer);
}

static struct error *compare_as_page(char *const operands[2], struct dump *a, struct dump *b,
                                     struct diff_request *request, struct diff_totals *totals)
{
    SCOPED(diff_page_release) struct diff_page page = {{a, b}, operands, request, totals};
    request->listener = diff_page_listener(&page);
    return diff_dumps(a, b, request, totals) ?: diff_page_print(&page, &tool.out);
}

static bool differ(char *const operands[2], struct diff_request *request)
{
    OWNED(dump_close) struct dump *a = NULL;
    OWNED(dump_close) struct dump *b = NULL;
    struct diff_totals totals = {0};
    const bool has_a = open_side(operands[0], &a), has_b = open_side(operands[1], &b);
    if (has_a && has_b && open_buffers(operands, (struct dump *[]){a, b}, request->buffers))
        tool_report(NULL, format == FORMAT_HTML && !tool.quiet
                              ? compare_as_page(operands, a, b, request, &totals)
                              : compare(a, b, request, &totals));
    buffer_list_release(&request->buffers[0]);
    buffer_list_release(&request->buffers[1]);
    return diff_found_any(&totals);
}

static double parse_tolerance(const char *option, const char *text)
{
    if (!text)
        return 0;
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || signbit(value))
        tool_usage_error("%s takes a number that is not negative, such as 1e-5, not '%s'", option,
                         text);
    return value;
}

int main(int argc, char **argv)
{
    static const char *const formats[] = {"text", "json", "html", NULL};
    const struct operands operands = tool_start(&command, argc, argv);
    if (operands.count != 2)
        tool_usage_error("give two dumps");
    if (strcmp(operands.items[0], "-") == 0 && strcmp(operands.items[1], "-") == 0)
        tool_usage_error("only one dump can come from standard input");
    if (given.buffers.count > 2)
        tool_usage_error("give --buffers twice at most: for A, and for B");
    format = (enum format)tool_choice("--format", given.format, formats);
    struct diff_request request = {
        .tolerance = {given.rtol || given.atol, parse_tolerance("--rtol", given.rtol),
                      parse_tolerance("--atol", given.atol)},
        .all = given.all,
        .maps = format == FORMAT_HTML || (given.all && format == FORMAT_JSON),
        .work = &tool.work,
    };
    if (given.type)
        tool_require(element_type_parse(given.type, &request.type));
    return tool_finish(differ(operands.items, &request) ? EXIT_NEGATIVE : EXIT_DONE);
}
