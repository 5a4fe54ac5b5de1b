#include "triage/entry.h"
#include "report/words.h"

#include "analysis/result/fold.h"
#include "dump/metadata.h"

#define MOST_NOTES 4

static uint64_t hash_text(const char *text)
{
    return text ? hash64(text, strlen(text)) : 0;
}

static struct variant_key key_of(const struct report *report, const struct traits *traits)
{
    struct variant_key key = {0};
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        key.of[trait] = hash_text(traits->of[trait]);
    key.of[MARK_COMMAND] = hash_text(labels_get(&report->origin.labels, "command"));
    key.of[MARK_IDENTIFIED] = traits->is_unidentified ? 2 : 1;
    if (traits->circumstances.count)
        key.of[MARK_CIRCUMSTANCE] = hash_text(traits->circumstances.items[0]);
    if (!crash_kind_is_a_stop(report->kind))
        key.of[MARK_LINE] = hang_key(&report->hang);
    else if (traits->of[TRAIT_FILE])
        key.of[MARK_LINE] = stack_own_frame(&report->frames)->source.line;
    return key;
}

/* Whether `whole` shows all that `part` does, and more. */
static bool key_extends(const struct variant_key *whole, const struct variant_key *part)
{
    for (size_t i = 0; i < MARK_COUNT; i++)
        if (part->of[i] && part->of[i] != whole->of[i])
            return false;
    return memcmp(whole, part, sizeof *whole) != 0;
}

/* Scores how informative a report is. Earlier items in the list weigh more. */
static unsigned information_in(const struct report *report)
{
    const struct cause *cause = &report->diagnosis.cause;
    const bool by_weight[] = {
        cause->verdict != VERDICT_NONE,
        cause->action != ACTION_NONE,
        !report->problem,
        !(report->origin.omitted & OMIT_GLOBAL),
        report->frames.count && report->frames.items[0].source.line,
        report->params.list.count && report->params.list.items[0].name,
    };
    unsigned information = 0;
    for (size_t i = 0; i < COUNT_OF(by_weight); i++)
        information = information << 1 | by_weight[i];
    return information;
}

bool variant_tells_more(const struct triage_variant *a, const struct triage_variant *b)
{
    const int order = compare_u64(information_in(b->report), information_in(a->report));
    return (order ?: triage_dump_compare(&a->shown, &b->shown)) < 0;
}

static void offer_report(struct triage_variant *variant, const struct triage_variant *offer)
{
    if (variant->report && !variant_tells_more(offer, variant))
        return;
    report_free(variant->report);
    variant->report = report_share(offer->report);
    variant->shown = offer->shown;
}

/* Keeps the notes that sort first, so that the order of the dumps does not matter. */
static struct error *add_notes(string_list *notes, const string_list *added)
{
    VECTOR_EACH (note, added) {
        bool is_kept = false;
        VECTOR_EACH (kept, notes)
            is_kept |= strcmp(*kept, *note) == 0;
        if (is_kept)
            continue;
        TRY(string_list_add(notes, *note));
        string_list_sort(notes);
        if (notes->count > MOST_NOTES)
            free(notes->items[--notes->count]);
    }
    return NULL;
}

/*
 * Identifies a dump. Handles and addresses differ from one process to the next. Only the labels
 * that tell a job's processes apart are hashed, not those that people may add later.
 */
static uint64_t dump_id(const struct report *report)
{
    static const char *const keys[] = {"host", "pid", "job", "rank", "test"};
    struct hash128 hash = map_key(report->origin.time, report->module.value);
    hash = hash128_chain_number(hash, report->pc.value);
    hash = hash128_chain_text(hash, report->signature.text);
    hash = hash128_chain_text(hash, report->origin.pci.text);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        hash = hash128_chain_text(hash, labels_get(&report->origin.labels, keys[i]));
    return hash128_chain_number(hash, report->address).low;
}

