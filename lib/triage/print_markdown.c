/* A table of the bugs, and for each a <details> that holds its lines of the text report. */
#include "triage/job_print.h"
#include "triage/print.h"
#include "triage/words.h"

/* The byte offset by which each part must end. The last leaves room to say what was left out. */
#define TABLE_END 24000
#define JOBS_END 44000
#define DETAILS_END (MARKDOWN_SIZE - 200)

#define MOST_UNREADABLE 10
#define WIDEST_CELL 120

/* Returns whether the output ends by `end`. If it does not, it is cut back to `start`. */
static bool keep_within(struct buffer *out, const struct triage *triage, size_t start, size_t end)
{
    const bool fits = triage->detail == DETAIL_FULL || out->size <= end;
    if (!fits)
        out->size = start;
    return fits;
}

/*
 * Prints `text` as code, and empties it. A code span cannot link or @-mention, but a "|" in it
 * would end the table cell, so such text is escaped instead.
 */
static void flush_as_code(struct buffer *out, struct buffer *text)
{
    SCOPED(buffer_release) struct buffer cut = {0};
    text_append_cut(&cut, buffer_string(text), WIDEST_CELL);
    if (strchr(buffer_string(&cut), '|'))
        text_markdown_plain(out, buffer_string(&cut));
    else if (cut.size)
        text_markdown_code(out, buffer_string(&cut));
    out->failed |= text->failed || cut.failed;
    text->size = 0;
}

static void print_code(struct buffer *out, const char *before, const char *code)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_text(out, before);
    buffer_text(&text, code ?: "");
    flush_as_code(out, &text);
}

static void print_crash_cell(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const char *const *phrases = bug->headline.of;
    const char *emphasis = bug_is_alarming(triage, bug) ? "**" : "";
    const struct short_text standing = bug_standing(triage, bug);
    buffer_text(out, " | ");
    if (standing.text[0])
        buffer_printf(out, "%s%s%s: ", emphasis, standing.text, emphasis);
    text_markdown_plain(out, phrases[PHRASE_WHAT] ?: "crash");
    if (phrases[PHRASE_KERNEL])
        print_code(out, bug_is_snapshot(bug) ? " of " : " in ", phrases[PHRASE_KERNEL]);
    if (phrases[PHRASE_LIBRARY])
        print_code(out, " from ", phrases[PHRASE_LIBRARY]);
    if (bug->record->note)
        print_code(out, "<br>", bug->record->note);
}

/* Each part of the cell has a line of its own. */
static void print_hit_cell(struct buffer *out, const struct bug *bug)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const struct label_values tests = occurrences_values(&bug->occurrences, "test");
    buffer_text(out, " | ");
    const size_t start = out->size;
    if (tests.count)
        text_append_fitted(&text, tests.items[0].value, WIDEST_CELL / 2);
    flush_as_code(out, &text);
    if (tests.count > 1)
        buffer_printf(out, " and %zu more", tests.count - 1);
    bug_print_hosts(&text, bug);
    buffer_text(out, text.size && out->size > start ? "<br>" : "");
    flush_as_code(out, &text);
    if (bug->occurrences.ranks.count) {
        buffer_text(out, out->size > start ? "<br>" : "");
        rank_set_print(out, &bug->occurrences.ranks);
    }
}

/* The columns that only some tables need. */
struct columns {
    bool hit, seen;
};

/* Without a history, the dates of a single night would be the same in each row. */
static struct columns choose_columns(const struct triage *triage)
{
    struct columns columns = {.seen = triage->known};
    VECTOR_EACH (bug, &triage->listed) {
        columns.hit |= occurrences_values(&bug->occurrences, "test").count ||
                       bug->occurrences.ranks.count || bug->record->hosts.count;
        columns.seen |= night_of(bug->record->first.time) < triage->latest_night;
    }
    return columns;
}

static void print_sighting(struct buffer *out, const char *before, const struct sighting *sighting)
{
    const struct short_text commit = sighting_commit(sighting);
    buffer_printf(out, "%s%s", before, format_night(night_of(sighting->time)).text);
    if (commit.text[0])
        print_code(out, " ", commit.text);
}

static void print_seen_cell(struct buffer *out, const struct record *record)
{
    print_sighting(out, " | ", &record->first);
    if (night_of(record->first.time) != night_of(record->last.time))
        print_sighting(out, " to ", &record->last);
}

static void print_row(struct buffer *out, const struct triage *triage, const struct bug *bug,
                      struct columns columns)
{
    print_code(out, "| ", bug_id(bug));
    buffer_printf(out, " | %" PRIu64, bug_dump_count(bug));
    print_crash_cell(out, triage, bug);
    print_code(out, " | ", bug->headline.of[PHRASE_PLACE]);
    print_code(out, " | ", bug->headline.of[PHRASE_CAUSE]);
    if (columns.hit)
        print_hit_cell(out, bug);
    if (columns.seen)
        print_seen_cell(out, bug->record);
    buffer_text(out, " |\n");
}

