#include "tool.h"

#include "pack/archive/archive.h"
#include "pack/archive/compact.h"
#include "pack/archive/crashed_process.h"
#include "pack/archive/gc.h"
#include "pack/archive/inventory.h"
#include "pack/archive/only_copy.h"
#include "pack/archive/save.h"
#include "pack/archive/unpack.h"
#include "pack/format/reader.h"
#include "pack/write/catalog.h"
#include "run/packer.h"

#include <signal.h>
#include <unistd.h>

static bool unpack, test, list, json, collect, compact;
static struct map added;
static struct save_request request = {
    .options.level = LEVEL_DEFAULT, .added = &added, .warn = tool_warn};

static const struct command command = {
    .name = "cudcore-pack",
    .usage = "DUMP... [-o FILE] [-1...-19] [--best] [--rm]\n"
             "--archive DIR [--name NAME] [--rm] DUMP...\n"
             "-d ANY [-o DUMP] [--rm]\n"
             "-t ANY...\n"
             "-l [--json] ANY...\n"
             "--gc DIR...\n"
             "--compact DIR... [-1...-19]",
    .about = "Compress CUDA core dumps, or keep many in an archive that shares their data.\n"
             "\n"
             "DUMP becomes DUMP.cudpack, or DIR/NAME.cudref in an archive. Every cudcore tool\n"
             "reads these in place, and -d gives back the very same bytes. Levels run from -1,\n"
             "the fastest, to -19; the default is -3. A dump from a pipe is never refused: it\n"
             "is named HOST.PID.TIME by default, a name that is taken gets a number, and if\n"
             "its target fails it goes to the --fallback folder, with a warning.",
    .options =
        (const struct option_spec[]){
            {"output", 'o', "FILE",
             "write FILE; - is standard output, and FOLDER/ takes a\n"
             "dump from a pipe under its default name",
             .value = &request.output},
            {"archive", 0, "DIR", "add to the archive DIR, creating it if need be",
             .value = &request.archive},
            {"name", 0, "NAME",
             "the dump's name in the archive; it may hold folders, and\n"
             "FOLDER/ stands for the default name in that folder",
             .value = &request.name},
            {"label", 0, "KEY=VALUE",
             "keep this with the dump, for reports; may be repeated.\n"
             "A dump from the driver gets host, pid, rank, test and more",
             .values = &request.labels},
            {"fallback", 0, "DIR",
             "where a dump from a pipe goes if its target fails\n(default: $TMPDIR, or /var/tmp)",
             .value = &request.fallback},
            {"best", 0, NULL,
             "make code about a third smaller, at 10 MB/s for each\n"
             "thread, both to pack and to read; implies at least -9",
             .flag = &request.options.best},
            {"decompress", 'd', NULL, "write the plain dump, from any form", .flag = &unpack},
            {"test", 't', NULL, "verify dumps or archives", .flag = &test},
            {"list", 'l', NULL, "list dumps or archives", .flag = &list},
            {"json", 0, NULL, "list as JSON Lines", .flag = &json},
            {"gc", 0, NULL, "free the data that no .cudref in the archive needs", .flag = &collect},
            {"compact", 0, NULL, "the same, and rewrite dumps to free dead or doubled data",
             .flag = &compact},
            {"rm", 0, NULL, "delete the input, after reading the output back",
             .flag = &request.remove},
            {"force", 'f', NULL, "replace an existing output file", .flag = &request.replace},
            {0},
        },
    .level = &request.options.level,
    .exit_status = "0 if done, also for a cut or damaged dump, which is kept byte for byte;\n"
                   "2 for trouble, or if -t finds damage.",
    .examples = "cudcore-pack --rm crash.nvcudmp\n"
                "cudcore-pack -d crash.nvcudmp.cudpack -o crash.nvcudmp\n"
                "cudcore-pack --archive /dumps --name monday/rank0 crash.nvcudmp\n"
                "CUDA_COREDUMP_FILE='|cudcore-pack --archive /dumps -' ./job\n"
                "rm -r /dumps/monday && cudcore-pack --compact /dumps",
};