/* A GPU is named only if it alone faulted. Otherwise the report's GPU is an arbitrary choice. */
static struct error *name_gpu(struct triage_entry *entry, const struct report *report,
                              const char **gpu)
{
    const char *host = labels_get(&report->origin.labels, "host");
    OWNED(free) char *name = NULL;
    if (!host || !report->origin.pci.text[0] || report->faulting_devices != 1)
        return NULL;
    TRY(string_format(&name, "%s %s", host, report->origin.pci.text));
    *gpu = name;
    return string_pool_adopt(&entry->strings, gpu);
}

/* A night may have thousands of dumps, so the list and its strings take one block of memory. */
static struct error *copy_labels_tightly(const label_list *from, label_list *copy)
{
    size_t size = from->count * sizeof *from->items;
    VECTOR_EACH (label, from)
        size += strlen(label->key) + strlen(label->value) + 2;
    if (!size)
        return NULL;
    copy->items = malloc(size);
    if (!copy->items)
        return error_no_memory();
    char *next = (char *)(copy->items + from->count);
    VECTOR_EACH (label, from) {
        char *value = stpcpy(next, label->key) + 1;
        copy->items[copy->count++] = (struct labels_entry){next, value};
        next = stpcpy(value, label->value) + 1;
    }
    return NULL;
}

static struct error *keep_dump(struct triage_entry *entry, const struct report *report,
                               struct triage_dump *dump)
{
    dump->status = report->problem ? report->status : NULL;
    dump->site = report->site.text[0] ? report->site.text : NULL;
    dump->id = dump_id(report);
    dump->time = report->origin.time ?: TIME_UNKNOWN;
    TRY(string_pool_adopt(&entry->strings, &dump->path));
    TRY(string_pool_adopt(&entry->strings, &dump->site));
    TRY(VECTOR_PUSH(&entry->labels, (label_list){0}));
    label_list *labels = &entry->labels.items[entry->labels.count - 1];
    TRY(copy_labels_tightly(&report->origin.labels, labels));
    dump->labels = *labels;
    return name_gpu(entry, report, &dump->gpu);
}

static struct error *variant_for(struct triage_entry *entry, const struct report *report,
                                 struct triage_variant **variant)
{
    SCOPED(traits_release) struct traits traits = {0};
    TRY(traits_of_report(report, &entry->strings, &traits));
    const struct variant_key key = key_of(report, &traits);
    const struct hash128 hash = hash128_chain_number(hash128(&key, sizeof key),
                                                     cause_alternatives(&report->diagnosis.cause));
    size_t index = entry->variants.count;
    if (!map_get(&entry->by_key, hash, &index)) {
        TRY(VECTOR_PUSH(&entry->variants, (struct triage_variant){.key = key}));
        TRY(map_put(&entry->by_key, hash, index));
    }
    *variant = &entry->variants.items[index];
    return traits_learn(&(*variant)->traits, &traits, &entry->strings);
}

struct error *entry_add(struct triage_entry *entry, const char *path, struct search_order order,
                        struct report *report)
{
    struct triage_dump dump = {path, .order = order};
    struct triage_variant *variant;
    TRY(keep_dump(entry, report, &dump));
    if (!entry->report || triage_dump_compare(&dump, &entry->earliest) < 0) {
        report_free(entry->report);
        entry->report = report_share(report);
        entry->earliest = dump;
    }
    TRY(variant_for(entry, report, &variant));
    offer_report(variant, &(struct triage_variant){report, dump});
    TRY(add_notes(&variant->notes, &report->notes));
    return VECTOR_PUSH(&variant->dumps, dump);
}

static void variant_release(struct triage_variant *variant)
{
    report_free(variant->report);
    free(variant->dumps.items);
    occurrences_release(&variant->occurrences);
    traits_release(&variant->traits);
    string_list_release(&variant->notes);
}

static void drop_empty_variants(struct triage_entry *entry)
{
    size_t kept = 0;
    VECTOR_EACH (variant, &entry->variants) {
        if (variant->dumps.count)
            entry->variants.items[kept++] = *variant;
        else
            variant_release(variant);
    }
    entry->variants.count = kept;
}

