/* The few phrases by which people know a bug. The history keeps them when the dumps are gone. */
#pragma once

#include "analysis/result/report.h"
#include "base/jsonfile.h"

enum phrase {
    PHRASE_TITLE,   /* "illegal address in paged_scores [triton]" */
    PHRASE_WHAT,    /* "illegal address" */
    PHRASE_KERNEL,  /* the short name */
    PHRASE_LIBRARY, /* "triton" */
    PHRASE_PLACE,   /* "kernels.py:20" */
    PHRASE_CAUSE,   /* "bad index 5000 from param:1+2400" */
    PHRASE_COUNT,
};

/* The keys that JSON uses. */
extern const char *const phrase_names[PHRASE_COUNT];

/* A pool owns the strings, which are not escaped. Each is NULL if there is nothing to say. */
struct headline {
    const char *of[PHRASE_COUNT];
};

struct error *headline_of_report(const struct report *report, struct string_pool *pool,
                                 struct headline *headline);

/* Builds a headline from a line of `cudcore-json --summary`, whichever release printed it. */
struct error *headline_of_summary(const json_t *summary, struct string_pool *pool,
                                  struct headline *headline);

/* Takes each phrase that `later` has. */
struct error *headline_update(struct headline *headline, const struct headline *later,
                              struct string_pool *pool);

/* Emits each phrase as a member. */
void headline_emit_members(struct buffer *out, const struct headline *headline);

/* Appends "FILE:LINE" of the user's own code or, failing that, of an assert; or else nothing. */
void headline_print_place(struct buffer *out, const struct report *report);
