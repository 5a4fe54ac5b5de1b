#include "triage/history.h"

/* Dumps without a time never grow old, so a record remembers only so many of them. */
#define MOST_UNDATED_IDS 4096

static struct hash128 key_of(const char *text)
{
    return hash128(text, strlen(text));
}

static void record_free(struct record *record)
{
    traits_release(&record->traits);
    labels_release(&record->first.labels);
    labels_release(&record->last.labels);
    nights_release(&record->nights);
    free(record->hosts.items);
    free(record->tests.items);
    free(record->gpus.items);
    free(record->sites.items);
    free(record);
}

void history_release(struct bug_history *history)
{
    VECTOR_EACH (record, &history->records)
        record_free(*record);
    VECTOR_EACH (group, &history->signature_groups)
        free(group->items);
    free(history->records.items);
    free(history->signature_groups.items);
    map_release(&history->by_id);
    map_release(&history->by_signature);
    map_release(&history->counted);
    map_release(&history->loaded_sites);
    map_release(&history->loaded_families);
    string_pool_release(&history->strings);
}

struct record *history_get(const struct bug_history *history, const char *id)
{
    size_t index;
    return map_get(&history->by_id, key_of(id), &index) ? history->records.items[index] : NULL;
}

struct error *history_find(const struct bug_history *history, const char *id,
                           struct record **record)
{
    *record = history_get(history, id);
    return *record ? NULL : error_new(ERROR_USAGE, "no bug has the id '%s'", id);
}

/* The same crash gets the same id in two branches of the file, so that they can be merged. */
static struct short_text choose_id(const struct bug_history *history, const struct traits *traits)
{
    struct hash128 hash = map_key(traits->is_unidentified, 0);
    hash = hash128_chain_text(hash, traits->signatures.count ? traits->signatures.items[0] : NULL);
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (traits->of[trait])
            hash = hash128_chain_text(hash128_chain_number(hash, trait), traits->of[trait]);
    for (;; hash = hash128_chain_number(hash, 0)) {
        const struct short_text id = short_printf("%08" PRIx32, (uint32_t)hash.low);
        if (!history_get(history, id.text))
            return id;
    }
}

static struct error *add_once(record_list *records, struct record *record)
{
    VECTOR_EACH (other, records)
        if (*other == record)
            return NULL;
    return VECTOR_PUSH(records, record);
}

static struct error *index_signatures(struct bug_history *history, struct record *record,
                                      const name_list *signatures)
{
    VECTOR_EACH (signature, signatures) {
        size_t index = history->signature_groups.count;
        if (!map_get(&history->by_signature, key_of(*signature), &index)) {
            TRY(VECTOR_PUSH(&history->signature_groups, (record_list){0}));
            TRY(map_put(&history->by_signature, key_of(*signature), index));
        }
        TRY(add_once(&history->signature_groups.items[index], record));
    }
    return NULL;
}

struct error *history_learn(struct bug_history *history, struct record *record,
                            const struct traits *traits)
{
    TRY(traits_learn(&record->traits, traits, &history->strings));
    TRY(index_signatures(history, record, &traits->signatures));
    return index_signatures(history, record, &traits->if_inlined);
}

struct error *history_add_record(struct bug_history *history, const char *id,
                                 const struct traits *traits, struct record **record)
{
    const struct short_text spare = choose_id(history, traits);
    id = id && !history_get(history, id) ? id : spare.text;
    TRY(string_pool_adopt(&history->strings, &id));
    TRY(VECTOR_RESERVE(&history->records, history->records.count + 1));
    TRY(ALLOC(record, 1));
    **record = (struct record){id, history->records.count, .fixed = TIME_UNKNOWN,
                               .first.time = TIME_UNKNOWN, .last.time = TIME_UNKNOWN};
    history->records.items[history->records.count++] = *record;
    TRY(map_put(&history->by_id, key_of(id), (*record)->index));
    return history_learn(history, *record, traits);
}

static struct error *add_agreeing(const struct bug_history *history, const struct traits *traits,
                                  const name_list *signatures, bool undecided, record_list *found)
{
    VECTOR_EACH (signature, signatures) {
        size_t index;
        if (!map_get(&history->by_signature, key_of(*signature), &index))
            continue;
        VECTOR_EACH (record, &history->signature_groups.items[index])
            if ((*record)->is_undecided == undecided && traits_agree(traits, &(*record)->traits))
                TRY(add_once(found, *record));
    }
    return NULL;
}

struct error *history_candidates(const struct bug_history *history, const struct traits *traits,
                                 record_list *candidates)
{
    TRY(add_agreeing(history, traits, &traits->signatures, false, candidates));
    TRY(add_agreeing(history, traits, &traits->if_inlined, false, candidates));
    VECTOR_EACH (candidate, candidates) {
        struct record *const preferred = *candidate;
        if (traits_launch_alike(&preferred->traits, traits)) {
            *candidate = candidates->items[0];
            candidates->items[0] = preferred;
            break;
        }
    }
    return NULL;
}

/* Among records that agree with `traits`, finds a record that shows exactly the same traits. */
static struct record *find_equal(const record_list *records, const struct traits *traits)
{
    const unsigned shown = traits_shared(traits, traits);
    VECTOR_EACH (record, records) {
        const struct traits *theirs = &(*record)->traits;
        if (traits_shared(traits, theirs) == shown && traits_shared(theirs, theirs) == shown &&
            names_have(&theirs->signatures, traits->signatures.items[0]))
            return *record;
    }
    return NULL;
}