static bool variant_extends(const struct triage_variant *whole, const struct triage_variant *part)
{
    return key_extends(&whole->key, &part->key) &&
           traits_may_share_verdict(&whole->traits, &part->traits);
}

/*
 * Finds the variant to merge `part` into: of the variants that extend `part`, the variant that
 * extends all the others. If they conflict, `part` is marked as undecided.
 */
static struct triage_variant *find_home(const struct triage_entry *entry,
                                        struct triage_variant *part)
{
    struct triage_variant *home = NULL;
    VECTOR_EACH (other, &entry->variants)
        if (variant_extends(other, part) && (!home || variant_extends(other, home)))
            home = other;
    VECTOR_EACH (other, &entry->variants)
        if (other != home && variant_extends(other, part))
            part->is_undecided |= !variant_extends(home, other);
    return part->is_undecided ? NULL : home;
}

static int compare_variants(const void *left, const void *right)
{
    const struct triage_variant *a = left, *b = right;
    const int order = compare_u64(a->is_undecided, b->is_undecided)
                          ?: compare_u64(b->dumps.count, a->dumps.count);
    return order ?: triage_dump_compare(a->dumps.items, b->dumps.items);
}

struct error *entry_join(struct triage_entry *entry)
{
    VECTOR_EACH (part, &entry->variants) {
        struct triage_variant *home = find_home(entry, part);
        if (!home)
            continue;
        VECTOR_EACH (dump, &part->dumps)
            TRY(VECTOR_PUSH(&home->dumps, *dump));
        TRY(traits_learn(&home->traits, &part->traits, &entry->strings));
        TRY(add_notes(&home->notes, &part->notes));
        offer_report(home, part);
        part->dumps.count = 0;
    }
    drop_empty_variants(entry);
    VECTOR_EACH (variant, &entry->variants) {
        /* These members must not depend on the order in which threads read the dumps. */
        variant->traits.launch = launch_words(&variant->report->launch);
        names_sort(&variant->traits.if_inlined);
        VECTOR_SORT(&variant->dumps, triage_dump_compare);
        TRY(occurrences_count(&variant->dumps, &variant->occurrences));
    }
    VECTOR_SORT(&entry->variants, compare_variants);
    return NULL;
}

void entry_keep_only(struct triage_entry *entry, const struct record *record)
{
    bool keeps_earliest = false;
    VECTOR_EACH (variant, &entry->variants) {
        if (variant->record != record)
            variant->dumps.count = 0;
        else
            keeps_earliest |= triage_dump_compare(variant->dumps.items, &entry->earliest) == 0;
    }
    drop_empty_variants(entry);
    if (keeps_earliest || !entry->variants.count)
        return;
    report_free(entry->report);
    entry->report = report_share(entry->variants.items[0].report);
    entry->earliest = entry->variants.items[0].shown;
}

struct error *entry_sum_up(struct triage_entry *entry)
{
    VECTOR_EACH (variant, &entry->variants) {
        TRY(add_notes(&entry->notes, &variant->notes));
        VECTOR_EACH (dump, &variant->dumps) {
            TRY(VECTOR_PUSH(&entry->dumps, *dump));
            TRY(names_add(&entry->sites, dump->site, SIZE_MAX, &entry->strings));
        }
    }
    names_sort(&entry->sites);
    VECTOR_SORT(&entry->dumps, triage_dump_compare);
    return occurrences_count(&entry->dumps, &entry->occurrences);
}

void entry_release(struct triage_entry *entry)
{
    VECTOR_EACH (variant, &entry->variants)
        variant_release(variant);
    VECTOR_EACH (labels, &entry->labels)
        free(labels->items);
    free(entry->variants.items);
    free(entry->labels.items);
    free(entry->dumps.items);
    free(entry->sites.items);
    occurrences_release(&entry->occurrences);
    string_list_release(&entry->notes);
    report_free(entry->report);
    map_release(&entry->by_key);
    string_pool_release(&entry->strings);
}
