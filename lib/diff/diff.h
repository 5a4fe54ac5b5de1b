/*
 * Compares the dumps of two runs, and tells real differences from noise such as changed addresses.
 * Findings go to a listener; print.h and html.h have listeners that print them. doc/diff.md and
 * doc/internals/diff.md give the rules.
 */
#pragma once

#include "analysis/result/report.h"
#include "base/progress.h"
#include "buffers/list.h"
#include "diff/change_map.h"
#include "diff/tally.h"

/* The parts of a comparison, in the order in which they are compared. */
enum aspect {
    ASPECT_BUFFERS,
    ASPECT_CRASH,
    ASPECT_WAITS,
    ASPECT_DEVICE,
    ASPECT_LAUNCH,
    ASPECT_PARAMS,
    ASPECT_MODULES,
    ASPECT_REGIONS,
    ASPECT_MEMORY,
    ASPECT_THREADS,
    ASPECT_COUNT
};

/* The reasons for which a difference is noise. NOISE_NONE marks a real difference. */
enum noise {
    NOISE_NONE,
    NOISE_RELOCATION,
    NOISE_SCHEDULING,
    NOISE_HANDLE,
    NOISE_TIME,
    NOISE_DRIVER,
    NOISE_SCRATCH,
    NOISE_UNREAD,
    NOISE_COUNT
};

const char *aspect_name(enum aspect aspect);
const char *noise_name(enum noise noise); /* NULL for NOISE_NONE */

/* A difference in anything but the contents of memory. */
struct diff_fact {
    enum aspect aspect;
    enum noise noise;
    const char *item;
    const char *a, *b; /* NULL where that run has no such thing */
};

#define DIFF_VALUES_KEPT 8

/* A run: adjacent elements that all changed. */
struct diff_run {
    enum noise noise;
    const struct element_type *type;
    const struct region *region; /* of A */
    uint64_t address_a, address_b, count;
    uint64_t a[DIFF_VALUES_KEPT], b[DIFF_VALUES_KEPT]; /* the first elements */
    /* What names the run in A: a buffer, or else a variable, or else a parameter, if any. */
    const struct gpu_buffer *buffer;
    const struct variable *variable;
    const struct param *param;
    uint64_t offset;
    bool pairing_guessed; /* its regions or buffers may be paired wrongly */
};

/* The changes in a pair of regions, without the noise. */
struct diff_region {
    const struct region *a, *b;
    bool pairing_guessed; /* another region of B would have fitted about as well */
    struct tally tally;
    uint64_t runs; /* 0 unless the listener takes runs */
};

/* The changes in a pair of buffers. Indexes count elements in row-major order. */
struct diff_buffer {
    const struct gpu_buffer *a, *b;
    const struct element_type *type; /* the type that they were compared as */
    struct changes changes;
    uint64_t first_a, first_b;          /* the bits of the first changed element */
    uint64_t first_nan, first_infinity; /* the indexes of the first new NaN and infinity, if any */
};

/* Whether several buffers have the name, and were paired by their order. */
static inline bool diff_buffer_pairing_guessed(const struct diff_buffer *changed)
{
    return changed->a->repeat || changed->b->repeat;
}

struct diff_totals {
    uint64_t differences[ASPECT_COUNT]; /* for memory, a count of elements */
    uint64_t noise[NOISE_COUNT];
    bool compared[ASPECT_COUNT], skipped[ASPECT_COUNT]; /* both are set if a part was compared */
};

/* Callbacks that receive each finding as soon as it is made. Any of them may be NULL. */
struct diff_listener {
    void *context;
    struct error *(*fact)(void *context, const struct diff_fact *fact);
    struct error *(*run)(void *context, const struct diff_run *run);
    /* Gets each new NaN or infinity that a region's figures count, before its run. */
    struct error *(*not_finite)(void *context, const struct diff_run *element);
    struct error *(*region)(void *context, const struct diff_region *region); /* after its runs */
    /*
     * Gets a changed buffer after its runs. `map` is NULL unless the request asks for maps, and is
     * valid only during the call.
     */
    struct error *(*buffer)(void *context, const struct diff_buffer *changed,
                            const struct change_map *map);
    bool takes_runs_of_buffers;
    struct error *(*driver_region)(void *context, const struct region *a, const struct region *b,
                                   uint64_t size, const char *reason); /* `a` or `b` may be NULL */
    struct error *(*skipped)(void *context, enum aspect aspect, const char *reason);
    /* `about` says in a few words what was compared; it may be empty. */
    struct error *(*compared)(void *context, enum aspect aspect, const char *about);
};

struct diff_request {
    const struct element_type *type; /* NULL: guess for each block */
    struct tolerance tolerance;
    bool all;                      /* report noise too; compare memory of different programs */
    bool maps;                     /* map where each buffer changed; slow for narrow tensors */
    struct buffer_list buffers[2]; /* of A and B; used only if both have a path */
    const struct work_options *work;
    struct diff_listener listener;
};

/* Compares `a` with `b`, reports each finding to `request->listener`, and fills in `totals`. */
struct error *diff_dumps(struct dump *a, struct dump *b, const struct diff_request *request,
                         struct diff_totals *totals);

/* Whether anything but noise differs. */
bool diff_found_any(const struct diff_totals *totals);

/* "different", "same" or "same, as far as compared". */
const char *diff_verdict(const struct diff_totals *totals);

/* Appends what was not compared, such as "memory, part of modules"; that may be nothing. */
void diff_list_skipped(const struct diff_totals *totals, struct buffer *out);
