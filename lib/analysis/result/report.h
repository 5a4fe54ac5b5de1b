/*
 * Everything that is known about why a dump was written. A report owns what it points to, and so
 * outlives its dump. An unknown member is NULL, empty or zero, unless it has a flag for that.
 */
#pragma once

#include "analysis/cause/assertion.h"
#include "analysis/hang/hang.h"
#include "analysis/locals/locals.h"
#include "analysis/result/arguments.h"
#include "analysis/result/library.h"
#include "analysis/result/origin.h"
#include "analysis/result/source_lines.h"
#include "analysis/steps/steps.h"
#include "base/string_pool.h"
#include "state/launch.h"
#include "state/params.h"

struct optional_number {
    bool known;
    uint64_t value;
};

struct optional_triple {
    bool known;
    uint32_t value[3];
};

/* Where the faulting thread ran. A snapshot has no faulting thread. */
struct report_thread {
    enum thread_basis basis;
    struct optional_triple block, thread;
    struct optional_number device, sm, warp, lane;
};

/* A word of a parameter that points into a buffer. */
struct param_buffer {
    uint32_t ordinal;
    struct short_text location; /* "param:1", or "param:2@16" */
    struct buffer_mention buffer;
    uint64_t offset; /* in the block of all parameters */
    uint64_t pointer;
};

struct report {
    const char *status;  /* as dump_status_name gives it */
    const char *problem; /* what is wrong with the dump itself */
    string_list notes;   /* on details that could not be given, if the caller has kept them */
    struct origin origin;

    enum crash_kind kind;
    const char *exception, *exception_message;
    struct short_text signature, site, family;
    uint64_t faulting_warps, faulting_devices;

    const char *kernel, *kernel_symbol, *kernel_short, *library;
    struct collective collective;
    struct optional_number module; /* the handle of the kernel's module */
    /* "17,20": the symbols of the kernel and of the PC, for nvdisasm -fun. */
    struct short_text functions;
    struct launch_size launch;
    struct params params;
    VECTOR(struct param_buffer) param_buffers; /* only after report_name_buffers */
    /* The line that allocated the kernel's output; set by report_name_buffers. */
    const char *launched_at;
    struct arguments arguments; /* only with REPORT_ARGUMENTS */

    struct optional_number pc, pc_offset;
    bool pc_exact;
    stack frames;
    struct report_thread thread;
    struct assertion assertion;
    locals locals; /* only with REPORT_LOCALS */

    enum address_space address_space;
    uint64_t address;
    struct diagnosis diagnosis;
    struct steps steps;         /* only from report_from_dump */
    struct source_lines source; /* the lines have no text before source_lines_read */

    string_list running; /* the kernels of a snapshot, sorted */
    /* Where a snapshot's threads wait; for a truncated dump, only with REPORT_GROUPS. */
    struct hang hang;

    struct string_pool strings;
    unsigned sharers; /* owners besides the first */
};

/* Flags for the parts that are slow to compute, and that the JSON summary does not need. */
enum report_parts {
    REPORT_SUMMARY = 0,
    REPORT_GROUPS = 1,
    REPORT_ARGUMENTS = 2,
    REPORT_LOCALS = 4,
};

/* Analyses a dump, even a truncated or damaged one. Free the report with report_free. */
struct error *report_from_dump(struct dump *dump, enum report_parts parts, struct report **report);

/* Like report_from_dump, for a caller that keeps `program` open and has called fault_find. */
struct error *report_from_fault(struct dump *dump, struct program *program,
                                const struct fault *fault, enum report_parts parts,
                                struct report **report);

/* Adds a reference, which must be released with report_free. Both are thread-safe. */
struct report *report_share(struct report *report);

void report_free(struct report *report);
DEFINE_OWNED(report_free, struct report)
