/* The phrases of words.h that come from the dumps at hand. */
#include "triage/words.h"

#define MOST_TESTS 3
#define MOST_OTHER_DUMPS 2
#define MOST_OTHER_PLACES 4
#define MOST_KEYS 10
#define MOST_VALUES 4

bool bug_is_snapshot(const struct bug *bug)
{
    return strcmp(bug->headline.of[PHRASE_WHAT] ?: "", crash_kind_name(CRASH_SNAPSHOT)) == 0;
}

void bug_print_title(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const struct report *report = bug->shown ? bug->shown->report : NULL;
    const bool is_near = report && report->kind == CRASH_FAULT && !report->pc_exact;
    const struct short_text standing = bug_standing(triage, bug);
    if (standing.text[0])
        buffer_printf(out, "%s: ", standing.text);
    buffer_text(out, bug->headline.of[PHRASE_TITLE] ?: "crash");
    if (bug->headline.of[PHRASE_PLACE])
        buffer_printf(out, " %s %s", is_near ? "near" : "at", bug->headline.of[PHRASE_PLACE]);
}

void bug_print_heading(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const uint64_t dumps = bug_dump_count(bug);
    bug_print_title(out, triage, bug);
    buffer_printf(out, " (%" PRIu64 " dump%s%s)", dumps, plural(dumps),
                  bug->shown || triage->history_only ? "" : " in the history, and none here");
}

/* A value that all the dumps have needs no count. */
static void print_values(struct buffer *out, struct label_values values, size_t shown, size_t dumps)
{
    for (size_t i = 0; i < shown; i++) {
        buffer_printf(out, "%s%s", i ? ", " : "", values.items[i].value);
        if (values.items[i].dumps < dumps)
            buffer_printf(out, " (%zu)", values.items[i].dumps);
    }
    if (shown < values.count)
        buffer_printf(out, " and %zu more", values.count - shown);
}

void bug_print_hosts(struct buffer *out, const struct bug *bug)
{
    const struct label_values hosts = occurrences_values(&bug->occurrences, "host");
    const name_list *recorded = &bug->record->hosts;
    const size_t shown = min_u64(recorded->count, MOST_VALUES);
    if (bug->shown) {
        print_values(out, hosts, min_u64(hosts.count, MOST_VALUES), bug->dumps.count);
    } else if (shown) {
        names_print(out, &(name_list){recorded->items + recorded->count - shown, shown});
        buffer_text(out, shown < recorded->count ? " and others" : "");
    }
}

static struct error *list_other_places(const struct bug *bug, struct string_pool *pool,
                                       name_list *places)
{
    VECTOR_EACH (variant, &bug->variants) {
        struct headline theirs;
        TRY(headline_of_report((*variant)->report, pool, &theirs));
        if (strcmp(theirs.of[PHRASE_PLACE] ?: "", bug->headline.of[PHRASE_PLACE] ?: "") != 0)
            TRY(names_add(places, theirs.of[PHRASE_PLACE], SIZE_MAX, pool));
    }
    return NULL;
}

static void print_other_places(const struct fact_list *list, const struct bug *bug)
{
    SCOPED(string_pool_release) struct string_pool pool = {0};
    SCOPED(vector_release) name_list places = {0};
    SCOPED(fact_items_end) struct fact_items items = {list, "also at"};
    OWNED(error_free) struct error *error = list_other_places(bug, &pool, &places);
    list->out->failed |= error != NULL;
    const size_t shown = facts_shown(list, places.count, MOST_OTHER_PLACES);
    for (size_t i = 0; i < shown; i++)
        fact_items_add(&items, "%s", places.items[i]);
    if (shown < places.count)
        fact_items_add(&items, "and %zu more", places.count - shown);
}

static void print_tests(const struct fact_list *list, struct label_values tests)
{
    const size_t shown = facts_shown(list, tests.count, MOST_TESTS);
    for (size_t i = 0; i < shown; i++) {
        const struct label_count *test = &tests.items[i];
        const char *label = tests.count == 1 ? "test" : "tests";
        fact_print(list, i ? "" : label, "%s%s", test->value,
                   test->dumps > 1 ? short_printf(" (%zu dumps)", test->dumps).text : "");
    }
    if (shown < tests.count)
        fact_print(list, "", "and %zu more", tests.count - shown);
}

