#include "tool.h"

#include "triage/history_file.h"
#include "triage/print.h"

#include <time.h>
#include <unistd.h>

static string_list known_files, source_paths;
static bool one_job, brief, full, update, fixed, reopen;
static const char *format = "text", *buffers_file, *bug, *note;

static const struct command command = {
    .name = "cudcore-triage",
    .usage = "PATH... [--job] [--known FILE [--update]] [--bug ID] [--format FORMAT]\n"
             "--known FILE [--bug ID] [--format FORMAT]\n"
             "--known FILE --bug ID [--fixed|--reopen] [--note TEXT]",
    .about = "Say what crashed or hangs in CUDA core dumps, why, and what is new.\n"
             "\n"
             "A PATH is a dump in any form, or an archive, folder, tar or zip file, which is\n"
             "searched for dumps by their content. The dumps of one bug make one entry, which\n"
             "shows the cause, stack and parameters of the most telling. FILE keeps the history\n"
             "of each bug; without a PATH, the report is of that history alone.",
    .options =
        (const struct option_spec[]){
            {"job", 0, NULL,
             "take the dumps as the ranks of one job, and put the\n"
             "likeliest culprit first",
             .flag = &one_job},
            {"known", 0, "FILE",
             "compare with the history in FILE, or with earlier\n"
             "JSON reports or summaries; may be repeated",
             .values = &known_files},
            {"update", 0, NULL, "then record the dumps in FILE, creating it if need be",
             .flag = &update},
            {"bug", 0, "ID", "report only this bug", .value = &bug},
            {"fixed", 0, NULL, "mark the bug as fixed now; a later dump is a regression",
             .flag = &fixed},
            {"reopen", 0, NULL, "take that mark away", .flag = &reopen},
            {"note", 0, "TEXT", "keep TEXT with the bug; an empty one removes the note",
             .value = &note},
            {"source", 0, "DIR",
             "show source lines from files below DIR, not from the\n"
             "current folder; may be repeated",
             .values = &source_paths},
            {"buffers", 0, "FILE",
             "take the buffers from FILE, not from\nSTEM.buffers.jsonl beside each dump",
             .value = &buffers_file},
            {"brief", 0, NULL,
             "print only a line for each bug; with --job, a few\n"
             "for each group of ranks",
             .flag = &brief},
            {"full", 0, NULL,
             "fold and shorten nothing: show every frame, template\n"
             "argument, word of a parameter, test and dump",
             .flag = &full},
            {"format", 0, "FORMAT", "text (the default), markdown, html, or json for JSON Lines",
             .value = &format},
            {"json", 0, NULL, "the same as --format json", .value = &format, .implied = "json"},
            {0},
        },
    .exit_status = "1 if a dump is of a bug that is new to --known, or has regressed; else 2 for\n"
                   "trouble, such as a dump that cannot be read; else 0.",
    .examples = "cudcore-triage crash.nvcudmp\n"
                "cudcore-triage tonight/ --known bugs.jsonl --update --format markdown\n"
                "cudcore-triage --known bugs.jsonl --format html >bugs.html\n"
                "cudcore-triage --known bugs.jsonl --bug 5c0e91d2 --fixed --note 'PR 4711'",
};

static bool marks_bug(void)
{
    return fixed || reopen || note;
}

static void check_options(struct operands operands)
{
    if (!operands.count && !known_files.count)
        tool_usage_error("name a dump or a folder, or a history with --known");
    if (brief && full)
        tool_usage_error("--brief and --full exclude each other");
    if (fixed && reopen)
        tool_usage_error("--fixed and --reopen exclude each other");
    if (marks_bug() && (!bug || operands.count))
        tool_usage_error("--fixed, --reopen and --note need --bug, and take no dumps");
    if (one_job && (bug || !operands.count))
        tool_usage_error("--job needs dumps, and shows all their bugs");
    if (update && bug && operands.count)
        tool_usage_error("--update records all bugs, and so excludes --bug");
    if ((update || marks_bug()) && (known_files.count != 1 || !strcmp(known_files.items[0], "-")))
        tool_usage_error("name the one file that is to be changed with --known");
}

static struct error *read_dumps(struct triage *triage, struct operands operands)
{
    for (size_t i = 0; i < operands.count; i++)
        TRY(search_add(&triage->files, operands.items[i]));
    TRY(triage_read(triage, &tool.work));
    VECTOR_EACH (file, &triage->unreadable)
        tool_warn(file->path, "%s", file->error->message);
    VECTOR_EACH (file, &triage->unused_buffers)
        if (buffers_file || !tool.quiet)
            tool_warn(file->path, "%sbuffers not used: %s",
                      buffers_file ? "" : "note: ", file->error->message);
    return NULL;
}

static struct error *mark_bug(struct bug_history *history)
{
    struct record *record;
    TRY(history_find(history, bug, &record));
    if (fixed || reopen)
        record->fixed = fixed ? (uint64_t)time(NULL) : TIME_UNKNOWN;
    if (note)
        record->note = *note ? note : NULL;
    return NULL;
}

static struct error *report(struct triage *triage, struct operands operands)
{
    VECTOR_EACH (file, &known_files)
        TRY(history_load(&triage->history, *file));
    TRY(read_dumps(triage, operands));
    return triage_judge(triage) ?: triage_print(triage, &tool.out);
}

/*
 * The dumps are read first, because others wait while we hold the lock. The report goes out before
 * the file is saved, so that no bug becomes known without having been reported as new.
 */
static struct error *report_and_save(struct triage *triage, struct operands operands)
{
    SCOPED(history_lock_release) struct history_lock lock = {.fd = -1};
    TRY(read_dumps(triage, operands));
    TRY(history_lock_take(&lock, known_files.items[0], !marks_bug()));
    TRY(history_load(&triage->history, known_files.items[0]));
    if (marks_bug())
        TRY(mark_bug(&triage->history));
    TRY(triage_judge(triage) ?: triage_print(triage, &tool.out));
    return history_save(&triage->history, &lock);
}

static bool wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR") ?: "", *terminal = getenv("TERM") ?: "dumb";
    return !*no_colour && strcmp(terminal, "dumb") != 0 && isatty(STDOUT_FILENO);
}

int main(int argc, char **argv)
{
    static const char *const formats[] = {"text", "markdown", "json", "html", NULL};
    const struct operands operands = tool_start(&command, argc, argv);
    check_options(operands);
    OWNED(source_folders_close) struct source_folders *folders = NULL;
    SCOPED(triage_release)
    struct triage triage = {
        .format = (enum triage_format)tool_choice("--format", format, formats),
        .detail = brief  ? DETAIL_BRIEF
                  : full ? DETAIL_FULL
                         : DETAIL_USUAL,
        .colour = wants_colour(),
        .layout = tool.layout,
        .buffers_file = buffers_file,
        .jobs.as_one = one_job,
        .only_bug = bug,
        .known = known_files.count > 0,
        .history_only = !operands.count,
    };
    triage.jobs.keeps_maps = triage.format == TRIAGE_HTML;
    if (triage.format != TRIAGE_JSON && !brief)
        tool_require(source_folders_open(&source_paths, &folders));
    triage.source = folders;
    tool_return_freed_memory();
    tool_report(NULL, (update || marks_bug() ? report_and_save : report)(&triage, operands));
    if (triage.gate_fails)
        return tool_finish(EXIT_NEGATIVE);
    const bool refused = buffers_file && triage.unused_buffers.count;
    return tool_finish(triage.unreadable.count || refused ? EXIT_TROUBLE : EXIT_DONE);
}
