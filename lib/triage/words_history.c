/* The phrases of words.h that come from the history. */
#include "triage/words.h"

#define SHORT_COMMIT 12
#define MOST_NAMED_BUGS 6

uint64_t bug_dump_count(const struct bug *bug)
{
    return bug->shown ? bug->dumps.count : nights_dump_count(&bug->record->nights);
}

/* Without dumps to judge, the history's latest night stands for tonight. */
static bool is_of_latest_night(const struct triage *triage, const struct sighting *sighting)
{
    return triage->history_only && sighting->time != TIME_UNKNOWN &&
           night_of(sighting->time) == triage->latest_night;
}

static bool is_new(const struct triage *triage, const struct bug *bug)
{
    return bug->state == BUG_NEW || (bug->state == BUG_KNOWN && !bug->record->is_undecided &&
                                     is_of_latest_night(triage, &bug->record->first));
}

bool bug_is_back(const struct triage *triage, const struct bug *bug)
{
    return bug->absent_days && bug->state == BUG_KNOWN &&
           (bug->shown || is_of_latest_night(triage, &bug->record->last));
}

struct totals triage_totals(const struct triage *triage)
{
    struct totals totals = {.dumps = triage->dump_count};
    VECTOR_EACH (bug, &triage->listed) {
        totals.dumps += triage->history_only ? bug_dump_count(bug) : 0;
        totals.idle += bug->record->is_idle ? bug->dumps.count : 0;
        totals.bugs += !bug->record->is_idle && (bug->shown || triage->history_only);
        if (!triage->known || (!bug->shown && !triage->history_only))
            continue;
        totals.new += is_new(triage, bug);
        totals.regressed += bug->state == BUG_REGRESSED;
        totals.fixed += bug->state == BUG_FIXED;
        totals.back += bug_is_back(triage, bug);
    }
    return totals;
}

static void print_total(struct buffer *out, const char *before, uint64_t count, const char *what)
{
    if (count)
        buffer_printf(out, "%s %" PRIu64 " %s", before, count, what);
}

void triage_print_totals(struct buffer *out, const struct triage *triage)
{
    const struct totals totals = triage_totals(triage);
    buffer_printf(out, "%s%" PRIu64 " dump%s, %" PRIu64 " bug%s",
                  triage->history_only ? "history of " : "", totals.dumps, plural(totals.dumps),
                  totals.bugs, plural(totals.bugs));
    if (triage->known && !triage->history_only)
        buffer_printf(out, ", %" PRIu64 " new", totals.new);
    else if (totals.new)
        buffer_printf(out, ", %" PRIu64 " new on %s", totals.new,
                      format_night(triage->latest_night).text);
    print_total(out, ",", totals.regressed, "regressed");
    print_total(out, ",", totals.back, "back");
    print_total(out, ",", totals.fixed, "fixed");
    print_total(out, ";", totals.idle, "idle");
    print_total(out, ";", triage->unreadable.count, "unreadable");
    if (triage->other_file_count)
        buffer_printf(out, "; %zu other file%s passed over", triage->other_file_count,
                      plural(triage->other_file_count));
}

static void print_ids(struct buffer *out, const record_list *records)
{
    for (size_t i = 0; i < min_u64(records->count, MOST_NAMED_BUGS); i++)
        buffer_printf(out, "%s%s", i ? ", " : "", records->items[i]->id);
    if (records->count > MOST_NAMED_BUGS)
        buffer_printf(out, " and %zu more", records->count - MOST_NAMED_BUGS);
}

bool triage_print_suspect(struct buffer *out, const struct triage *triage)
{
    const struct suspect *suspect = NULL;
    VECTOR_EACH (bug, &triage->listed)
        suspect = suspect ?: bug->suspect;
    if (!suspect)
        return false;
    buffer_printf(out, "suspect GPU, inferred: %zu different bugs (", suspect->bugs.count);
    print_ids(out, &suspect->bugs);
    buffer_printf(out, ") were seen only on the GPU %s, and spared %zu other%s that had crashes",
                  suspect->gpu, suspect->other_gpus, plural(suspect->other_gpus));
    return true;
}

struct short_text bug_standing(const struct triage *triage, const struct bug *bug)
{
    if (!triage->known || bug->record->is_idle)
        return (struct short_text){0};
    if (bug->state == BUG_NEW || bug->state == BUG_REGRESSED)
        return short_printf(bug->state == BUG_NEW ? "NEW" : "REGRESSED");
    if (is_new(triage, bug))
        return short_printf("NEW on %s", format_night(triage->latest_night).text);
    if (bug_is_back(triage, bug))
        return short_printf("known, back after %" PRIu32 " days", bug->absent_days);
    return short_printf("%s", bug_state_name(bug->state));
}

