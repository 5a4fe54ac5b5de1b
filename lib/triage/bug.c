#include "triage/bug.h"

const char *bug_state_name(enum bug_state state)
{
    static const char *const names[] = {
        [BUG_NEW] = "new",
        [BUG_REGRESSED] = "regressed",
        [BUG_KNOWN] = "known",
        [BUG_FIXED] = "fixed",
    };
    return names[state];
}

/* The time of the latest dump. A dump without a time gives TIME_UNKNOWN, which is after any fix. */
static uint64_t latest_time(const struct bug *bug)
{
    const uint64_t recorded = bug->record->last.time == TIME_UNKNOWN ? 0 : bug->record->last.time;
    return bug->shown ? max_u64(recorded, bug->dumps.items[bug->dumps.count - 1].time) : recorded;
}

static enum bug_state state_at(const struct record *record, uint64_t time)
{
    if (!record->is_loaded)
        return BUG_NEW;
    if (record->fixed == TIME_UNKNOWN)
        return BUG_KNOWN;
    return time > record->fixed ? BUG_REGRESSED : BUG_FIXED;
}

/* Dumps that may be any of several bugs raise an alarm only if every candidate would raise one. */
static enum bug_state state_of_undecided(const struct bug *bug)
{
    enum bug_state state = BUG_REGRESSED;
    VECTOR_EACH (candidate, &bug->candidates) {
        const enum bug_state theirs = state_at(*candidate, latest_time(bug));
        if (theirs == BUG_KNOWN || theirs == BUG_FIXED)
            return BUG_KNOWN;
        if (theirs == BUG_NEW)
            state = BUG_NEW;
    }
    return state;
}

static enum bug_state state_of(const struct bug *bug)
{
    const struct record *record = bug->record;
    if (record->is_idle)
        return BUG_KNOWN;
    if (record->traits.is_unidentified && bug->shown)
        return BUG_NEW;
    if (bug->candidates.count && record->fixed == TIME_UNKNOWN)
        return state_of_undecided(bug);
    return state_at(record, latest_time(bug));
}

static struct error *gather_dumps(struct bug *bug)
{
    VECTOR_EACH (variant, &bug->variants) {
        if (!bug->shown || variant_tells_more(*variant, bug->shown))
            bug->shown = *variant;
        VECTOR_EACH (dump, &(*variant)->dumps)
            TRY(VECTOR_PUSH(&bug->dumps, *dump));
    }
    VECTOR_SORT(&bug->dumps, triage_dump_compare);
    return occurrences_count(&bug->dumps, &bug->occurrences);
}

struct error *bug_judge(struct bug *bug, struct bug_history *history)
{
    const struct record *record = bug->record;
    TRY(gather_dumps(bug));
    if (record->is_undecided)
        TRY(history_candidates(history, &record->traits, &bug->candidates));
    bug->state = state_of(bug);
    const uint64_t since = bug->shown ? bug->occurrences.first : record->last.time;
    if (record->is_loaded)
        bug->absent_days = nights_absence(&record->nights, night_of(since));
    bug->headline = record->headline;
    return bug->shown ? headline_of_report(bug->shown->report, &history->strings, &bug->headline)
                      : NULL;
}

/* Adding 1 puts an unknown time before all others. */
static int compare_without_dumps(const struct bug *a, const struct bug *b)
{
    const int order = compare_u64(a->state, b->state)
                          ?: compare_u64(b->record->last.time + 1, a->record->last.time + 1);
    return order ?: compare_u64(a->record->index, b->record->index);
}

int bug_compare(const void *left, const void *right)
{
    const struct bug *a = left, *b = right;
    if (!a->shown || !b->shown)
        return compare_u64(!a->shown, !b->shown) ?: compare_without_dumps(a, b);
    int order = compare_u64(bug_fails_gate(b), bug_fails_gate(a));
    order = order ?: compare_u64(a->record->is_idle, b->record->is_idle);
    order = order ?: compare_u64(b->dumps.count, a->dumps.count);
    return order ?: triage_dump_compare(a->dumps.items, b->dumps.items);
}

void bug_release(struct bug *bug)
{
    free(bug->candidates.items);
    free(bug->variants.items);
    free(bug->dumps.items);
    occurrences_release(&bug->occurrences);
}