static void print_warnings(const char *operand, struct pack_warnings *warnings)
{
    if (warnings->unplanned)
        tool_warn(operand, "warning: packed less tightly: %s", warnings->unplanned->message);
    if (warnings->problem)
        tool_warn(operand, "warning: %s; kept byte for byte", warnings->problem->message);
    if (error_is(warnings->early_end, ERROR_TRUNCATED))
        tool_warn(operand, "warning: %s; what arrived was kept", warnings->early_end->message);
    else
        tool_report(operand, error_at(TAKE(warnings->early_end), "only the start was kept"));
}

static bool is_pipe(const char *operand)
{
    struct stat status;
    return strcmp(operand, "-") == 0 || (stat(operand, &status) == 0 && S_ISFIFO(status.st_mode));
}

static struct error *pack_dump(const char *operand)
{
    /* A closed pipe, also on standard error, must not end the saving of an only copy. */
    if (is_pipe(operand))
        signal(SIGPIPE, SIG_IGN);
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    TRY(save_dump(operand, &request, &warnings));
    print_warnings(operand, &warnings);
    return NULL;
}

/* A mistake in the driver's command line must not cost the dump. */
static void rescue_standard_input(void)
{
    if (unpack || test || list || collect || compact)
        return;
    request.options = (struct pack_options){LEVEL_DEFAULT, tool.layout, {.threads = 1}};
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    tool_catch_signals();
    if (tool_report("-", only_copy_rescue(&request, &warnings)))
        print_warnings("-", &warnings);
}

/* The command line is not parsed yet, so the - of "-o -" is told apart by the word before it. */
static bool names_standard_input(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "-") == 0 && strcmp(argv[i - 1], "-o") != 0 &&
            strcmp(argv[i - 1], "--output") != 0)
            return true;
    return false;
}

static struct error *name_unpacked(const char *operand, char **path)
{
    if (request.output)
        return string_copy(path, request.output);
    if (!text_ends_with(operand, PACK_SUFFIX))
        return error_new(ERROR_USAGE, "the name does not end in " PACK_SUFFIX "; give -o DUMP");
    return string_format(path, "%.*s", (int)(strlen(operand) - strlen(PACK_SUFFIX)), operand);
}

static struct error *unpack_dump(const char *operand)
{
    OWNED(free) char *path = NULL;
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    TRY(name_unpacked(operand, &path) ?: unpack_dump_to(operand, path, &request, &warnings));
    print_warnings(operand, &warnings);
    return NULL;
}

static struct error *test_dump(const char *path)
{
    OWNED(source_close) struct source *source = NULL;
    OWNED(error_free) struct error *problem = NULL;
    TRY(source_open(path, &source) ?: unpack_verify(source, &request.options, &problem));
    /* A pack is intact even if the dump that it was given is not. */
    if (!problem || !pack_directory(source))
        return TAKE(problem);
    tool_warn(path, "warning: intact, but the dump was packed as it is: %s", problem->message);
    return NULL;
}

static struct error *visit_dump(void *totals, const char *path)
{
    tool_report(path, test ? test_dump(path) : inventory_print(path, json, totals, &tool.out.text));
    return printer_drain(&tool.out);
}

struct store_scan {
    const char *folder;
    const struct store *store;
    uint64_t store_size;
};

static struct error *visit_store_file(void *context, struct store_name name, uint64_t size)
{
    struct store_scan *scan = context;
    scan->store_size += size;
    OWNED(error_free) struct error *error = test ? catalog_verify_file(scan->store, name) : NULL;
    /* A file that was freed since it was listed is no damage. */
    if (error && faccessat(scan->store->root, store_path(name).text, F_OK, 0) == 0)
        tool_report(scan->folder, TAKE(error));
    return NULL;
}

