/* Where and when a dump was written. */
#pragma once

#include "dump/row.h"

/* Strings are NULL or empty, and `time` is 0, if unknown. */
struct origin {
    char *gpu, *arch;
    struct short_text driver, date;
    struct short_text pci; /* the GPU's bus and device, as in "3b:00" */
    uint64_t time;
    uint32_t omitted; /* a set of enum omission */
    label_list labels;
};

/* "2026-12-25T15:14:30Z"; empty for 0. */
struct short_text origin_date(uint64_t time);

struct error *origin_read(const struct dump *dump, const struct row *device, struct origin *origin);

/*
 * Fills in the time and the labels `host` and `pid`, if the dump lacks them, from a file name such
 * as cuda_coredump_HOST.PID.TIME, core_TIME_HOST_PID.nvcudmp or core_HOST_PID.nvcudmp.
 */
struct error *origin_read_name(struct origin *origin, const char *path);

void origin_release(struct origin *origin);
