/* Takes the lines of earlier JSON reports and summaries into a history. */
#include "analysis/result/library.h"
#include "triage/history_file.h"

void report_reader_release(struct report_reader *reader)
{
    json_decref(reader->library_rules);
    map_release(&reader->dumps_seen);
}

/*
 * One crash in a line. A triage line has one for each variant. A line without variants (from
 * release 1, a summary, or a group of ranks) is itself one crash.
 */
struct crash {
    const json_t *line;
    const json_t *dumps; /* the variant, or else the line */
    const json_t *summary;
};

static bool is_of_kind(struct crash crash, enum crash_kind kind)
{
    return strcmp(json_member_string(crash.summary, "kind") ?: "", crash_kind_name(kind)) == 0;
}

static struct error *read_traits(struct report_reader *reader, struct crash crash,
                                 struct traits *traits)
{
    struct bug_history *history = reader->history;
    if (json_object_get(crash.dumps, "traits"))
        return history_read_traits(history, crash.dumps, traits);
    if (!reader->library_rules)
        TRY(library_rules_load(&reader->library_rules));
    return traits_of_summary(crash.summary, reader->library_rules, &history->strings, traits);
}

static struct error *count_unseen(struct report_reader *reader, struct crash crash, uint64_t time,
                                  uint64_t *count)
{
    const json_t *paths = json_object_get(crash.dumps, "dumps");
    const char *signature = json_member_string(crash.line, "signature");
    const size_t listed = paths ? json_array_size(paths) : 1;
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        const json_t *path = paths ? json_array_get(paths, i) : json_object_get(crash.line, "dump");
        const struct hash128 key = hash128_chain_text(
            hash128_chain_text(map_key(time, 0), signature), json_string_value(path));
        *count += !map_has(&reader->dumps_seen, key);
        TRY(map_put(&reader->dumps_seen, key, 0));
    }
    return NULL;
}

static struct error *add_to_night(struct record *record, uint64_t time, uint64_t dumps)
{
    struct night *night;
    if (!dumps)
        return NULL;
    TRY(nights_at(&record->nights, night_of(time), &night));
    night->dumps += dumps;
    return record_sight(record, time, &(label_list){0}, false);
}

/* A report has the times of its first and last dump only. Other dumps count in the last night. */
static struct error *add_dumps(struct report_reader *reader, struct crash crash,
                               struct record *record)
{
    SCOPED(labels_release) label_list labels = {0};
    uint64_t shown, first, last, count;
    TRY(history_read_time(crash.summary, "time", &shown));
    TRY(history_read_time(crash.dumps, "first_seen", &first));
    TRY(history_read_time(crash.dumps, "last_seen", &last));
    first = first == TIME_UNKNOWN ? shown : first;
    last = last == TIME_UNKNOWN ? shown : last;
    TRY(count_unseen(reader, crash, first, &count));
    const bool first_is_unseen = count && first < record->first.time;
    TRY(add_to_night(record, first, first_is_unseen));
    TRY(add_to_night(record, last, count - first_is_unseen));
    TRY(history_read_labels(crash.summary, "labels", &labels));
    TRY(record_sight(record, shown, &labels, false));
    struct string_pool *pool = &reader->history->strings;
    TRY(names_add(&record->gpus, UNKNOWN_GPU, MOST_RECORDED_NAMES, pool));
    TRY(names_add(&record->tests, labels_get(&labels, "test"), MOST_RECORDED_NAMES, pool));
    return names_add(&record->hosts, labels_get(&labels, "host"), MOST_RECORDED_NAMES, pool);
}

static struct error *add_site(struct bug_history *history, struct record *record,
                              const json_t *site)
{
    if (!json_is_string(site))
        return NULL;
    TRY(history_note_loaded_site(history, json_string_value(site)));
    return names_add(&record->sites, json_string_value(site), MOST_RECORDED_NAMES,
                     &history->strings);
}

static struct error *describe(struct bug_history *history, struct crash crash,
                              struct record *record)
{
    struct headline headline = {0};
    const json_t *site;
    size_t index;
    if (!json_object_get(crash.dumps, "title"))
        TRY(headline_of_summary(crash.summary, &history->strings, &headline));
    else
        for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
            headline.of[phrase] = json_member_string(crash.dumps, phrase_names[phrase]);
    TRY(headline_update(&record->headline, &headline, &history->strings));
    record->family = record->family ?: json_member_string(crash.summary, "family");
    TRY(string_pool_adopt(&history->strings, &record->family));
    json_array_foreach (json_object_get(crash.line, "sites"), index, site)
        TRY(add_site(history, record, site));
    return add_site(history, record, json_object_get(crash.line, "site"));
}

/*
 * A report without traits does not say how two hangs of one kernel and command differ. But it
 * listed them separately, so each gets its own record, which later dumps will fill in.
 */
static struct error *place_crash(struct bug_history *history, struct crash crash,
                                 const struct traits *traits, struct map *taken,
                                 struct record **record)
{
    SCOPED(vector_release) record_list candidates = {0};
    const char *id = json_member_string(crash.dumps, "bug");
    const char *command = json_member_string(json_object_get(crash.summary, "labels"), "command");
    TRY(history_place(history, id, traits, record));
    if (id || !is_of_kind(crash, CRASH_SNAPSHOT) ||
        json_is_true(json_object_get(crash.dumps, "undecided")))
        return NULL;
    TRY(history_candidates(history, traits, &candidates));
    for (size_t i = 0; map_has(taken, hash128_chain_text(map_key((*record)->index, 0), command));
         i++) {
        if (i < candidates.count)
            *record = candidates.items[i];
        else
            TRY(history_add_record(history, NULL, traits, record));
    }
    return map_put(taken, hash128_chain_text(map_key((*record)->index, 0), command), 0);
}

static struct error *add_crash(struct report_reader *reader, const json_t *line,
                               const json_t *dumps, struct map *taken)
{
    SCOPED(traits_release) struct traits traits = {0};
    const struct crash crash = {line, dumps, json_object_get(dumps, "summary") ?: line};
    struct record *record;
    TRY(read_traits(reader, crash, &traits));
    TRY(names_add(&traits.signatures, json_member_string(line, "signature"), SIZE_MAX,
                  &reader->history->strings));
    if (!traits.signatures.count || is_of_kind(crash, CRASH_IDLE))
        return NULL;
    TRY(place_crash(reader->history, crash, &traits, taken, &record));
    TRY(describe(reader->history, crash, record));
    TRY(add_dumps(reader, crash, record));
    return history_note_loaded(reader->history, record);
}

struct error *history_read_report(struct report_reader *reader, const json_t *line)
{
    SCOPED(map_release) struct map taken = {0};
    const json_t *variants = json_object_get(line, "variants"), *variant;
    size_t index;
    json_array_foreach (variants, index, variant)
        TRY(add_crash(reader, line, variant, &taken));
    return json_array_size(variants) ? NULL : add_crash(reader, line, line, &taken);
}