void bug_print_hits(const struct fact_list *list, const struct bug *bug)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const rank_set *ranks = &bug->occurrences.ranks;
    print_other_places(list, bug);
    print_tests(list, occurrences_values(&bug->occurrences, "test"));
    if (!ranks->count)
        return;
    rank_set_print(&text, ranks);
    const char *label = rank_set_count(ranks) == 1 ? "rank" : "ranks";
    fact_print(list, label, "%s", (text_after(buffer_string(&text), label) ?: " ") + 1);
    list->out->failed |= text.failed;
}

/* Whether bug_print_hits prints these values already: tests, and ranks that are numbers. */
static bool is_told(struct label_values values)
{
    bool are_ranks = strcmp(values.items[0].key, "rank") == 0;
    for (size_t i = 0; i < values.count; i++)
        are_ranks &= rank_parse(values.items[i].value) != NO_RANK;
    return are_ranks || strcmp(values.items[0].key, "test") == 0;
}

/* Keys with one value share lines, and each of the others has a line of its own. */
void bug_print_labels(const struct fact_list *list, const struct bug *bug)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "labels"};
    size_t keys = 0;
    for (int several = 0; several <= 1; several++) {
        for (struct label_values values = {0}; occurrences_next_key(&bug->occurrences, &values);) {
            SCOPED(buffer_release) struct buffer text = {0};
            if ((values.count > 1) != several || is_told(values) ||
                (keys++ >= MOST_KEYS && !list->full))
                continue;
            print_values(&text, values, facts_shown(list, values.count, MOST_VALUES),
                         bug->dumps.count);
            if (several)
                fact_items_break(&items, TONE_PLAIN);
            fact_items_add(&items, "%s=%s", values.items[0].key, buffer_string(&text));
            list->out->failed |= text.failed;
        }
    }
    if (keys > MOST_KEYS && !list->full)
        fact_items_add(&items, "and %zu more labels", keys - MOST_KEYS);
}

static void print_dump(const struct fact_list *list, const char *label,
                       const struct triage_dump *dump)
{
    fact_print(list, label, "%s%s", dump->path,
               dump->status ? short_printf(" (%s, salvaged)", dump->status).text : "");
}

void bug_print_dumps(const struct fact_list *list, const struct bug *bug)
{
    const size_t others = bug->dumps.count - 1;
    const size_t shown = facts_shown(list, others, MOST_OTHER_DUMPS);
    size_t printed = 0;
    print_dump(list, others ? "shown" : "dump", &bug->shown->shown);
    VECTOR_EACH (dump, &bug->dumps)
        if (printed < shown && triage_dump_compare(dump, &bug->shown->shown) != 0)
            print_dump(list, printed++ ? "" : "others", dump);
    if (shown < others)
        fact_print(list, "", "and %zu more", others - shown);
    VECTOR_EACH (note, &bug->shown->notes)
        fact_print(list, "note", "%s", *note);
}

static void print_recorded(const struct fact_list *list, const struct bug *bug)
{
    const char *test = labels_get(&bug->record->last.labels, "test");
    if (bug->headline.of[PHRASE_CAUSE])
        fact_print(list, "cause", "inferred: %s", bug->headline.of[PHRASE_CAUSE]);
    if (test)
        fact_print(list, "last test", "%s", test);
    bug_print_history(list, bug);
}

static void print_shown(const struct fact_list *list, const struct triage *triage,
                        const struct bug *bug)
{
    const struct report *report = bug->shown->report;
    report_print_answer(list, report);
    bug_print_hits(list, bug);
    bug_print_history(list, bug);
    report_print_stack(list, report);
    report_print_thread(list, report);
    report_print_launch(list, report);
    if (triage->dump_count == 1 || list->full)
        report_print_locals(list, report);
    report_print_gpu(list, report);
    bug_print_labels(list, bug);
    bug_print_dumps(list, bug);
}

void bug_print_facts(const struct fact_list *list, const struct triage *triage,
                     const struct bug *bug)
{
    if (bug->shown)
        print_shown(list, triage, bug);
    else
        print_recorded(list, bug);
    bug_print_identity(list, triage, bug);
}
