#include "tool.h"

#include "pack/archive/archive.h"
#include "pack/archive/compact.h"
#include "pack/archive/crashed_process.h"
#include "pack/archive/health.h"
#include "pack/archive/id.h"
#include "pack/archive/import.h"
#include "pack/archive/inventory.h"
#include "pack/archive/only_copy.h"
#include "pack/archive/repair.h"
#include "pack/archive/save.h"
#include "pack/archive/unpack.h"
#include "pack/archive/waiting.h"
#include "pack/format/mend.h"
#include "pack/format/reader.h"
#include "run/packer.h"

#include <signal.h>
#include <unistd.h>

static bool unpack, test, list, json, collect, compact, repair;
static _Atomic bool found_mendable;
static struct map added;
static struct save_request request = {
    .options.level = LEVEL_DEFAULT, .added = &added, .warn = tool_warn};

static const struct command command = {
    .name = "cudcore-pack",
    .usage = "DUMP... [-o FILE] [-1...-19] [--best] [--rm]\n"
             "--archive DIR [--name NAME] [--rm] PATH...\n"
             "-d ANY [-o DUMP] [--rm]\n"
             "-t ANY...\n"
             "-l [--json] ANY...\n"
             "--gc DIR... [--now]\n"
             "--compact DIR... [--now] [-1...-19]\n"
             "--repair DIR [COPY_OR_DUMP...]",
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
            {"archive", 0, "DIR",
             "add to the archive DIR, creating it if need be. PATH is\n"
             "a dump, a folder, another archive, or a tar or zip file",
             .value = &request.archive},
            {"name", 0, "NAME",
             "the dump's name in the archive; it may hold folders, and\n"
             "FOLDER/ stands for the default name in that folder",
             .value = &request.name},
            {"label", 0, "KEY=VALUE",
             "keep this with the dump, for reports; may be repeated.\n"
             "A dump from the driver gets host, pid, rank, test and more.\n"
             "A .cudref of the archive DIR is labelled in place",
             .values = &request.labels},
            {"fallback", 0, "DIR",
             "where a dump from a pipe goes if its target fails\n(default: $TMPDIR, or /var/tmp)",
             .value = &request.fallback},
            {"best", 0, NULL,
             "make code about a third smaller, at 10-25 MB/s for each\n"
             "thread, both to pack and to read; implies at least -9",
             .flag = &request.options.best},
            {"decompress", 'd', NULL, "write the plain dump, from any form", .flag = &unpack},
            {"test", 't', NULL, "verify dumps or archives", .flag = &test},
            {"list", 'l', NULL, "list dumps or archives", .flag = &list},
            {"json", 0, NULL, "list as JSON Lines", .flag = &json},
            {"gc", 0, NULL, "free the data that no .cudref in the archive needs", .flag = &collect},
            {"compact", 0, NULL, "the same, and rewrite dumps to free dead or doubled data",
             .flag = &compact},
            {"now", 0, NULL, "delete what is freed at once, and not after 7 days",
             .flag = &request.now},
            {"repair", 0, NULL,
             "mend the archive from its parity, and then from copies\n"
             "of it or from dumps; add parity where there is none",
             .flag = &repair},
            {"rm", 0, NULL, "delete the input, after reading the output back",
             .flag = &request.remove},
            {"force", 'f', NULL, "replace an existing output file", .flag = &request.replace},
            {0},
        },
    .level = &request.options.level,
    .exit_status = "0 if done, also for a cut or damaged dump, which is kept byte for byte;\n"
                   "2 for trouble, if -t finds damage, or if a dump is left broken.",
    .examples = "cudcore-pack --rm crash.nvcudmp\n"
                "cudcore-pack -d crash.nvcudmp.cudpack -o crash.nvcudmp\n"
                "cudcore-pack --archive /dumps --name monday/rank0 crash.nvcudmp\n"
                "CUDA_COREDUMP_FILE='|cudcore-pack --archive /dumps -' ./job\n"
                "rm -r /dumps/monday && cudcore-pack --compact /dumps\n"
                "cudcore-pack -t /dumps || cudcore-pack --repair /dumps /backup/dumps",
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

static void report_imported(const char *path, struct error *error, struct pack_warnings *warnings)
{
    if (tool_report(path, error) && warnings)
        print_warnings(path, warnings);
}

