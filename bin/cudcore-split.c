#include "tool.h"

#include "export/kernel_cubin.h"
#include "export/listing.h"
#include "export/split.h"

static const char *output, *swap;
static string_list only;
static bool list, json, kernel;
static struct split_options split;

static const struct command command = {
    .name = "cudcore-split",
    .usage = "DUMP -o DIR [--only KIND,...] [--swap 2|4|8]\n"
             "DUMP --kernel -o FILE\n"
             "--list [--json] DUMP",
    .about = "Split a CUDA core dump into one file for each section.\n"
             "\n"
             "The folders mirror the dump's tree: global/0.bin, dev0/ctx0/mod3/relfimg.cubin,\n"
             "dev0/sm124/cta0/wp1/ln5/regs.bin. Made without --only, DIR is itself a dump to\n"
             "every cudcore tool, and cudcore-pack -d gives back the original bytes.",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "DIR", "the folder to create; with --kernel a file, or -",
             .value = &output},
            {"only", 0, "KIND,...",
             "write only these: memory, cubins, tables, or the word after\n"
             ".cudbg. in a section's name, such as global or regs",
             .values = &only},
            {"swap", 0, "N", "reverse each word of N bytes in the memory images", .value = &swap},
            {"kernel", 0, NULL, "write only the cubin of the faulting kernel", .flag = &kernel},
            {"list", 'l', NULL, "list the sections and write nothing", .flag = &list},
            {"json", 0, NULL, "list them as cudcore-json --table sections does", .flag = &json},
            {"force", 'f', NULL, "replace an earlier split at DIR, or FILE",
             .flag = &split.replace},
            {0},
        },
    .exit_status = "0 if done; 2 for trouble, or if only part of the dump could be used.",
    .examples = "cudcore-split crash.nvcudmp -o crash.d\n"
                "cudcore-split crash.nvcudmp -o words --only global --swap 4\n"
                "cudcore-split crash.nvcudmp --kernel -o k.cubin && nvdisasm -g -c k.cubin\n"
                "cudcore-split --list --only cubins crash.nvcudmp",
};

static kind_set parse_kinds(char *names)
{
    kind_set chosen = 0;
    while (names) {
        const char *name = strsep(&names, ",");
        if (!kinds_named(name))
            tool_usage_error("--only takes memory, cubins, tables or a KIND that --list shows, "
                             "not '%s'",
                             name);
        /* Managed memory is named .cudbg.global too. */
        chosen |= kinds_named(name) | (strcmp(name, "global") == 0 ? KIND_BIT(KIND_MANAGED) : 0);
    }
    return chosen;
}

struct listed_dump {
    const char *operand;
    const struct dump *dump;
};

static struct error *print_section(void *context, const struct listed_section *listed)
{
    const struct listed_dump *of = context;
    if (split.only && !(split.only & KIND_BIT(listed->section.kind)))
        return NULL;
    if (json)
        listing_emit_line(&tool.out.text, of->operand, of->dump, listed);
    else
        listing_print(&tool.out.text, listed);
    return printer_drain(&tool.out);
}

static struct error *write_kernel(struct dump *dump)
{
    OWNED(outfile_close) struct outfile *out = NULL;
    TRY(outfile_create(output, dump->source->permissions, split.replace ? OUTFILE_REPLACE : 0,
                       &out));
    return kernel_cubin_write(dump, out) ?: outfile_commit(out);
}

static struct error *run(const char *operand)
{
    OWNED(dump_close) struct dump *dump = NULL;
    TRY(tool_open_dump(operand, &dump));
    if (list) {
        if (!json)
            listing_print_heading(&tool.out.text);
        TRY(listing_walk(dump, print_section, &(struct listed_dump){operand, dump}));
    } else {
        tool_catch_signals();
        TRY(kernel ? write_kernel(dump) : split_write(dump, output, &split, &tool.work));
    }
    return dump_problem_error(dump);
}

int main(int argc, char **argv)
{
    const struct operands operands = tool_start(&command, argc, argv);
    if (operands.count != 1)
        tool_usage_error("name one dump");
    if (kernel && (list || only.count || swap))
        tool_usage_error("--kernel goes with none of --list, --only and --swap");
    if (json && !list)
        tool_usage_error("--json goes with --list");
    if (kernel && !output)
        tool_usage_error("say where to write the cubin, with -o");
    if (list == (output != NULL))
        tool_usage_error("give either -o DIR or --list");
    if (output && !kernel && strcmp(output, "-") == 0)
        tool_usage_error("a folder cannot go to standard output");
    VECTOR_EACH (names, &only)
        split.only |= parse_kinds(*names);
    if (swap)
        split.swap =
            (size_t)2 << tool_choice("--swap", swap, (const char *[]){"2", "4", "8", NULL});
    tool_report(operands.items[0], run(operands.items[0]));
    return tool_finish(EXIT_DONE);
}
