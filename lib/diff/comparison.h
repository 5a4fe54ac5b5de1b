/* What the parts of diff_dumps share. */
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
    uint32_t device, grid; /* rows */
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
    struct buffer texts[SIDES], item; /* of the fact that is being put together */
};

/* Calls one of the listener's functions, if it has it. */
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

/* Reports a fact, unless `a` and `b` are equal. */
struct error *compare_strings(struct comparison *comparison, enum aspect aspect, enum noise noise,
                              const char *item, const char *a, const char *b);

/* The same for `comparison->texts`, where an empty one stands for none. It empties them. */
struct error *compare_texts(struct comparison *comparison, enum aspect aspect, enum noise noise,
                            const char *item);

/* Compares each field that both rows have. Items are named `prefix` and the field. */
struct error *compare_rows(struct comparison *comparison, enum aspect aspect, const char *prefix,
                           const struct row *a, const struct row *b);

/* Appends "function+0x140". */
void location_to_text(struct buffer *out, const struct location *location);

struct error *launches_list(struct side *side);

/* `prefix` names the kernel, unless it is the one that crashed. */
typedef struct error *launch_comparer(struct comparison *comparison, const char *prefix,
                                      const struct place places[SIDES]);

/* Calls `compare` for each pair of launches of one kernel. */
struct error *compare_paired_launches(struct comparison *comparison, enum aspect aspect,
                                      launch_comparer *compare);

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

/* Says so if the kernel's pointers lead to memory that a dump lacks. */
struct error *report_absent_memory(struct comparison *comparison);

/* Whether the kernels differ, and neither run had loaded the other's. */
struct error *programs_differ(struct comparison *comparison, bool *differ);

/* The evidence that a region, or its partner, is the driver's; NULL if there is none. */
const struct region_use *region_driver_use(const struct comparison *comparison, size_t side,
                                           size_t region);
