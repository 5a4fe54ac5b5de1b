/* Which library a kernel or a source file belongs to, by the rules of schemas/libraries.json. */
#pragma once

#include "analysis/hang/hang.h"
#include "base/jsonfile.h"
#include "code/program.h"

/* Free `*rules` with json_decref. */
struct error *library_rules_load(json_t **rules);

/* Whether a pattern of the list with this key matches `text`. */
bool library_rules_match(const json_t *rules, const char *key, const char *text);

/* The library of the kernel with this entry, or NULL. The name lasts as long as the rules. */
const char *library_of_kernel(const json_t *rules, const struct location *entry);

static inline bool library_has_file(const json_t *rules, const char *path)
{
    return path && library_rules_match(rules, "library_files", path);
}

/* Whether the kernels of a dump exchange data with other ranks, and how. */
struct collective {
    bool is_running;        /* some kernel is a collective of a library that the rules know */
    struct short_text name; /* for NCCL, such as "AllReduce_Sum_bf16_RING_LL128"; else empty */
};

/*
 * Finds the collective in a report's kernel and frames, or a snapshot's waits. `kernel` may be
 * NULL.
 */
struct collective collective_find(const json_t *rules, const char *kernel, const stack *frames,
                                  const struct hang *hang);