static void print_table(struct buffer *out, const struct triage *triage)
{
    const struct columns columns = choose_columns(triage);
    buffer_printf(out, "\n| Bug | Dumps | Crash | Line | Cause, inferred |%s%s\n",
                  columns.hit ? " Tests, hosts and ranks |" : "",
                  columns.seen ? " Nights seen |" : "");
    buffer_printf(out, "|---|--:|---|---|---|%s%s\n", columns.hit ? "---|" : "",
                  columns.seen ? "---|" : "");
    for (size_t i = 0; i < triage->listed.count; i++) {
        const size_t start = out->size;
        print_row(out, triage, &triage->bugs.items[i], columns);
        if (!keep_within(out, triage, start, TABLE_END)) {
            buffer_printf(out, "\nBugs that the table has no room for: %zu.\n",
                          triage->listed.count - i);
            return;
        }
    }
}

static void print_suspect(struct buffer *out, const struct triage *triage)
{
    SCOPED(buffer_release) struct buffer text = {0};
    if (!triage_print_suspect(&text, triage))
        return;
    buffer_text(out, "\n> ");
    text_markdown_plain(out, buffer_string(&text));
    buffer_u8(out, '\n');
    out->failed |= text.failed;
}

static void print_unreadable(const struct fact_list *list, const struct triage *triage)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const size_t count = triage->unreadable.count;
    const size_t shown = facts_shown(list, count, MOST_UNREADABLE);
    if (count)
        buffer_text(list->out, "\n## Unreadable\n\n");
    for (size_t i = 0; i < shown; i++) {
        const struct unreadable_file *file = &triage->unreadable.items[i];
        buffer_text(list->out, "- ");
        text_append_fitted(&text, file->path, WIDEST_CELL);
        flush_as_code(list->out, &text);
        buffer_text(list->out, ": ");
        buffer_text(&text, file->error->message);
        flush_as_code(list->out, &text);
        buffer_u8(list->out, '\n');
    }
    if (shown < count)
        buffer_printf(list->out, "- and %zu more\n", count - shown);
}

/* The jobs take far less than makes a printer flush, so their text can still be cut here. */
static struct error *print_jobs(const struct fact_list *list, const struct triage *triage,
                                struct printer *printer)
{
    struct buffer *out = &printer->text;
    TRY(triage_print_jobs(list, triage, printer));
    if (keep_within(out, triage, JOBS_END, JOBS_END))
        return NULL;
    while (out->data[out->size - 1] != '\n')
        out->size--;
    buffer_text(out, "\nThere is no room for more of the jobs.\n");
    return NULL;
}

/* Markdown's escapes do not work within HTML. Backticks and "](" are encoded for lax renderers. */
static void append_as_html(struct buffer *out, const char *text, size_t length)
{
    for (const char *at = text; at < text + length; at++) {
        const bool is_mark = strchr("<>&`", *at) || (*at == ']' && at[1] == '(');
        buffer_printf(out, is_mark ? "&#%d;" : "%c", *at);
    }
}

static void append_unindented(struct buffer *out, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        lines += min_u64(strspn(lines, " "), FACT_INDENT);
        append_as_html(out, lines, (size_t)(end + 1 - lines));
    }
}

static void print_bug(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    SCOPED(buffer_release) struct buffer heading = {0};
    SCOPED(buffer_release) struct buffer text = {0};
    if (bug_id(bug))
        buffer_printf(&heading, "%s ", bug_id(bug));
    bug_print_heading(&heading, triage, bug);
    text_escape(&text, buffer_string(&heading));
    buffer_printf(out, "\n<details%s><summary><code>", triage->listed.count == 1 ? " open" : "");
    const char *escaped = buffer_string(&text);
    append_as_html(out, escaped, strlen(escaped));
    buffer_text(out, "</code></summary>\n\n<pre>\n");
    text.size = 0;
    bug_print_facts(&(struct fact_list){&text, MARKUP_TEXT, triage->detail == DETAIL_FULL}, triage,
                    bug);
    append_unindented(out, buffer_string(&text));
    buffer_text(out, "</pre>\n\n</details>\n");
    out->failed |= heading.failed || text.failed;
}

static void print_details(struct buffer *out, const struct triage *triage)
{
    const size_t count = triage->listed.count;
    if (count)
        buffer_text(out, "\n## Details\n");
    for (size_t i = 0; i < count; i++) {
        const size_t start = out->size;
        print_bug(out, triage, &triage->bugs.items[i]);
        if (!keep_within(out, triage, start, DETAILS_END)) {
            buffer_printf(out,
                          "\nBugs whose details there is no room for: %zu. "
                          "`--full` shows all.\n",
                          count - i);
            return;
        }
    }
}

struct error *triage_print_markdown(const struct triage *triage, struct printer *printer)
{
    struct buffer *out = &printer->text;
    const struct fact_list list = {out, MARKUP_MARKDOWN, triage->detail == DETAIL_FULL};
    buffer_text(out, "# GPU crashes\n\n");
    triage_print_totals(out, triage);
    buffer_u8(out, '\n');
    print_suspect(out, triage);
    if (triage->listed.count && !triage->jobs.as_one)
        print_table(out, triage);
    if (triage->detail == DETAIL_BRIEF && !triage->jobs.as_one)
        return NULL;
    print_unreadable(&list, triage);
    TRY(print_jobs(&list, triage, printer));
    if (!triage->jobs.as_one)
        print_details(out, triage);
    return NULL;
}
