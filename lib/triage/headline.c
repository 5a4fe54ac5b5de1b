#include "triage/headline.h"

#include "base/emit.h"
#include "base/file.h"
#include "report/fit.h"
#include "report/words.h"

#define WIDEST_PHRASE 400

const char *const phrase_names[PHRASE_COUNT] = {
    [PHRASE_TITLE] = "title",     [PHRASE_WHAT] = "what",   [PHRASE_KERNEL] = "kernel",
    [PHRASE_LIBRARY] = "library", [PHRASE_PLACE] = "place", [PHRASE_CAUSE] = "cause",
};

struct phrases {
    struct buffer of[PHRASE_COUNT];
};

static void phrases_release(struct phrases *phrases)
{
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
        buffer_release(&phrases->of[phrase]);
}

static struct error *keep_phrases(struct phrases *phrases, struct string_pool *pool,
                                  struct headline *headline)
{
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++) {
        SCOPED(buffer_release) struct buffer cut = {0};
        text_append_cut(&cut, buffer_string(&phrases->of[phrase]), WIDEST_PHRASE);
        const char *text = cut.size ? buffer_string(&cut) : NULL;
        TRY(buffer_check(&phrases->of[phrase]) ?: buffer_check(&cut));
        TRY(string_pool_adopt(pool, &text));
        headline->of[phrase] = text;
    }
    return NULL;
}

void headline_print_place(struct buffer *out, const struct report *report)
{
    const size_t start = out->size;
    report_print_place(out, report);
    if (out->size == start && report->assertion.file)
        buffer_printf(out, "%s:%" PRIu32, path_base(report->assertion.file),
                      report->assertion.line);
}

struct error *headline_of_report(const struct report *report, struct string_pool *pool,
                                 struct headline *headline)
{
    SCOPED(phrases_release) struct phrases phrases = {0};
    report_print_title(&phrases.of[PHRASE_TITLE], report);
    report_print_kind(&phrases.of[PHRASE_WHAT], report);
    buffer_text(&phrases.of[PHRASE_KERNEL], report_title_kernel(report) ?: "");
    buffer_text(&phrases.of[PHRASE_LIBRARY], report->library ?: "");
    headline_print_place(&phrases.of[PHRASE_PLACE], report);
    report_print_reason(&phrases.of[PHRASE_CAUSE], report);
    return keep_phrases(&phrases, pool, headline);
}

static void print_summary_place(struct buffer *out, const json_t *summary)
{
    const json_t *place = json_object_get(summary, "assert");
    if (!json_is_object(place))
        place = json_array_get(json_object_get(summary, "frames"), 0);
    const char *file = json_member_string(place, "file");
    uint64_t line;
    if (file && json_member_uint(place, "line", UINT32_MAX, &line))
        buffer_printf(out, "%s:%" PRIu64, path_base(file), line);
}

struct error *headline_of_summary(const json_t *summary, struct string_pool *pool,
                                  struct headline *headline)
{
    SCOPED(phrases_release) struct phrases phrases = {0};
    const char *kind = json_member_string(summary, "kind") ?: "crash";
    const struct report report = {
        .kind = strcmp(kind, crash_kind_name(CRASH_SNAPSHOT)) == 0 ? CRASH_SNAPSHOT : CRASH_FAULT,
        .exception = json_member_string(summary, "exception") ?: kind,
        .kernel_short =
            json_member_string(summary, "kernel_short") ?: json_member_string(summary, "kernel"),
        .library = json_member_string(summary, "library"),
    };
    TRY(headline_of_report(&report, pool, headline));
    const char *cause = json_member_string(json_object_get(summary, "assert"), "expression")
                            ?: json_member_string(json_object_get(summary, "cause"), "text");
    buffer_text(&phrases.of[PHRASE_CAUSE], cause ?: "");
    /* The frames of a snapshot's summary are those of any thread, and not of the culprit. */
    if (report.kind != CRASH_SNAPSHOT)
        print_summary_place(&phrases.of[PHRASE_PLACE], summary);
    struct headline more;
    return keep_phrases(&phrases, pool, &more) ?: headline_update(headline, &more, pool);
}

struct error *headline_update(struct headline *headline, const struct headline *later,
                              struct string_pool *pool)
{
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++) {
        headline->of[phrase] = later->of[phrase] ?: headline->of[phrase];
        TRY(string_pool_adopt(pool, &headline->of[phrase]));
    }
    return NULL;
}

void headline_emit_members(struct buffer *out, const struct headline *headline)
{
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
        emit_string(out, phrase_names[phrase], headline->of[phrase]);
}
