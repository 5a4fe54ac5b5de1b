#include "triage/occurrences.h"

#include "base/hash.h"

int triage_dump_compare(const void *left, const void *right)
{
    const struct triage_dump *a = left, *b = right;
    return compare_u64(a->time, b->time) ?: search_order_compare(a->order, b->order);
}

static int compare_labels(const void *left, const void *right)
{
    const struct label_count *a = left, *b = right;
    const int order = strcmp(a->key, b->key) ?: compare_u64(b->dumps, a->dumps);
    return order ?: strcmp(a->value, b->value);
}

static struct error *count_labels(const triage_dumps *dumps, struct occurrences *occurrences)
{
    SCOPED(map_release) struct map by_label = {0};
    VECTOR_EACH (dump, dumps) {
        VECTOR_EACH (label, &dump->labels) {
            const struct hash128 key =
                hash128_chain_text(hash128(label->key, strlen(label->key)), label->value);
            size_t index = occurrences->labels.count;
            if (!map_get(&by_label, key, &index)) {
                const struct label_count added = {label->key, label->value};
                TRY(VECTOR_PUSH(&occurrences->labels, added) ?: map_put(&by_label, key, index));
            }
            occurrences->labels.items[index].dumps++;
        }
    }
    VECTOR_SORT(&occurrences->labels, compare_labels);
    return NULL;
}

static struct error *list_ranks(struct label_values values, rank_set *set)
{
    SCOPED(vector_release) rank_list ranks = {0};
    VECTOR_EACH (label, &values)
        if (rank_parse(label->value) != NO_RANK)
            TRY(VECTOR_PUSH(&ranks, rank_parse(label->value)));
    return rank_set_fill(set, &ranks, NULL);
}

struct error *occurrences_count(const triage_dumps *dumps, struct occurrences *occurrences)
{
    occurrences->dumps = dumps->count;
    occurrences->first = occurrences->last = dumps->count ? dumps->items[0].time : TIME_UNKNOWN;
    VECTOR_EACH (dump, dumps)
        if (dump->time != TIME_UNKNOWN)
            occurrences->last = dump->time;
    TRY(count_labels(dumps, occurrences));
    return list_ranks(occurrences_values(occurrences, "rank"), &occurrences->ranks);
}

void occurrences_release(struct occurrences *occurrences)
{
    free(occurrences->labels.items);
    free(occurrences->ranks.items);
}

bool occurrences_next_key(const struct occurrences *occurrences, struct label_values *values)
{
    const struct label_count *labels = occurrences->labels.items;
    const size_t first = values->items ? (size_t)(values->items - labels) + values->count : 0;
    size_t end = first;
    while (end < occurrences->labels.count && strcmp(labels[end].key, labels[first].key) == 0)
        end++;
    *values = (struct label_values){end > first ? labels + first : NULL, end - first};
    return end > first;
}

struct label_values occurrences_values(const struct occurrences *occurrences, const char *key)
{
    struct label_values values = {0};
    while (occurrences_next_key(occurrences, &values) && strcmp(values.items[0].key, key) != 0)
        continue;
    return values;
}
