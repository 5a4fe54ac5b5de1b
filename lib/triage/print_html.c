/* Builds the view for templates/triage.html. Each bug gets a row, and the first bugs also cards. */
#include "report/html_report.h"
#include "triage/html_jobs.h"
#include "triage/html_nights.h"
#include "triage/html_search.h"
#include "triage/print.h"
#include "triage/words.h"

#define MOST_ROWS 500
#define MOST_CARDS 100
#define MOST_UNREADABLE 50

/* Maps of large hangs fill a page sooner than the count of cards does. */
#define MOST_CARD_NODES 150000

struct page {
    const struct triage *triage;
    struct view view;
    struct chart chart;
    size_t cards, card_nodes; /* so far */
    size_t search_room;
    bool search_is_partial;
};

static void page_release(struct page *page)
{
    view_release(&page->view);
    chart_release(&page->chart);
}

/* A card's anchor is the bug's id, so a link leads to the same bug on tomorrow's page. */
static void add_standing(struct page *page, const struct bug *bug)
{
    struct view *view = &page->view;
    view_text(view, "card", bug->record->id);
    view_text(view, "novelty", bug_standing(page->triage, bug).text);
    view_flag(view, "is_alarming", bug_is_alarming(page->triage, bug));
    view_flag(view, "is_back", bug_is_back(page->triage, bug));
    view_flag(view, "is_fixed", bug->state == BUG_FIXED);
}

static void add_sighting(struct view *view, const char *key, const struct sighting *sighting)
{
    view_open(view, key);
    view_text(view, "time", format_minute(sighting->time).text);
    view_text(view, "date", format_night(night_of(sighting->time)).text);
    view_text(view, "commit", sighting_commit(sighting).text);
    view_close(view);
}

static void add_hits(struct view *view, const struct bug *bug)
{
    const struct label_values tests = occurrences_values(&bug->occurrences, "test");
    if (tests.count) {
        view_text(view, "test", tests.items[0].value);
        view_count(view, "more_tests", tests.count - 1);
    } else if (!bug->shown) {
        view_text(view, "test", labels_get(&bug->record->last.labels, "test"));
    }
    bug_print_hosts(view_add(view, "hosts"), bug);
}

static void add_row(struct page *page, const struct bug *bug, bool has_card)
{
    struct view *view = &page->view;
    const struct record *record = bug->record;
    const uint64_t all_dumps = nights_dump_count(&record->nights);
    const uint64_t dumps = page->triage->history_only ? all_dumps : bug->dumps.count;
    view_open(view, "row");
    add_standing(page, bug);
    view_text(view, "id", bug_id(bug));
    view_flag(view, "has_card", has_card);
    view_flag(view, "is_past", !dumps);
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
        view_text(view, phrase_names[phrase], bug->headline.of[phrase]);
    view_text(view, "note", record->note);
    view_flag(view, "suspect", bug->suspect);
    add_hits(view, bug);
    view_printf(view, "count", "%" PRIu64, dumps);
    view_count(view, "all_dumps", all_dumps > dumps ? all_dumps : 0);
    add_sighting(view, "first", &record->first);
    add_sighting(view, "last", &record->last);
    view_nights_seen(view, &page->chart, &record->nights);
    page->search_is_partial |= !view_search_words(view, bug, &page->search_room);
    view_close(view);
}

static void add_card(struct page *page, const struct bug *bug)
{
    struct view *view = &page->view;
    const bool full = page->triage->detail == DETAIL_FULL;
    const struct fact_list facts = view_facts(view, full);
    const struct report *report = bug->shown->report;
    const size_t nodes_before = view->nodes.count;
    view_open(view, "crash");
    view_title(view, report);
    add_standing(page, bug);
    view_amount(view, "dumps", bug->dumps.count, "dump");
    if (report->kernel && report->kernel_short && strcmp(report->kernel, report->kernel_short) != 0)
        view_text(view, "full_name", report->kernel);
    view_report(view, report, full);

    view_open(view, "history");
    bug_print_hits(&facts, bug);
    bug_print_history(&facts, bug);
    bug_print_dumps(&facts, bug);
    view_close(view);

    view_open(view, "origin");
    report_print_gpu(&facts, report);
    bug_print_labels(&facts, bug);
    bug_print_identity(&facts, page->triage, bug);
    view_close(view);
    view_close(view);
    page->cards++;
    page->card_nodes += view->nodes.count - nodes_before;
}

static void add_bugs(struct page *page)
{
    const struct triage *triage = page->triage;
    const size_t most_cards = triage->detail == DETAIL_BRIEF ? 0 : MOST_CARDS;
    const size_t rows = min_u64(triage->bugs.count, MOST_ROWS);
    size_t with_dumps = 0;
    VECTOR_EACH (bug, &triage->bugs)
        with_dumps += bug->shown != NULL;
    for (size_t i = 0; i < rows; i++) {
        const struct bug *bug = &triage->bugs.items[i];
        const bool has_card =
            bug->shown && page->cards < most_cards && page->card_nodes < MOST_CARD_NODES;
        add_row(page, bug, has_card);
        if (has_card)
            add_card(page, bug);
    }
    view_count(&page->view, "more_rows", triage->bugs.count - rows);
    view_count(&page->view, "more_cards", most_cards ? with_dumps - page->cards : 0);
    view_flag(&page->view, "search_is_partial", page->search_is_partial);
}

/* The page says "nothing new" only if every dump could be read. */
static void add_totals(struct view *view, const struct triage *triage)
{
    const struct totals totals = triage_totals(triage);
    const bool is_judged = triage->known && !triage->history_only && !triage->only_bug;
    view_flag(view, "history_only", triage->history_only);
    view_amount(view, "dumps", totals.dumps, "dump");
    view_amount(view, "bugs", totals.bugs, "bug");
    view_count(view, "new", totals.new);
    view_count(view, "regressed", totals.regressed);
    view_count(view, "back", totals.back);
    view_count(view, "fixed", totals.fixed);
    view_count(view, "past", triage->bugs.count - triage->listed.count);
    view_flag(view, "nothing_new", is_judged && !triage->gate_fails && !triage->unreadable.count);
    view_count(view, "unreadable_count", triage->unreadable.count);
    if (triage->other_file_count)
        view_amount(view, "other_files", triage->other_file_count, "other file");
    triage_print_suspect(view_add(view, "suspect"), triage);
}

static void add_unreadable(struct view *view, const struct triage *triage)
{
    const size_t shown = min_u64(triage->unreadable.count, MOST_UNREADABLE);
    for (size_t i = 0; i < shown; i++) {
        view_open(view, "unreadable");
        view_text(view, "path", triage->unreadable.items[i].path);
        view_text(view, "reason", triage->unreadable.items[i].error->message);
        view_close(view);
    }
    view_count(view, "more_unreadable", triage->unreadable.count - shown);
}

struct error *triage_print_html(const struct triage *triage, struct printer *printer)
{
    SCOPED(page_release) struct page page = {triage, .search_room = SEARCH_SIZE};
    TRY(chart_make(triage, &page.chart));
    add_totals(&page.view, triage);
    view_chart(&page.view, &page.chart);
    if (triage->detail != DETAIL_BRIEF || triage->jobs.as_one)
        view_jobs(&page.view, &triage->jobs);
    add_bugs(&page);
    add_unreadable(&page.view, triage);
    return view_print(&page.view, "triage.html", printer);
}
