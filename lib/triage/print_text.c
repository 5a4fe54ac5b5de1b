#include "triage/job_print.h"
#include "triage/print.h"
#include "triage/words.h"

/* With more bugs than a screen holds, a line for each comes first. */
#define MOST_WITHOUT_OVERVIEW 3

static enum tone heading_tone(const struct triage *triage, const struct bug *bug, enum tone usual)
{
    return bug_is_alarming(triage, bug) ? TONE_ALARM : usual;
}

static void describe_briefly(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const struct label_values tests = occurrences_values(&bug->occurrences, "test");
    bug_print_title(out, triage, bug);
    if (bug->headline.of[PHRASE_CAUSE])
        buffer_printf(out, " - %s", bug->headline.of[PHRASE_CAUSE]);
    if (tests.count)
        buffer_printf(out, " - %s", tests.items[0].value);
    if (tests.count > 1)
        buffer_printf(out, " and %zu more", tests.count - 1);
}

static struct error *print_overview(const struct fact_list *list, const struct triage *triage,
                                    struct printer *printer)
{
    SCOPED(buffer_release) struct buffer text = {0};
    SCOPED(buffer_release) struct buffer line = {0};
    uint64_t most = 0;
    VECTOR_EACH (bug, &triage->listed)
        most = max_u64(most, bug_dump_count(bug));
    const int digits = (int)strlen(short_printf("%" PRIu64, most).text);
    VECTOR_EACH (bug, &triage->listed) {
        text.size = 0;
        buffer_printf(&text, "%-8s %*" PRIu64 "x ", bug_id(bug) ?: "", digits, bug_dump_count(bug));
        describe_briefly(&text, triage, bug);
        text_append_cut(&line, buffer_string(&text), LINE_WIDTH);
        line_flush(list, 0, heading_tone(triage, bug, TONE_PLAIN), &line);
        TRY(buffer_check(&text) ?: printer_drain(printer));
    }
    return NULL;
}

static struct error *print_bugs(const struct fact_list *list, const struct triage *triage,
                                struct printer *printer)
{
    SCOPED(buffer_release) struct buffer heading = {0};
    VECTOR_EACH (bug, &triage->listed) {
        buffer_u8(list->out, '\n');
        bug_print_heading(&heading, triage, bug);
        line_flush(list, 0, heading_tone(triage, bug, TONE_HEADING), &heading);
        bug_print_facts(list, triage, bug);
        TRY(printer_drain(printer));
    }
    return NULL;
}

static void print_suspect(const struct fact_list *list, const struct triage *triage)
{
    SCOPED(buffer_release) struct buffer line = {0};
    if (triage_print_suspect(&line, triage))
        line_flush(list, 0, TONE_ALARM, &line);
}

static void print_unreadable(const struct fact_list *list, const struct triage *triage)
{
    SCOPED(buffer_release) struct buffer line = {0};
    if (triage->unreadable.count)
        buffer_text(list->out, "\nunreadable\n");
    VECTOR_EACH (file, &triage->unreadable) {
        buffer_printf(&line, "%s: %s", file->path, file->error->message);
        line_flush(list, FACT_INDENT, TONE_PLAIN, &line);
    }
}

struct error *triage_print_text(const struct triage *triage, struct printer *printer)
{
    struct buffer *out = &printer->text;
    const struct fact_list list = {out, MARKUP_TEXT, triage->detail == DETAIL_FULL, triage->colour};
    const bool is_brief = triage->detail == DETAIL_BRIEF;
    triage_print_totals(out, triage);
    buffer_u8(out, '\n');
    print_suspect(&list, triage);
    if (!triage->jobs.as_one && triage->listed.count > (is_brief ? 0 : MOST_WITHOUT_OVERVIEW)) {
        buffer_text(out, is_brief ? "" : "\n");
        TRY(print_overview(&list, triage, printer));
        buffer_text(out, "(causes are inferred)\n");
    }
    if (is_brief && !triage->jobs.as_one)
        return NULL;
    TRY(triage_print_jobs(&list, triage, printer));
    if (!triage->jobs.as_one)
        TRY(print_bugs(&list, triage, printer));
    print_unreadable(&list, triage);
    return NULL;
}