/* Candidates that agree with each other are one bug, which two merged files have both recorded. */
static struct record *find_only(const record_list *candidates)
{
    VECTOR_EACH (a, candidates)
        VECTOR_EACH (b, candidates)
            if (!traits_agree(&(*a)->traits, &(*b)->traits))
                return NULL;
    return candidates->count ? candidates->items[0] : NULL;
}

/*
 * An undecided record takes only dumps that show exactly what it does. If it learned from others,
 * the next new bug in its kernel would pass as known.
 */
struct error *history_place(struct bug_history *history, const char *id,
                            const struct traits *traits, struct record **record)
{
    SCOPED(vector_release) record_list candidates = {0};
    SCOPED(vector_release) record_list undecided = {0};
    TRY(history_candidates(history, traits, &candidates));
    TRY(add_agreeing(history, traits, &traits->signatures, true, &undecided));
    *record = find_equal(&candidates, traits) ?: find_only(&candidates);
    *record = *record ?: find_equal(&undecided, traits);
    if (*record)
        return history_learn(history, *record, traits);
    TRY(history_add_record(history, id, traits, record));
    (*record)->is_undecided = candidates.count > 0;
    return NULL;
}

static struct error *set_sighting(struct sighting *sighting, uint64_t time,
                                  const label_list *labels)
{
    sighting->time = time;
    labels_release(&sighting->labels);
    return labels_merge(&sighting->labels, labels);
}

struct error *record_sight(struct record *record, uint64_t time, const label_list *labels,
                           bool is_latest)
{
    const uint64_t first = record->first.time, last = record->last.time;
    if (time < first || (time == first && !record->first.labels.count))
        TRY(set_sighting(&record->first, time, labels));
    const bool is_later = time != TIME_UNKNOWN && (last == TIME_UNKNOWN || time > last);
    if (is_later || (time == last && (is_latest || !record->last.labels.count)))
        TRY(set_sighting(&record->last, time, labels));
    return NULL;
}

/*
 * A night that is old, or was loaded from a report, has more dumps than ids. An unknown dump is
 * then assumed to be one of the dumps without an id. That may undercount, but never counts twice.
 */
static struct error *count_in_night(struct night *night, uint64_t id, bool *counted)
{
    TRY(VECTOR_PUSH(&night->dump_ids, id));
    *counted = night->number == NIGHT_UNKNOWN || night->dump_ids.count > night->dumps;
    night->dumps += *counted;
    if (night->number == NIGHT_UNKNOWN && night->dump_ids.count > MOST_UNDATED_IDS)
        memmove(night->dump_ids.items, night->dump_ids.items + 1,
                --night->dump_ids.count * sizeof id);
    return NULL;
}

struct error *history_count(struct bug_history *history, struct record *record,
                            const struct triage_dump *dump)
{
    struct string_pool *pool = &history->strings;
    struct night *night;
    bool counted = false;
    if (!map_has(&history->counted, map_key(dump->id, 0))) {
        TRY(map_put(&history->counted, map_key(dump->id, 0), 0));
        TRY(nights_at(&record->nights, night_of(dump->time), &night));
        TRY(count_in_night(night, dump->id, &counted));
    }
    TRY(record_sight(record, dump->time, &dump->labels, counted));
    if (!counted)
        return NULL;
    TRY(names_add(&record->hosts, labels_get(&dump->labels, "host"), MOST_RECORDED_NAMES, pool));
    TRY(names_add(&record->tests, labels_get(&dump->labels, "test"), MOST_RECORDED_NAMES, pool));
    TRY(names_add(&record->gpus, dump->gpu ?: UNKNOWN_GPU, MOST_RECORDED_NAMES, pool));
    return names_add(&record->sites, dump->site, MOST_RECORDED_NAMES, pool);
}

bool record_has_regressed(const struct record *record)
{
    return record->last.time != TIME_UNKNOWN && record->last.time > record->fixed;
}

uint32_t history_latest_night(const struct bug_history *history)
{
    uint64_t latest = 0;
    VECTOR_EACH (record, &history->records)
        if ((*record)->last.time != TIME_UNKNOWN)
            latest = max_u64(latest, (*record)->last.time);
    return latest ? night_of(latest) : NIGHT_UNKNOWN;
}

struct error *history_note_loaded(struct bug_history *history, struct record *record)
{
    record->is_loaded = true;
    VECTOR_EACH (site, &record->sites)
        TRY(history_note_loaded_site(history, *site));
    return record->family
               ? map_put(&history->loaded_families, key_of(record->family), record->index)
               : NULL;
}

struct error *history_note_loaded_site(struct bug_history *history, const char *site)
{
    return map_put(&history->loaded_sites, key_of(site), 0);
}

bool history_loaded_site(const struct bug_history *history, const char *site)
{
    return map_has(&history->loaded_sites, key_of(site));
}

const struct record *history_loaded_family(const struct bug_history *history, const char *family)
{
    size_t index;
    return family && map_get(&history->loaded_families, key_of(family), &index)
               ? history->records.items[index]
               : NULL;
}
