/* The threads of each block, grouped by where they wait. doc/internals/waits.md gives the rules. */
#pragma once

#include "analysis/stack/stack.h"
#include "analysis/stack/wait_cause.h"

#define BLOCK_WARPS 32

/* A warp's number is its place in its block, and not the id that its SM gave it. */
struct thread_set {
    uint32_t lanes[BLOCK_WARPS];
};

uint32_t thread_set_count(const struct thread_set *set);

/* A bit for each warp that has a thread in the set. */
uint32_t thread_set_warps(const struct thread_set *set);

static inline bool dump_has_all_threads(const struct dump *dump)
{
    return dump->status == DUMP_OK || dump->threads_salvaged;
}

/* The threads of one block that wait at one place, or run one loop. */
struct wait {
    /*
     * A hash of the kernel, the kind of wait and its place. It is the same in any process that runs
     * the same code, wherever in the loop the threads were when the dump was written.
     */
    uint64_t key;
    struct thread_set threads;
    struct thread_set missing; /* for any barrier: live threads that may still arrive */

    /* The remaining members describe the wait's first thread. */
    uint32_t thread[3];
    stack frames;
    struct wait_cause cause;
    struct short_text location; /* of a flag, from a parameter: "param:0+64"; may be empty */
    uint64_t pc;
    struct row warp;
};

struct block_waits {
    const struct place *place; /* with its grid */
    const char *kernel;        /* NULL if unknown */
    VECTOR(struct wait) waits; /* in the order of their first threads */
    uint32_t size;             /* in threads; 0 if unknown */
    struct thread_set exited;  /* empty unless the dump has all its threads */
    bool may_spin;             /* some lane that counts as running seems to poll a lost address */
    bool is_dependent;         /* some wait is a WAIT_GRID_DEPENDENCY, which explains the others */
};

/* `block` lasts only for the call. The strings belong to the program. */
typedef struct error *block_waits_visitor(void *context, const struct block_waits *block);

struct error *waits_walk(struct program *program, block_waits_visitor *visit, void *context);
