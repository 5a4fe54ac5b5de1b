/* Listeners that print the findings of diff_dumps, as text or as JSON Lines. */
#pragma once

#include "base/printer.h"
#include "diff/diff.h"

/* Fill in the first four members, and leave the rest zeroed. */
struct diff_printer {
    struct printer *out;
    const struct diff_request *request;
    const struct diff_totals *totals;
    bool summary; /* a line for each buffer and region that changed, in place of its runs */

    uint64_t facts[ASPECT_COUNT], regions, runs, buffers; /* how many were seen */
    VECTOR(struct diff_buffer) held_buffers;
    struct buffer held_runs, held_driver_regions;
};

struct diff_listener diff_json_listener(struct diff_printer *printer);
struct diff_listener diff_text_listener(struct diff_printer *printer);

/* Ends the text with the driver's regions (with --all), the count of noise and the verdict. */
struct error *diff_text_finish(struct diff_printer *printer);

void diff_printer_release(struct diff_printer *printer);

/* Appends the first few of `values`, which is `run->a` or `run->b`, as in "50, 50.5". */
void diff_run_values(struct buffer *out, const struct diff_run *run, const uint64_t *values);

/*
 * Appends the location at which cudcore-mem finds the run in A, such as "table[5,3]", "param:1+400"
 * or "solver::marker+0". A run without a name appends nothing.
 */
void diff_run_name(struct buffer *out, const struct diff_run *run);