static bool is_file_or_folder(const char *operand)
{
    struct stat status;
    return strcmp(operand, "-") != 0 &&
           (stat(operand, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static struct error *pack_dump(const char *operand)
{
    const bool imports = request.archive && archive_name_is_folder(request.name);
    if (imports && is_file_or_folder(operand))
        return import_path(operand, &request, report_imported);
    /* A closed pipe, even on standard error, must not stop us from saving a dump's only copy. */
    if (is_pipe(operand))
        signal(SIGPIPE, SIG_IGN);
    SCOPED(pack_warnings_release) struct pack_warnings warnings = {0};
    TRY(imports ? import_pipe(operand, &request, report_imported, &warnings)
                : save_dump(operand, &request, &warnings));
    print_warnings(operand, &warnings);
    return NULL;
}

/* Saves the dump on standard input after a usage error. The driver sends it only once. */
static void rescue_standard_input(void)
{
    if (unpack || test || list || collect || compact || repair)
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

static struct error *examine_dump(const char *path, struct inventory *totals)
{
    return test ? test_dump(path) : inventory_print(path, json, totals, &tool.out.text);
}

static struct error *visit_member(void *totals, const char *path)
{
    OWNED(error_free) struct error *error = examine_dump(path, totals);
    if (!archive_member_is_gone(path, error))
        tool_report(path, TAKE(error));
    return printer_drain(&tool.out);
}

/* Damage that -t can mend is still damage. */
static void report_mending(const char *operand, const struct error *damage)
{
    tool_warn(operand, "%s; --repair mends it from its parity", damage->message);
    found_mendable = true;
}

static struct error *test_archive(struct store *store)
{
    SCOPED(census_release) struct census census = {0};
    OWNED(error_free) struct error *no_id = store_read_id(store);
    TRY(census_take(store, &census));
    /*
     * Silence the warnings here: each damaged store file is reported below, whether or not a dump
     * reads the damaged part.
     */
    mend_listen(NULL);
    struct error *error = census_each_member(&census, &(struct member_visitor){visit_member});
    mend_listen(report_mending);
    if (census.link_is_unreadable)
        tool_report(store->folder, TAKE(census.unreadable));
    return error ?: health_verify_store(&census, tool_report, tool_warn) ?: archive_verify_id(&census, no_id);
}

/* Runs -t or -l on a dump, a whole archive, or a folder in an archive. */
static struct error *test_or_list(const char *operand)
{
    struct inventory totals = {0};
    const struct member_visitor visitor = {visit_member, &totals};
    bool inside = false;
    if (!archive_recognise(operand)) {
        TRY(archive_encloses(operand, &inside));
        return inside ? archive_each_member(operand, &visitor) : examine_dump(operand, &totals);
    }
    OWNED(store_close) struct store *store = NULL;
    TRY(store_open_without_id(operand, &store));
    if (test)
        return test_archive(store);
    TRY(archive_each_member(operand, &visitor));
    return json ? NULL : inventory_print_archive(store, &totals, &tool.out.text);
}

static void print_waiting(const char *folder, const struct gc_totals *totals)
{
    if (totals->postponed)
        tool_warn(folder, "warning: deleted nothing, because files in the archive kept moving");
    if (totals->expired && !tool.quiet)
        tool_warn(folder, "deleted %s that had been waiting", format_size(totals->expired).text);
    if (totals->waiting && !tool.quiet)
        tool_warn(folder, "%s " WAITING_MESSAGE, format_size(totals->waiting).text);
}

static struct error *collect_garbage(const char *folder)
{
    struct gc_totals totals = {0};
    struct error *error = gc_archive(folder, &request, &totals);
    if (!tool.quiet && (!error || totals.files))
        tool_warn(folder, "freed %s in %" PRIu64 " file%s", format_size(totals.bytes).text,
                  totals.files, plural(totals.files));
    print_waiting(folder, &totals);
    return error;
}

static struct error *compact_store(const char *folder)
{
    struct compact_totals totals = {0};
    struct error *error = compact_archive(folder, &request, &totals);
    const uint64_t freed = totals.collected.bytes + totals.replaced;
    if (!tool.quiet && (!error || totals.dumps))
        tool_warn(folder, "freed %s, and rewrote %" PRIu64 " dump%s",
                  format_size(freed - min_u64(totals.written, freed)).text, totals.dumps,
                  plural(totals.dumps));
    print_waiting(folder, &totals.collected);
    return error;
}

static struct error *repair_store(struct operands operands)
{
    struct repair_totals totals = {0};
    const char *const *paths = (const char *const *)operands.items;
    mend_listen(NULL);
    struct error *error =
        repair_archive(paths[0], paths + 1, operands.count - 1, &request, &totals);
    if (!tool.quiet && totals.finished)
        tool_warn(paths[0],
                  "mended %" PRIu64 " store file%s, wrote parity for %" PRIu64
                  ", and rewrote %" PRIu64 " dump%s",
                  totals.mended, plural(totals.mended), totals.protected, totals.healed,
                  plural(totals.healed));
    return error;
}

static void check_labels(void)
{
    SCOPED(labels_release) label_list labels = {0};
    VECTOR_EACH (assignment, &request.labels)
        tool_require(labels_assign(&labels, *assignment));
}

static void check_usage(size_t operands)
{
    const bool tends = collect || compact || repair, writes = !test && !list && !tends;
    if (unpack + test + list + collect + compact + repair + (request.archive != NULL) > 1)
        tool_usage_error("give only one of -d, -t, -l, --gc, --compact, --repair and --archive");
    if (!operands)
        tool_usage_error(tends ? "name an archive" : "name a dump, or - for standard input");
    if (request.now && !collect && !compact)
        tool_usage_error("--now goes only with --gc and --compact");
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

static void run_on_each(struct operands operands)
{
    struct error *(*run)(const char *) = collect        ? collect_garbage
                                         : compact      ? compact_store
                                         : test || list ? test_or_list
                                         : unpack       ? unpack_dump
                                                        : pack_dump;
    if (run == pack_dump || run == unpack_dump)
        tool_catch_signals();
    if (run != pack_dump)
        signal(SIGPIPE, SIG_DFL);
    if (test)
        mend_listen(report_mending);
    if (list && !json)
        inventory_print_heading(&tool.out.text);
    for (size_t i = 0; i < operands.count; i++)
        tool_report(operands.items[i], run(operands.items[i]));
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
    if (repair)
        tool_report(operands.items[0], repair_store(operands));
    else
        run_on_each(operands);
    map_release(&added);
    string_list_release(&request.labels);
    return tool_finish(found_mendable ? EXIT_TROUBLE : EXIT_DONE);
}
