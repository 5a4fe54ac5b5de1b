/*
 * Traits are the facts that tell one bug from another. No trait changes with a rerun, a rebuild,
 * moved lines or another test. A dump may show only some traits: a light dump often has no verdict.
 * doc/internals/history.md gives the rules.
 */
#pragma once

#include "analysis/result/report.h"
#include "base/jsonfile.h"
#include "triage/names.h"

enum trait {
    TRAIT_FILE,       /* the base name of the user's own file */
    TRAIT_PARAMETERS, /* their sizes, which tell programs apart where there is no file */
    TRAIT_ASSERT,     /* its text */
    TRAIT_VERDICT,
    TRAIT_POINTER,    /* the parameter that the bad address came from */
    TRAIT_WAITS,      /* the kinds of wait in a snapshot */
    TRAIT_WAITS_IN,   /* the user's functions in which threads wait */
    TRAIT_MBARRIER,   /* whether mbarriers lack arrivals or bytes */
    TRAIT_COLLECTIVE, /* what a kernel of NCCL really runs */
    TRAIT_COUNT,
};

/* The keys that JSON uses. */
extern const char *const trait_names[TRAIT_COUNT];

/* A pool owns the strings. Zeroed traits show nothing. */
struct traits {
    const char *of[TRAIT_COUNT]; /* NULL if not shown */
    name_list signatures;
    name_list if_inlined;   /* for a -G build, the signatures that it may have if optimised */
    name_list alternatives; /* the verdicts that dumps without a verdict have left open */
    /*
     * The kinds of access of a fault, or the block sizes of a hang on an mbarrier. One bug may have
     * several, so they count only where one crash shows its cause and the other does not.
     */
    name_list circumstances;
    /* May change from run to run, and so only breaks ties; empty if unknown. */
    struct short_text launch;
    bool is_unidentified; /* the dump has lost a part of what its signature is made of */
};

struct error *traits_of_report(const struct report *report, struct string_pool *pool,
                               struct traits *traits);

/* Reads the traits that a line of `cudcore-json --summary` shows, whichever release printed it. */
struct error *traits_of_summary(const json_t *summary, const json_t *library_rules,
                                struct string_pool *pool, struct traits *traits);

void traits_release(struct traits *traits);

/* Whether some verdict is possible for both crashes. */
bool traits_may_share_verdict(const struct traits *a, const struct traits *b);

/* Words for the first thing that tells two crashes apart, such as "source file"; or NULL. */
const char *traits_difference(const struct traits *a, const struct traits *b);

/* Whether two crashes share a signature, and nothing tells them apart. */
bool traits_agree(const struct traits *a, const struct traits *b);

static inline bool traits_launch_alike(const struct traits *a, const struct traits *b)
{
    return a->launch.text[0] && strcmp(a->launch.text, b->launch.text) == 0;
}

/* How many traits both show. */
unsigned traits_shared(const struct traits *a, const struct traits *b);

/* Copies to `traits` the traits that only `other` shows, and takes over the launch of `other`. */
struct error *traits_learn(struct traits *traits, const struct traits *other,
                           struct string_pool *pool);

/* Emits the member "traits". */
void traits_emit(struct buffer *out, const struct traits *traits);
