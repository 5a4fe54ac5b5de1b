/* Reads the lines of a history file. People edit and merge it, so each mistake is named. */
#include "triage/history_file.h"

#define MOST_DUMPS_A_NIGHT UINT32_MAX

struct loader {
    struct report_reader reports;
    struct map nights_by_date; /* each date stands in most lines, and is parsed once */
};

__attribute__((returns_nonnull)) static struct error *error_expected(const char *key,
                                                                     const char *what)
{
    return error_new(ERROR_CORRUPT, "\"%s\" must be %s", key, what);
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

/* Leaves `*text` as it is if the member is null, missing or empty. */
static struct error *read_text(struct bug_history *history, const json_t *object, const char *key,
                               const char **text)
{
    const json_t *value = json_object_get(object, key);
    if (!is_absent(value) && !json_is_string(value))
        return error_expected(key, "a string, or null");
    *text = json_string_length(value) ? json_string_value(value) : *text;
    return string_pool_adopt(&history->strings, text);
}

static struct error *read_names(struct bug_history *history, const json_t *object, const char *key,
                                size_t most, name_list *names)
{
    const json_t *array = json_object_get(object, key), *item;
    size_t index;
    if (!is_absent(array) && !json_is_array(array))
        return error_expected(key, "an array of strings");
    json_array_foreach (array, index, item) {
        if (!json_is_string(item))
            return error_expected(key, "an array of strings");
        TRY(names_add(names, json_string_value(item), most, &history->strings));
    }
    return NULL;
}

struct error *history_read_time(const json_t *object, const char *key, uint64_t *time)
{
    const json_t *value = json_object_get(object, key);
    *time = TIME_UNKNOWN;
    if (is_absent(value) || (json_is_string(value) && time_parse(json_string_value(value), time)))
        return NULL;
    return error_expected(key, "a time such as \"2026-12-25T05:12:00Z\", a date, or null");
}

struct error *history_read_labels(const json_t *object, const char *key, label_list *labels)
{
    json_t *members = json_object_get(object, key);
    const json_t *value;
    const char *name;
    if (!is_absent(members) && !json_is_object(members))
        return error_expected(key, "an object of strings");
    json_object_foreach (members, name, value) {
        if (!json_is_string(value))
            return error_expected(key, "an object of strings");
        /* Each byte of invalid UTF-8 was saved as U+FFFD, which may take a value past its limit. */
        TRY(error_ignore(labels_set(labels, name, json_string_value(value)), ERROR_USAGE));
    }
    return NULL;
}

struct error *history_read_traits(struct bug_history *history, const json_t *line,
                                  struct traits *traits)
{
    const json_t *object = json_object_get(line, "traits");
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        TRY(read_text(history, object, trait_names[trait], &traits->of[trait]));
    traits->launch = short_printf("%s", json_member_string(object, "launch") ?: "");
    traits->is_unidentified = json_is_false(json_object_get(object, "identified"));
    TRY(read_names(history, object, "alternatives", SIZE_MAX, &traits->alternatives));
    TRY(read_names(history, object, "circumstances", SIZE_MAX, &traits->circumstances));
    TRY(read_names(history, object, "if_inlined", SIZE_MAX, &traits->if_inlined));
    TRY(read_names(history, object, "signatures", SIZE_MAX, &traits->signatures));
    return traits->signatures.count ? NULL
                                    : error_expected("traits", "an object with \"signatures\"");
}

/* Parses the date in the first `length` bytes of `text` as the number of a night. */
static struct error *read_date(struct loader *loader, const char *text, size_t length,
                               uint32_t *number)
{
    const struct hash128 key = hash128(text, length);
    size_t known;
    if (map_get(&loader->nights_by_date, key, &known)) {
        *number = (uint32_t)known;
        return NULL;
    }
    const struct short_text date =
        short_printf("%.*s", (int)min_u64(length, sizeof date.text), text);
    if (!night_parse(date.text, number))
        return error_new(ERROR_CORRUPT, "'%s' is no date such as 2026-12-25", date.text);
    return map_put(&loader->nights_by_date, key, *number);
}

static struct error *read_nights(struct loader *loader, const json_t *line, night_list *nights)
{
    const json_t *dates = json_object_get(line, "nights");
    const json_t *counts = json_object_get(line, "counts");
    if (!json_is_array(dates) || !json_is_array(counts) ||
        json_array_size(dates) != json_array_size(counts))
        return error_new(ERROR_CORRUPT, "\"nights\" and \"counts\" must be arrays of one length");
    for (size_t i = 0; i < json_array_size(dates); i++) {
        const json_t *date = json_array_get(dates, i);
        const json_int_t dumps = json_integer_value(json_array_get(counts, i));
        uint32_t number = NIGHT_UNKNOWN;
        struct night *night;
        if (dumps < 1 || dumps > MOST_DUMPS_A_NIGHT)
            return error_expected("counts", "an array of positive integers");
        if (!json_is_null(date))
            TRY(read_date(loader, json_string_value(date) ?: "", json_string_length(date),
                          &number));
        TRY(nights_at(nights, number, &night));
        night->dumps = max_u64(night->dumps, (uint64_t)dumps);
    }
    return NULL;
}

/* Two branches may have counted different dumps of a night, so take the union of their ids. */
static struct error *read_dump_ids(struct bug_history *history, const char *ids,
                                   struct night *night)
{
    const size_t first = night->dump_ids.count;
    for (char *end; *ids; ids = end) {
        const uint64_t id = strtoull(ids, &end, 16);
        if (end - ids != strlen(" ") + DUMP_ID_DIGITS)
            return error_expected("counted", "as cudcore-triage wrote it");
        bool is_listed = false;
        for (size_t i = 0; i < first; i++)
            is_listed |= night->dump_ids.items[i] == id;
        if (!is_listed)
            TRY(VECTOR_PUSH(&night->dump_ids, id));
        TRY(map_put(&history->counted, map_key(id, 0), 0));
    }
    night->dumps = max_u64(night->dumps, night->dump_ids.count);
    return NULL;
}

static struct error *read_counted(struct loader *loader, const json_t *line, night_list *nights)
{
    const json_t *item;
    size_t index;
    json_array_foreach (json_object_get(line, "counted"), index, item) {
        const char *text = json_string_value(item) ?: "", *ids = strchr(text, ' ');
        uint32_t number = NIGHT_UNKNOWN;
        struct night *night;
        if (!ids)
            return error_expected("counted", "as cudcore-triage wrote it");
        if (!text_after(text, "undated "))
            TRY(read_date(loader, text, (size_t)(ids - text), &number));
        TRY(nights_at(nights, number, &night));
        TRY(read_dump_ids(loader->reports.history, ids, night));
    }
    return NULL;
}

static struct error *read_sighting(const json_t *line, const char *time_key, const char *labels_key,
                                   bool is_last, struct record *record)
{
    SCOPED(labels_release) label_list labels = {0};
    uint64_t time;
    TRY(history_read_time(line, time_key, &time));
    TRY(history_read_labels(line, labels_key, &labels));
    return record_sight(record, time, &labels, is_last);
}

/* If a bug has two lines, the later "fixed" time wins, and both notes are kept. */
static struct error *read_marks(struct bug_history *history, const json_t *line,
                                struct record *record)
{
    OWNED(free) char *joined = NULL;
    const char *note = NULL;
    uint64_t fixed;
    TRY(history_read_time(line, "fixed", &fixed));
    if (record->fixed == TIME_UNKNOWN || (fixed != TIME_UNKNOWN && fixed > record->fixed))
        record->fixed = fixed;
    TRY(read_text(history, line, "note", &note));
    if (!note || (record->note && strstr(record->note, note)))
        return NULL;
    if (record->note && !strstr(note, record->note))
        TRY(string_format(&joined, "%s; %s", record->note, note));
    record->note = joined ?: note;
    return string_pool_adopt(&history->strings, &record->note);
}

static int append_dumped(const char *text, size_t size, void *out)
{
    buffer_append(out, text, size);
    return 0;
}

/* Keeps the members that people have added, such as an owner. It removes our own from `line`. */
static struct error *keep_other_members(struct bug_history *history, json_t *line,
                                        struct record *record)
{
    static const char *const ours[] = {
        "bug",       "fixed",        "note",        "count",  "first_seen", "last_seen",
        "undecided", "first_labels", "last_labels", "hosts",  "gpus",       "family",
        "sites",     "traits",       "nights",      "counts", "counted",    "tests",
    };
    SCOPED(buffer_release) struct buffer text = {0};
    OWNED(json_decref) json_t *earlier = NULL;
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        json_object_del(line, ours[i]);
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
        json_object_del(line, phrase_names[phrase]);
    if (!json_object_size(line))
        return NULL;
    const char *kept = record->other_members ?: "{}";
    TRY(json_parse((struct bytes){(const uint8_t *)kept, strlen(kept)}, &earlier));
    if (json_object_update(earlier, line) ||
        json_dump_callback(earlier, append_dumped, &text, JSON_COMPACT))
        return error_no_memory();
    kept = buffer_string(&text);
    TRY(buffer_check(&text) ?: string_pool_adopt(&history->strings, &kept));
    record->other_members = kept;
    return NULL;
}

/* A merge that keeps both sides of a conflict leaves two lines for a bug. They share a record. */
static struct error *record_for_line(struct bug_history *history, const char *id,
                                     const json_t *line, struct record **record)
{
    SCOPED(traits_release) struct traits traits = {0};
    TRY(history_read_traits(history, line, &traits));
    *record = history_get(history, id);
    if (*record && traits_agree(&traits, &(*record)->traits))
        return history_learn(history, *record, &traits);
    TRY(history_add_record(history, id, &traits, record));
    (*record)->is_undecided = json_is_true(json_object_get(line, "undecided"));
    return NULL;
}

static struct error *read_bug(struct loader *loader, json_t *line)
{
    struct bug_history *history = loader->reports.history;
    const char *id = json_member_string(line, "bug");
    struct record *record;
    if (!id || !*id)
        return error_expected("bug", "the bug's id");
    TRY(record_for_line(history, id, line, &record));
    for (enum phrase phrase = 0; phrase < PHRASE_COUNT; phrase++)
        TRY(read_text(history, line, phrase_names[phrase], &record->headline.of[phrase]));
    TRY(read_text(history, line, "family", &record->family));
    TRY(read_marks(history, line, record));
    TRY(read_sighting(line, "first_seen", "first_labels", false, record));
    TRY(read_sighting(line, "last_seen", "last_labels", true, record));
    TRY(read_names(history, line, "hosts", MOST_RECORDED_NAMES, &record->hosts));
    TRY(read_names(history, line, "tests", MOST_RECORDED_NAMES, &record->tests));
    TRY(read_names(history, line, "gpus", MOST_RECORDED_NAMES, &record->gpus));
    TRY(read_names(history, line, "sites", MOST_RECORDED_NAMES, &record->sites));
    TRY(read_nights(loader, line, &record->nights));
    TRY(read_counted(loader, line, &record->nights));
    TRY(keep_other_members(history, line, record));
    return history_note_loaded(history, record);
}

static struct error *read_line(void *context, json_t *line)
{
    struct loader *loader = context;
    if (json_object_get(line, "traits"))
        return read_bug(loader, line);
    /* An unreadable dump's summary has a null signature. */
    const json_t *signature = json_object_get(line, "signature");
    if (json_is_string(signature))
        return history_read_report(&loader->reports, line);
    return json_is_null(signature)
               ? NULL
               : error_new(ERROR_FOREIGN, "neither \"traits\" nor \"signature\" here; expected a "
                                          "history, or the output of cudcore-triage --json or "
                                          "cudcore-json --summary");
}

struct error *history_load(struct bug_history *history, const char *path)
{
    struct loader loader = {.reports.history = history};
    struct error *error = jsonfile_each_record(path, read_line, &loader);
    report_reader_release(&loader.reports);
    map_release(&loader.nights_by_date);
    return error;
}