bool bug_is_alarming(const struct triage *triage, const struct bug *bug)
{
    return triage->known && (bug->state == BUG_REGRESSED || is_new(triage, bug));
}

struct short_text sighting_commit(const struct sighting *sighting)
{
    const char *commit = labels_get(&sighting->labels, "commit") ?: "";
    const bool is_hash = !commit[strspn(commit, "0123456789abcdef")];
    return short_printf("%.*s", is_hash ? SHORT_COMMIT : (int)strlen(commit), commit);
}

static void print_sighting(struct buffer *out, const struct sighting *sighting)
{
    const struct short_text commit = sighting_commit(sighting);
    buffer_text(out, format_minute(sighting->time).text);
    if (commit.text[0])
        buffer_printf(out, "%sat commit %s", sighting->time == TIME_UNKNOWN ? "" : " ",
                      commit.text);
}

static void print_seen(const struct fact_list *list, const struct record *record)
{
    SCOPED(buffer_release) struct buffer first = {0};
    SCOPED(buffer_release) struct buffer last = {0};
    print_sighting(&first, &record->first);
    print_sighting(&last, &record->last);
    if (first.size && last.size && strcmp(buffer_string(&first), buffer_string(&last)) != 0)
        fact_print(list, "seen", "first %s, last %s", buffer_string(&first), buffer_string(&last));
    else if (first.size)
        fact_print(list, "seen", "%s", buffer_string(&first));
    list->out->failed |= first.failed || last.failed;
}

static void print_all_time(const struct fact_list *list, const struct record *record)
{
    SCOPED(buffer_release) struct buffer text = {0};
    const uint64_t dumps = nights_dump_count(&record->nights);
    const size_t nights = nights_dated(&record->nights);
    buffer_printf(&text, "%" PRIu64 " dump%s", dumps, plural(dumps));
    if (nights)
        buffer_printf(&text, " in %zu night%s", nights, plural(nights));
    if (record->hosts.count)
        buffer_text(&text, record->hosts.count == MOST_RECORDED_NAMES ? ", lately on " : ", on ");
    names_print(&text, &record->hosts);
    fact_flush(list, "history", TONE_PLAIN, &text);
}

void bug_print_history(const struct fact_list *list, const struct bug *bug)
{
    const struct record *record = bug->record;
    print_seen(list, record);
    if (nights_dump_count(&record->nights) > bug->dumps.count)
        print_all_time(list, record);
    if (record->fixed != TIME_UNKNOWN)
        fact_print(list, "fixed", "marked so on %s%s", format_minute(record->fixed).text,
                   bug->state != BUG_REGRESSED    ? ""
                   : record_has_regressed(record) ? ", but seen since"
                                                  : ", but a dump without a time may be later");
    if (record->note)
        fact_print(list, "note", "%s", record->note);
    if (bug->suspect)
        fact_print(list, "suspect", "the GPU %s, inferred: this and %zu more keep to it",
                   bug->suspect->gpu, bug->suspect->bugs.count - 1);
}

/* Names a known bug of the same family, which is the first thing to compare a new bug with. */
static void print_likeness(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const struct record *record = bug->record;
    const struct record *like = history_loaded_family(&triage->history, record->family);
    if (like && !record->is_loaded)
        buffer_printf(out, ", like %s but for its %s", like->id,
                      traits_difference(&record->traits, &like->traits)
                          ?: "template arguments, function or exception");
}

static void print_signatures(const struct fact_list *list, const struct bug *bug)
{
    SCOPED(fact_items_end) struct fact_items items = {list, "signature"};
    VECTOR_EACH (signature, &bug->record->traits.signatures)
        fact_items_add(&items, "%s", *signature);
    VECTOR_EACH (site, &bug->record->sites)
        fact_items_add(&items, "site %s", strchr(*site, '+') ?: *site);
    if (bug->record->family)
        fact_items_add(&items, "family %s", bug->record->family);
}

void bug_print_identity(const struct fact_list *list, const struct triage *triage,
                        const struct bug *bug)
{
    SCOPED(buffer_release) struct buffer text = {0};
    buffer_text(&text, bug->record->id);
    if (bug->record->traits.is_unidentified) {
        buffer_text(&text, ", unidentified: its dumps have lost what tells bugs apart");
    } else if (bug->candidates.count) {
        buffer_text(&text, ", undecided: its dumps show too little to tell it from ");
        print_ids(&text, &bug->candidates);
    } else {
        print_likeness(&text, triage, bug);
    }
    if (bug_id(bug))
        fact_flush(list, "bug", TONE_PLAIN, &text);
    if (list->full)
        print_signatures(list, bug);
}
