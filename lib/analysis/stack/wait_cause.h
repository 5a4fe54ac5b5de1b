/* What a thread waits for. doc/internals/waits.md gives the rules. */
#pragma once

#include "base/text.h"
#include "state/address.h"

/* Ordered so that an earlier kind is more often the cause of a later kind than the reverse. */
enum wait_kind {
    WAIT_RUNNING,
    WAIT_SPIN,
    WAIT_MBARRIER,
    WAIT_CLUSTER_BARRIER,
    WAIT_BARRIER,
    WAIT_WARP_SYNC,
    WAIT_GRID_DEPENDENCY, /* the kernel was launched early, and waits for the preceding kernel */
};

/* The name that JSON uses. */
const char *wait_kind_name(enum wait_kind kind);

struct barrier_state {
    bool has_number;
    bool counted; /* it waits for a given number of threads, not for all live threads */
    uint32_t number;
    uint32_t expected; /* 0 if unknown */
    uint32_t arrived;  /* the threads of the block that wait at it, at any place */
};

struct mbarrier_state {
    bool known;
    uint32_t phase, expected, pending_arrivals;
    int32_t pending_bytes; /* negative if more bytes arrived than were announced */
};

#define MOST_FLAG_WORDS 8

/* The texts hold decimal numbers, which are signed if the loop's comparison is signed. */
struct flag_state {
    struct short_text value; /* empty if unknown */
    uint64_t bits;           /* the same value, with its sign extended */
    struct short_text awaited;
    const char *until; /* "==", "!=", ">=" or "<=" `awaited`; NULL if the code does not show it */
    uint32_t words[MOST_FLAG_WORDS]; /* of a flag that is read as a vector */
    unsigned word_count;             /* 0 if the flag is no vector, or a word is unknown */
};

struct wait_cause {
    enum wait_kind kind;
    enum address_space space; /* of a flag or an mbarrier */
    uint64_t address;
    union {
        struct barrier_state barrier;
        struct mbarrier_state mbarrier;
        struct flag_state flag;
    };
};
