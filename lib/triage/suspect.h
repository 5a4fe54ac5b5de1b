/*
 * Looks for a faulty GPU. A software bug strikes wherever its test runs, so different bugs that all
 * occur on one GPU, and on no other, point to the hardware.
 */
#pragma once

#include "triage/history.h"

/* Bugs that were last seen longer than this before the latest night do not count. */
#define SUSPECT_NIGHTS 30

struct suspect {
    const char *gpu;  /* as a dump names it; NULL if no GPU stands out */
    record_list bugs; /* seen only on that GPU; free its `items` */
    uint64_t dumps;
    size_t other_gpus; /* that are known from the dumps of other bugs */
};

struct error *suspect_find(const struct bug_history *history, struct suspect *suspect);
