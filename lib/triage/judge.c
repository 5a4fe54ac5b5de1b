/* Places the dumps that were read in the history, and makes the list of bugs. */
#include "triage/history_file.h"
#include "triage/triage.h"

struct placement {
    struct triage_variant *variant;
    bool launch_is_recorded;
};

typedef VECTOR(struct placement) placements;

static struct error *add_placement(const struct bug_history *history,
                                   struct triage_variant *variant, placements *list)
{
    SCOPED(vector_release) record_list candidates = {0};
    struct placement placement = {variant};
    TRY(history_candidates(history, &variant->traits, &candidates));
    VECTOR_EACH (record, &candidates)
        placement.launch_is_recorded |= traits_launch_alike(&(*record)->traits, &variant->traits);
    return VECTOR_PUSH(list, placement);
}

/*
 * Variants that show more traits are placed first, so that variants with fewer can join them. A
 * record made only from light dumps may fit several variants. The first variant gets it and the
 * others are new, so a variant with the record's launch size goes first.
 */
static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;
    const struct traits *of_a = &a->variant->traits, *of_b = &b->variant->traits;
    int order = compare_u64(traits_shared(of_b, of_b), traits_shared(of_a, of_a));
    order = order ?: compare_u64(b->launch_is_recorded, a->launch_is_recorded);
    return order ?: triage_dump_compare(a->variant->dumps.items, b->variant->dumps.items);
}

/* Copies of a dump count separately, as in the report: the second gets the next id, and so on. */
static struct error *make_id_distinct(struct map *copies, struct triage_dump *dump)
{
    const struct hash128 key = map_key(dump->id, 0);
    size_t earlier = 0;
    map_get(copies, key, &earlier);
    dump->id = (dump->id + earlier) % (UINT64_C(1) << 4 * DUMP_ID_DIGITS);
    return map_put(copies, key, earlier + 1);
}

/* A record is described by its latest dumps. Earlier ones only fill in what it lacks. */
static struct error *describe(struct bug_history *history, const struct triage_variant *variant,
                              bool is_latest)
{
    const struct report *report = variant->report;
    struct record *record = variant->record;
    struct headline headline;
    TRY(headline_of_report(report, &history->strings, &headline));
    if (is_latest)
        TRY(headline_update(&record->headline, &headline, &history->strings));
    TRY(headline_update(&headline, &record->headline, &history->strings));
    record->headline = headline;
    record->is_idle = report->kind == CRASH_IDLE;
    if (report->family.text[0])
        record->family = report->family.text;
    return string_pool_adopt(&history->strings, &record->family);
}

static struct error *place(struct bug_history *history, struct triage_variant *variant,
                           struct map *copies)
{
    TRY(history_place(history, NULL, &variant->traits, &variant->record));
    const uint64_t last_before = variant->record->last.time;
    VECTOR_EACH (dump, &variant->dumps) {
        TRY(make_id_distinct(copies, dump));
        TRY(history_count(history, variant->record, dump));
    }
    return describe(history, variant, variant->record->last.time != last_before);
}

static struct error *place_all(struct triage *triage)
{
    SCOPED(vector_release) placements list = {0};
    SCOPED(map_release) struct map copies = {0};
    VECTOR_EACH (entry, &triage->entries) {
        TRY(entry_join(entry));
        VECTOR_EACH (variant, &entry->variants)
            TRY(add_placement(&triage->history, variant, &list));
    }
    VECTOR_SORT(&list, compare_placements);
    VECTOR_EACH (placement, &list)
        TRY(place(&triage->history, placement->variant, &copies));
    return NULL;
}

static void keep_only(struct triage *triage, const struct record *record)
{
    size_t kept = 0;
    triage->dump_count = 0;
    VECTOR_EACH (entry, &triage->entries) {
        entry_keep_only(entry, record);
        VECTOR_EACH (variant, &entry->variants)
            triage->dump_count += variant->dumps.count;
        if (entry->variants.count)
            triage->entries.items[kept++] = *entry;
        else
            entry_release(entry);
    }
    triage->entries.count = kept;
}

/* The bugs stand in the order of the records, so that a variant finds its own by index. */
static struct error *list_bugs(struct triage *triage, const struct record *only)
{
    VECTOR_EACH (record, &triage->history.records)
        if (!only || *record == only)
            TRY(VECTOR_PUSH(&triage->bugs, (struct bug){*record}));
    VECTOR_EACH (entry, &triage->entries) {
        TRY(entry_sum_up(entry));
        VECTOR_EACH (variant, &entry->variants) {
            struct bug *bug = &triage->bugs.items[only ? 0 : variant->record->index];
            TRY(VECTOR_PUSH(&bug->variants, variant));
        }
    }
    return NULL;
}

static struct error *judge_bugs(struct triage *triage)
{
    triage->latest_night = history_latest_night(&triage->history);
    TRY(suspect_find(&triage->history, &triage->suspect));
    VECTOR_EACH (bug, &triage->bugs) {
        TRY(bug_judge(bug, &triage->history));
        VECTOR_EACH (record, &triage->suspect.bugs)
            if (triage->suspect.gpu && *record == bug->record)
                bug->suspect = &triage->suspect;
        triage->listed.count += bug->shown || triage->history_only || triage->only_bug;
        triage->gate_fails |= triage->known && bug_fails_gate(bug);
    }
    VECTOR_SORT(&triage->bugs, bug_compare);
    triage->listed.items = triage->bugs.items;
    VECTOR_EACH (bug, &triage->bugs)
        VECTOR_EACH (variant, &bug->variants)
            (*variant)->bug = bug;
    return NULL;
}

bool entry_fails_gate(const struct triage_entry *entry)
{
    VECTOR_EACH (variant, &entry->variants)
        if (bug_fails_gate(variant->bug))
            return true;
    return false;
}

static int compare_entries(const void *left, const void *right)
{
    const struct triage_entry *a = left, *b = right;
    const int order = compare_u64(entry_fails_gate(b), entry_fails_gate(a))
                          ?: compare_u64(b->dumps.count, a->dumps.count);
    return order ?: triage_dump_compare(a->dumps.items, b->dumps.items);
}

/* Jobs are gathered before anything is judged, so their groups are marked by their dumps' paths. */
static struct error *mark_jobs(struct triage *triage)
{
    SCOPED(map_release) struct map failing = {0};
    VECTOR_EACH (bug, &triage->bugs)
        VECTOR_EACH (dump, &bug->dumps)
            if (!triage->known || bug_fails_gate(bug))
                TRY(map_put(&failing, hash128(dump->path, strlen(dump->path)), 0));
    VECTOR_EACH (job, &triage->jobs.jobs)
        VECTOR_EACH (group, &job->groups)
            VECTOR_EACH (dump, &group->dumps)
                group->is_new |= map_has(&failing, hash128(dump->path, strlen(dump->path)));
    return NULL;
}

struct error *triage_judge(struct triage *triage)
{
    struct record *only = NULL;
    TRY(place_all(triage));
    if (triage->only_bug) {
        TRY(history_find(&triage->history, triage->only_bug, &only));
        keep_only(triage, only);
    }
    TRY(list_bugs(triage, only));
    TRY(judge_bugs(triage));
    VECTOR_SORT(&triage->entries, compare_entries);
    return mark_jobs(triage);
}
