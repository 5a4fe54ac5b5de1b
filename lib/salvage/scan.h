/* Rebuilds section headers from the sections' own bytes. */
#pragma once

#include "salvage/rebuilt.h"

struct scan_result {
    uint64_t devices;   /* where the device table starts, or 0 */
    uint32_t names;     /* the section of the section names, or 0 */
    bool threads_whole; /* every byte of every device's threads was accounted for */
};

/* Scans the dump's first `end` bytes, and adds to `table` the sections that it can identify. */
struct error *scan_dump(struct dump *dump, uint64_t end, struct rebuilt *table,
                        struct scan_result *result);
