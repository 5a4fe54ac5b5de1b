#include "tool.h"

#include "export/strip.h"

static struct {
    string_list drop;
    const char *output;
    bool share, force;
} given;

static const struct option_spec options[] = {
    {"share", 0, NULL, "keep only what the report rests on", .flag = &given.share},
    {"drop", 0, "PART,...", "leave out these parts entirely", .values = &given.drop},
    {"output", 'o', "FILE", "write the smaller dump to FILE", .value = &given.output},
    {"force", 'f', NULL, "replace FILE if it exists", .flag = &given.force},
    {0},
};

static const struct command command = {
    .name = "cudcore-strip",
    .usage = "DUMP --share -o FILE\n"
             "DUMP --drop PART,... -o FILE",
    .about = "Write a smaller CUDA core dump that cuda-gdb still opens.\n"
             "\n"
             "--share keeps the running kernel's code and lines, the parameters that it\n"
             "reads, where memory was mapped, and the few registers and words of memory\n"
             "without which the report would change. It prints what remains.\n"
             "\n"
             "A PART is global (global and managed memory, with the constant banks in it),\n"
             "local, shared, registers, unread-params (padding and unused slots), ptx,\n"
             "elfimg (the unrelocated copy of each cubin), idle-modules (those that no\n"
             "launch and no stack refers to) or idle-code (also the other functions of the\n"
             "running modules). The new dump records what it lacks.",
    .options = options,
    .exit_status = "0 if the dump was written, 2 for trouble.",
    .examples = "cudcore-strip crash.nvcudmp --share -o small.nvcudmp\n"
                "cudcore-strip crash.cudpack --drop global,local,shared -o - | gzip > report.gz",
};

static struct error *print_remains(const struct remains *remains)
{
    SCOPED(buffer_release) struct buffer lines = {0};
    TRY(remains_print(remains, &lines));
    tool_warn(NULL, "the shared dump still has this, which could be private:");
    fwrite(lines.data, 1, lines.size, stderr);
    return NULL;
}

static struct error *strip(const char *operand, uint32_t drop)
{
    OWNED(dump_close) struct dump *dump = NULL;
    OWNED(outfile_close) struct outfile *out = NULL;
    SCOPED(remains_release) struct remains remains = {0};
    TRY(tool_open_dump(operand, &dump));
    tool_catch_signals();
    /* With -f the output may replace the input and become the only copy, so it is synced. */
    TRY(outfile_create(given.output, dump->source->permissions,
                       given.force ? OUTFILE_REPLACE | OUTFILE_SYNC : 0, &out));
    TRY(strip_dump(dump, &(struct strip_request){drop, given.share, &tool.work}, out, &remains));
    if (given.share && !tool.quiet)
        TRY(print_remains(&remains));
    return outfile_commit(out);
}

int main(int argc, char **argv)
{
    const struct operands operands = tool_start(&command, argc, argv);
    if (operands.count != 1)
        tool_usage_error("give one dump");
    if (!given.share && !given.drop.count)
        tool_usage_error("say what to leave out, with --share or --drop");
    if (!given.output)
        tool_usage_error("say where to write, with -o");
    uint32_t drop = 0;
    VECTOR_EACH (list, &given.drop)
        tool_require(strip_parse(*list, &drop));
    string_list_release(&given.drop);
    tool_report(operands.items[0], strip(operands.items[0], drop));
    return tool_finish(EXIT_DONE);
}
