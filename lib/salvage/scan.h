/* Rebuilds section headers from the sections' own bytes. */
#pragma once

#include "salvage/rebuilt.h"

struct scan_result {
    uint64_t devices;   /* where the device table starts, or 0 */
    uint32_t names;     /* the section of the section names, or 0 */
    bool threads_whole; /* every byte of every device's threads was accounted for */
};

/* Adds to `table` what the dump's first `end` bytes prove. */
struct error *scan_dump(struct dump *dump, uint64_t end, struct rebuilt *table,
                        struct scan_result *result);
