/* Collects the findings of diff_dumps, and prints them at the end as one HTML page. */
#pragma once

#include "diff/html_changes.h"

/* Fill in the first four members, and leave the rest zeroed. The request must ask for maps. */
struct diff_page {
    struct dump *dumps[2];
    char *const *paths;
    const struct diff_request *request;
    const struct diff_totals *totals;

    struct view view;
    struct leading_changes tensors, regions;
    struct shown_changes *region; /* the region whose runs are being reported */
    uint64_t facts[ASPECT_COUNT], noise_facts, facts_left_out, driver_regions;
};

struct diff_listener diff_page_listener(struct diff_page *page);
struct error *diff_page_print(struct diff_page *page, struct printer *printer);
void diff_page_release(struct diff_page *page);
