/* The little that triage keeps of each dump, and totals over several dumps: times and labels. */
#pragma once

#include "source/labels.h"
#include "triage/job_ranks.h"
#include "triage/nights.h"

/* Where the search found something: the numbers of the file, and of the member in it. */
struct search_order {
    size_t file, member;
};

static inline int search_order_compare(struct search_order a, struct search_order b)
{
    return compare_u64(a.file, b.file) ?: compare_u64(a.member, b.member);
}

/* All that is kept of every dump. Its entry owns the strings and the labels. */
struct triage_dump {
    const char *path;
    const char *status; /* NULL if the dump is whole */
    const char *site;   /* or NULL */
    const char *gpu;    /* "node7 3b:00" if one GPU of a known host faulted; else NULL */
    label_list labels;
    uint64_t id;   /* the same for a copy of the dump with its labels, in any form */
    uint64_t time; /* or TIME_UNKNOWN */
    struct search_order order;
};

/* The earlier first. */
int triage_dump_compare(const void *left, const void *right);

typedef VECTOR(struct triage_dump) triage_dumps;

struct label_count {
    const char *key, *value;
    size_t dumps;
};

/* The values of one key, the most frequent first. */
struct label_values {
    const struct label_count *items;
    size_t count;
};

struct occurrences {
    size_t dumps;
    uint64_t first, last;              /* TIME_UNKNOWN if no dump has a time */
    VECTOR(struct label_count) labels; /* by key, then by falling count */
    rank_set ranks;
};

/* `dumps` must be sorted, and outlive the result. */
struct error *occurrences_count(const triage_dumps *dumps, struct occurrences *occurrences);
void occurrences_release(struct occurrences *occurrences);

struct label_values occurrences_values(const struct occurrences *occurrences, const char *key);

/* Steps to the values of the next key. Start with zeroed `values`. */
bool occurrences_next_key(const struct occurrences *occurrences, struct label_values *values);
