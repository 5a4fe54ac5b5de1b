/* A line for each signature. schemas/triage.schema.json describes it. */
#include "base/emit.h"
#include "report/json.h"
#include "triage/history_file.h"
#include "triage/job_print.h"
#include "triage/print.h"
#include "triage/words.h"

static void emit_strings(struct buffer *out, const char *key, const string_list *strings)
{
    emit_array(out, key);
    VECTOR_EACH (string, strings)
        emit_string(out, NULL, *string);
    emit_array_end(out);
}

static void emit_paths(struct buffer *out, const char *key, const triage_dumps *dumps,
                       bool only_salvaged)
{
    emit_array(out, key);
    VECTOR_EACH (dump, dumps)
        if (dump->status || !only_salvaged)
            emit_string(out, NULL, dump->path);
    emit_array_end(out);
}

static void emit_occurrences(struct buffer *out, const struct occurrences *occurrences)
{
    const struct label_values tests = occurrences_values(occurrences, "test");
    time_emit(out, "first_seen", occurrences->first);
    time_emit(out, "last_seen", occurrences->last);
    emit_array(out, "tests");
    for (size_t i = 0; i < tests.count; i++)
        emit_string(out, NULL, tests.items[i].value);
    emit_array_end(out);
    emit_array(out, "ranks");
    VECTOR_EACH (range, &occurrences->ranks)
        for (uint32_t rank = range->first; rank <= range->last; rank++)
            emit_uint(out, NULL, rank);
    emit_array_end(out);
}

/* A label's value is any text, so it is emitted as a string and then made into a key. */
static void emit_label_counts(struct buffer *out, const struct occurrences *occurrences)
{
    emit_object(out, "labels");
    for (struct label_values values = {0}; occurrences_next_key(occurrences, &values);) {
        emit_object(out, values.items[0].key);
        for (size_t i = 0; i < values.count; i++) {
            emit_string(out, NULL, values.items[i].value);
            buffer_printf(out, ":%zu", values.items[i].dumps);
        }
        emit_object_end(out);
    }
    emit_object_end(out);
}

static void emit_summary(struct buffer *out, const char *path, const struct report *report)
{
    if (!report) {
        emit_null(out, "summary");
        return;
    }
    emit_object(out, "summary");
    summary_emit_members(out, path, report);
    emit_object_end(out);
}

static void emit_bug_members(struct buffer *out, const struct bug *bug)
{
    emit_string(out, "bug", bug_id(bug));
    emit_string(out, "state", bug_state_name(bug->state));
    emit_string(out, "note", bug->record->note);
    headline_emit_members(out, &bug->headline);
    emit_object(out, "history");
    record_emit_sightings(out, bug->record);
    EMIT_IF(bug->absent_days, emit_uint, out, "absent_days", bug->absent_days);
    emit_object_end(out);
    emit_string(out, "suspect_gpu", bug->suspect ? bug->suspect->gpu : NULL);
}

static void emit_variant(struct buffer *out, const struct triage_variant *variant)
{
    emit_object(out, NULL);
    emit_bug_members(out, variant->bug);
    emit_uint(out, "count", variant->dumps.count);
    emit_bool(out, "undecided", variant->is_undecided || variant->record->is_undecided);
    emit_paths(out, "dumps", &variant->dumps, false);
    emit_occurrences(out, &variant->occurrences);
    emit_label_counts(out, &variant->occurrences);
    traits_emit(out, &variant->traits);
    emit_summary(out, variant->shown.path, variant->report);
    emit_object_end(out);
}

static bool is_identified(const struct triage_entry *entry)
{
    VECTOR_EACH (variant, &entry->variants)
        if (variant->traits.is_unidentified)
            return false;
    return true;
}

static void emit_entry(struct buffer *out, const struct triage *triage,
                       const struct triage_entry *entry)
{
    const char *family = entry->variants.items[0].record->family;
    emit_object(out, NULL);
    emit_string(out, "signature", entry->signature.text);
    emit_uint(out, "count", entry->dumps.count);
    emit_bool(out, "new", !triage->known || entry_fails_gate(entry));
    emit_bool(out, "identified", is_identified(entry));
    emit_bool(out, "family_known",
              is_identified(entry) && history_loaded_family(&triage->history, family));
    emit_paths(out, "dumps", &entry->dumps, false);
    emit_paths(out, "salvaged", &entry->dumps, true);
    names_emit(out, "sites", &entry->sites);
    emit_array(out, "new_sites");
    VECTOR_EACH (site, &entry->sites)
        if (!history_loaded_site(&triage->history, *site))
            emit_string(out, NULL, *site);
    emit_array_end(out);
    emit_occurrences(out, &entry->occurrences);
    emit_strings(out, "notes", &entry->notes);
    emit_summary(out, entry->earliest.path, entry->report);
    emit_array(out, "variants");
    VECTOR_EACH (variant, &entry->variants)
        emit_variant(out, variant);
    emit_array_end(out);
    emit_line_end(out);
}

/* A bug that only the history has gets a line of the same shape, with no dumps. */
static void emit_recorded(struct buffer *out, const struct triage *triage, const struct bug *bug)
{
    const struct record *record = bug->record;
    struct triage_variant variant = {.occurrences = bug->occurrences,
                                     .traits = record->traits,
                                     .record = triage->history.records.items[record->index],
                                     .bug = bug};
    const struct triage_entry entry = {short_printf("%s", record->traits.signatures.items[0]),
                                       {&variant, 1},
                                       .occurrences = bug->occurrences};
    emit_entry(out, triage, &entry);
}

struct error *triage_print_json(const struct triage *triage, struct printer *printer)
{
    if (triage->jobs.as_one)
        return job_set_emit(&triage->jobs, printer);
    VECTOR_EACH (entry, &triage->entries) {
        emit_entry(&printer->text, triage, entry);
        TRY(printer_drain(printer));
    }
    VECTOR_EACH (bug, &triage->listed) {
        if (!bug->shown)
            emit_recorded(&printer->text, triage, bug);
        TRY(printer_drain(printer));
    }
    return NULL;
}
