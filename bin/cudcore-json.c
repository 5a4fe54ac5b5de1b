#include "tool.h"

#include "analysis/result/report_buffers.h"
#include "buffers/file.h"
#include "export/batch.h"
#include "export/document.h"
#include "export/schema.h"
#include "export/tables.h"
#include "report/json.h"

static const char *table_name, *schema_name, *block, *thread, *buffers_file;
static const struct flat_table *table;
static struct thread_choice choice;
static bool summary;

static const struct command command = {
    .name = "cudcore-json",
    .usage = "DUMP\n"
             "--table NAME PATH...\n"
             "--summary PATH...\n"
             "--schema NAME",
    .about = "Decode the tables of CUDA core dumps to JSON.\n"
             "\n"
             "With no option, print the dump's whole tree as one document. A DUMP may be plain,\n"
             "gzip or zstd, a split folder, a pack or a .cudref; - is standard input.\n"
             "A PATH is a DUMP, or an archive, folder, tar or zip file, which is searched for\n"
             "dumps by their content.",
    .options =
        (const struct option_spec[]){
            {"table", 0, "NAME",
             "print flat rows as JSON Lines: sections, regions, devices,\n"
             "contexts, modules, grids, constbanks, sms, blocks, warps,\n"
             "lanes, backtraces, frames, locals, params, stacks, waits\n"
             "or buffers",
             .value = &table_name},
            {"block", 0, "X,Y,Z", "show the lanes, frames or locals of this block only",
             .value = &block},
            {"thread", 0, "X,Y,Z", "the same for one thread, by default of the faulting block",
             .value = &thread},
            {"summary", 0, NULL, "print one line for each dump: what crashed, where and why",
             .flag = &summary},
            {"buffers", 0, "FILE",
             "take the buffers from FILE, not from\nSTEM.buffers.jsonl beside the dump",
             .value = &buffers_file},
            {"schema", 0, "NAME",
             "print the JSON Schema of tree, summary, a table or another\ntool's output",
             .value = &schema_name},
            {0},
        },
    .exit_status = "0 if done; 2 for trouble, or if only part of a dump could be used.",
    .examples = "cudcore-json crash.nvcudmp | jq '.devices[0].name'\n"
                "cudcore-json --table lanes crash.nvcudmp | jq -c 'select(.exception) | .thread'\n"
                "cudcore-json --table locals crash.nvcudmp --thread 19\n"
                "cudcore-json --summary dumps/ | jq -r '[.dump, .kernel, .exception] | @tsv'\n"
                "cudcore-json --schema lanes",
};

static const struct flat_table *choose_table(const char *name)
{
    const char *names[32] = {0};
    for (size_t i = 0; flat_tables[i].name; i++)
        names[i] = flat_tables[i].name;
    return &flat_tables[tool_choice("--table", name, names)];
}

static struct error *print_rows(struct dump *dump, const char *path, struct printer *out)
{
    SCOPED(recorder_release) struct recorder recorder = {0};
    TRY(recorder_open(&recorder, dump, path, out));
    recorder.choice = choice;
    recorder.buffers_file = buffers_file;
    return table ? table->print(&recorder, table->kind) : document_print(&recorder);
}

static struct error *print_tree(const char *operand)
{
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(tool_open_dump(operand, &dump));
    struct error *error = print_rows(dump, operand, &tool.out);
    if (error)
        printer_drop_unfinished_line(&tool.out);
    return error ?: dump_problem_error(dump);
}

static struct error *print_table(struct dump *dump, const char *path, struct printer *out,
                                 struct error **trouble)
{
    return print_rows(dump, path, out);
}

/* If the buffers file cannot be used, the summary is still printed, without buffers. */
static struct error *print_summary(struct dump *dump, const char *path, struct printer *out,
                                   struct error **trouble)
{
    OWNED(report_free) struct report *report = NULL;
    SCOPED(buffer_list_release) struct buffer_list buffers = {0};
    TRY(report_from_dump(dump, REPORT_SUMMARY, &report) ?: origin_read_name(&report->origin, path));
    *trouble = buffer_list_open_optional(dump, path, buffers_file, &buffers);
    if (error_is(*trouble, ERROR_MEMORY))
        return TAKE(*trouble);
    *trouble = error_at(*trouble, "buffers not used");
    TRY(report_name_buffers(report, &buffers));
    summary_emit(&out->text, path, report);
    buffer_u8(&out->text, '\n');
    return printer_drain(out);
}

/* Every dump gets its summary, even one that cannot be read. */
static void print_unreadable(const char *path, const struct error *error, struct printer *out)
{
    summary_emit_unreadable(&out->text, path, error->message);
    buffer_u8(&out->text, '\n');
}

static struct error *print_lines(struct operands operands)
{
    SCOPED(batch_release)
    struct batch batch = {
        .layout = tool.layout,
        .out = &tool.out,
        .few_lines = summary || table->few_rows,
        .print = summary ? print_summary : print_table,
        .print_failure = summary ? print_unreadable : NULL,
        .note = tool_note,
        .trouble = tool_report,
    };
    for (size_t i = 0; i < operands.count; i++)
        TRY(search_add(&batch.files, operands.items[i]));
    tool_return_freed_memory();
    return batch_run(&batch, &tool.work);
}

int main(int argc, char **argv)
{
    const struct operands operands = tool_start(&command, argc, argv);
    if ((table_name != NULL) + (schema_name != NULL) + summary > 1)
        tool_usage_error("give only one of --table, --summary and --schema");
    if (schema_name && operands.count)
        tool_usage_error("--schema takes no dump");
    if (!schema_name && !operands.count)
        tool_usage_error("name a dump");
    if (!table_name && !summary && operands.count > 1)
        tool_usage_error("the tree is of one dump; use --table or --summary for several");
    table = table_name ? choose_table(table_name) : NULL;
    if ((block || thread) && !(table && table->takes_thread))
        tool_usage_error("--block and --thread go with --table lanes, frames or locals");
    choice.has_block = tool_index("--block", block, choice.block);
    choice.has_thread = tool_index("--thread", thread, choice.thread);
    if (schema_name)
        tool_require(schema_print(schema_name, tool.layout, &tool.out.text));
    if (table || summary)
        tool_report(NULL, print_lines(operands));
    else if (operands.count)
        tool_report(operands.items[0], print_tree(operands.items[0]));
    return tool_finish(EXIT_DONE);
}