/* -t and -l, of a dump, a whole archive or a folder in one. */
static struct error *test_or_list(const char *operand)
{
    struct inventory totals = {0};
    const struct member_visitor visitor = {visit_dump, &totals};
    bool inside = false;
    if (!archive_recognise(operand)) {
        TRY(archive_encloses(operand, &inside));
        return inside ? archive_each_member(operand, &visitor) : visit_dump(&totals, operand);
    }
    OWNED(store_close) struct store *store = NULL;
    TRY(archive_each_member(operand, &visitor));
    TRY(store_open_without_id(operand, &store));
    OWNED(error_free) struct error *lost = test ? store_read_id(store) : NULL;
    if (error_is(lost, ERROR_FOREIGN) || error_is(lost, ERROR_CORRUPT))
        tool_report(operand,
                    error_new(ERROR_STORAGE,
                              "damaged: " STORE_FOLDER
                              "/id is missing or holds no id; --gc or the next add restores it"));
    else
        TRY(TAKE(lost));
    struct store_scan scan = {operand, store, 0};
    TRY(archive_each_store_file(store, visit_store_file, &scan));
    if (!list || json)
        return NULL;
    inventory_print_totals(operand, &totals, scan.store_size, &tool.out.text);
    return inventory_print_waste(operand, store, &tool.out.text);
}

static struct error *collect_garbage(const char *folder)
{
    struct gc_totals freed = {0};
    TRY(gc_archive(folder, tool_warn, &freed));
    if (!tool.quiet)
        tool_warn(folder, "freed %s in %" PRIu64 " file%s", label_size(freed.bytes).text,
                  freed.files, plural(freed.files));
    return NULL;
}

static struct error *compact_store(const char *folder)
{
    struct compact_totals totals = {0};
    TRY(compact_archive(folder, &request, &totals));
    if (!tool.quiet)
        tool_warn(folder, "freed %s, and rewrote %" PRIu64 " dump%s",
                  label_size(totals.freed - min_u64(totals.written, totals.freed)).text,
                  totals.dumps, plural(totals.dumps));
    return NULL;
}

static void check_labels(void)
{
    SCOPED(labels_release) label_list labels = {0};
    VECTOR_EACH (assignment, &request.labels)
        tool_require(labels_assign(&labels, *assignment));
}

static void check_usage(size_t operands)
{
    const bool writes = !test && !list && !collect && !compact;
    if (unpack + test + list + collect + compact + (request.archive != NULL) > 1)
        tool_usage_error("give only one of -d, -t, -l, --gc, --compact and --archive");
    if (!operands)
        tool_usage_error(collect || compact ? "name an archive"
                                            : "name a dump, or - for standard input");
    if (request.output && (!writes || request.archive))
        tool_usage_error("-o goes only with packing and -d; in an archive, use --name");
    if (request.output && operands > 1)
        tool_usage_error("-o takes one dump");
    if (!archive_name_is_folder(request.name) && operands > 1)
        tool_usage_error("--name takes one dump, unless it ends in a slash");
    if (request.name && !request.archive)
        tool_usage_error("--name needs --archive");
    if (request.fallback && (!writes || unpack))
        tool_usage_error("--fallback goes only with packing and --archive");
    if (request.labels.count && (!writes || unpack))
        tool_usage_error("--label goes only with packing and --archive");
    if (request.remove && !writes)
        tool_usage_error("--rm goes only with packing, --archive and -d");
    if (json && !list)
        tool_usage_error("--json needs -l");
    if (request.options.level < 1 || request.options.level > LEVEL_MOST)
        tool_usage_error("levels run from -1 to -%d", LEVEL_MOST);
}

int main(int argc, char **argv)
{
    if (names_standard_input(argc, argv)) {
        tool.before_giving_up = rescue_standard_input;
        request.crashed = crashed_process_find();
        packer_announce(request.crashed);
    }
    const struct operands operands = tool_start(&command, argc, argv);
    check_usage(operands.count);
    check_labels();
    tool_return_freed_memory();
    if (request.options.best && request.options.level < LEVEL_BEST)
        request.options.level = LEVEL_BEST;
    request.options.layout = tool.layout;
    request.options.work = tool.work;
    struct error *(*run)(const char *) = collect        ? collect_garbage
                                         : compact      ? compact_store
                                         : test || list ? test_or_list
                                         : unpack       ? unpack_dump
                                                        : pack_dump;
    if (run == pack_dump || run == unpack_dump)
        tool_catch_signals();
    if (run != pack_dump)
        signal(SIGPIPE, SIG_DFL);
    if (list && !json)
        inventory_print_heading(&tool.out.text);
    for (size_t i = 0; i < operands.count; i++)
        tool_report(operands.items[i], run(operands.items[i]));
    map_release(&added);
    string_list_release(&request.labels);
    return tool_finish(EXIT_DONE);
}
