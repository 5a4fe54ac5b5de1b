/* The state and helpers that the steps of diff_dumps share. Each step compares one aspect. */
#pragma once

#include "diff/buffer_pairs.h"
#include "diff/diff.h"
#include "diff/driver_memory.h"
#include "diff/pairing.h"
#include "state/thread.h"

enum {
    A,
    B,
    SIDES
};

struct launch {
    uint32_t device, grid; /* row numbers in the tables of devices and grids */
    const char *kernel;    /* "" if unknown */
    bool primary;          /* the crash is in it */
};

struct side {
    const char *name; /* "A" or "B" */
    struct dump *dump;
    struct program *program;
    struct fault fault;
    struct report *report;
    struct place place; /* of the crash, with a device and a context if the dump has any */
    struct windows windows;
    uint32_t omitted;
    VECTOR(struct launch) launches; /* by kernel, the primary one first */
    struct fingerprints fingerprints;
    struct driver_memory driver_memory;
};

struct comparison {
    const struct diff_request *request;
    struct diff_totals *totals;
    struct side sides[SIDES];
    struct progress_part progress;
    const char *memory_skip_reason; /* why memory cannot be compared; NULL if `pairing` is made */
    struct pairing pairing;
    struct buffer_pairs buffer_pairs;
    struct buffer texts[SIDES], item; /* scratch space for the fact being built */
};

/* Calls the listener's callback `event`, unless that is NULL. */
#define COMPARISON_NOTIFY(comparison, event, ...)                                              \
    ((comparison)->request->listener.event                                                     \
         ? (comparison)                                                                        \
               ->request->listener.event((comparison)->request->listener.context, __VA_ARGS__) \
         : NULL)

/* Reports that an aspect, or a part of it, could not be compared. */
struct error *comparison_skip(struct comparison *comparison, enum aspect aspect,
                              const char *reason);

/* Ends an aspect of which at least a part was compared. `about` says what; it may be empty. */
struct error *comparison_finish(struct comparison *comparison, enum aspect aspect,
                                const char *about);

/*
 * Counts and reports a difference in `item`, unless `a` and `b` are equal. NULL means that a run
 * has no such item. Noise is reported only if the request asks for all.
 */
struct error *compare_strings(struct comparison *comparison, enum aspect aspect, enum noise noise,
                              const char *item, const char *a, const char *b);

/* Like compare_strings, for `comparison->texts`, which it empties. An empty text means NULL. */
struct error *compare_texts(struct comparison *comparison, enum aspect aspect, enum noise noise,
                            const char *item);

/* Compares each field that both rows have. An item's name is `prefix` and the field's name. */
struct error *compare_rows(struct comparison *comparison, enum aspect aspect, const char *prefix,
                           const struct row *a, const struct row *b);

/* Appends "function+0x140". */
void location_to_text(struct buffer *out, const struct location *location);

/* Fills `side->launches` with the dump's grids. */
struct error *launches_list(struct side *side);

/* `prefix` goes before each item's name. It names the kernel, or is "" for the crashed launch. */
typedef struct error *launch_comparer(struct comparison *comparison, const char *prefix,
                                      const struct place places[SIDES]);

/* Calls `compare` for each pair of launches of one kernel. */
struct error *compare_paired_launches(struct comparison *comparison, enum aspect aspect,
                                      launch_comparer *compare);

/* The steps of diff_dumps, one for each aspect. */
struct error *compare_buffers(struct comparison *comparison);
struct error *compare_crashes(struct comparison *comparison);
struct error *compare_waits(struct comparison *comparison);
struct error *compare_devices(struct comparison *comparison);
struct error *compare_launches(struct comparison *comparison);
struct error *compare_params(struct comparison *comparison);
struct error *compare_modules(struct comparison *comparison);
struct error *compare_regions(struct comparison *comparison);
struct error *compare_memory(struct comparison *comparison);
struct error *compare_threads(struct comparison *comparison);

/* Reports memory as partly not compared if the kernel's pointers lead outside a dump. */
struct error *report_absent_memory(struct comparison *comparison);

/* Whether the two kernels differ, and neither run had loaded the module of the other's kernel. */
struct error *programs_differ(struct comparison *comparison, bool *differ);

/* The evidence that a region, or its partner, is the driver's; NULL if there is none. */
const struct region_use *region_driver_use(const struct comparison *comparison, size_t side,
                                           size_t region);
