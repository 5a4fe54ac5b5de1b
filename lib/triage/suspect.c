#include "triage/suspect.h"

#define FEWEST_BUGS 2
#define FEWEST_DUMPS 3

/* Bugs that were seen once fall on some GPU by chance, so the suspect must be well ahead. */
#define LEAD 2

struct tally {
    const char *gpu;
    size_t own_bugs;
};

typedef VECTOR(struct tally) tallies;

static bool is_recent(const struct record *record, uint32_t latest_night)
{
    return !record->traits.is_unidentified && !record->is_undecided &&
           (uint64_t)night_of(record->last.time) + SUSPECT_NIGHTS >= latest_night;
}

/* A bug that was marked fixed had a cause in the software, unless it came back. */
static bool keeps_to(const struct record *record, const char *gpu)
{
    return record->gpus.count == 1 && strcmp(record->gpus.items[0], gpu) == 0 &&
           (record->fixed == TIME_UNKNOWN || record_has_regressed(record));
}

static struct error *tally_record(const struct record *record, struct map *by_gpu, tallies *gpus)
{
    VECTOR_EACH (gpu, &record->gpus) {
        const struct hash128 key = hash128(*gpu, strlen(*gpu));
        size_t index = gpus->count;
        if (strcmp(*gpu, UNKNOWN_GPU) == 0)
            continue;
        if (!gpus->count || !map_get(by_gpu, key, &index))
            TRY(VECTOR_PUSH(gpus, (struct tally){*gpu}) ?: map_put(by_gpu, key, index));
        gpus->items[index].own_bugs += keeps_to(record, *gpu);
    }
    return NULL;
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return compare_u64(b->own_bugs, a->own_bugs);
}

struct error *suspect_find(const struct bug_history *history, struct suspect *suspect)
{
    SCOPED(map_release) struct map by_gpu = {0};
    SCOPED(vector_release) tallies gpus = {0};
    const uint32_t latest_night = history_latest_night(history);
    VECTOR_EACH (record, &history->records)
        if (is_recent(*record, latest_night))
            TRY(tally_record(*record, &by_gpu, &gpus));
    VECTOR_SORT(&gpus, compare_tallies);
    if (gpus.count < 2 || gpus.items[0].own_bugs < FEWEST_BUGS ||
        gpus.items[0].own_bugs < LEAD * gpus.items[1].own_bugs)
        return NULL;
    VECTOR_EACH (record, &history->records) {
        if (is_recent(*record, latest_night) && keeps_to(*record, gpus.items[0].gpu)) {
            TRY(VECTOR_PUSH(&suspect->bugs, *record));
            suspect->dumps += nights_dump_count(&(*record)->nights);
        }
    }
    suspect->gpu = suspect->dumps >= FEWEST_DUMPS ? gpus.items[0].gpu : NULL;
    suspect->other_gpus = gpus.count - 1;
    return NULL;
}
