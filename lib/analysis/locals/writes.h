/*
 * Searches a function's control flow graph for the instructions that may have written a register.
 */
#pragma once

#include "replay/flow.h"

struct write_graph {
    struct disassembly code;
    struct listing *listing; /* NULL if the code is missing, or its jumps are not known */
    uint64_t start;          /* of the function, from which all offsets below count */
    uint32_t waiting;        /* how many vertices are pending */
    /* The number of the current search; it marks visited vertices, in their `rank`. */
    uint32_t search;
};

/* Builds the graph of the function that holds `location`, if that function is known. */
struct error *write_graph_build(const struct location *location, unsigned architecture,
                                struct write_graph *graph);
void write_graph_release(struct write_graph *graph);

/*
 * Whether `test` passes for every instruction that may have been the last to write register
 * `number` before `offset`. A value from the caller counts as written at offset 0. Decrements
 * `*steps` for each instruction that it examines, and returns false if they run out.
 */
typedef bool writer_test(const void *context, uint32_t offset);
bool write_graph_all_writers(struct write_graph *graph, uint8_t number, uint64_t offset,
                             writer_test *test, const void *context, uint64_t *steps);

/*
 * Whether every path to `offset` has stayed within [start, end) since it passed `start`. `*steps`
 * is the same kind of budget as above.
 */
bool write_graph_enters_only_at(struct write_graph *graph, uint64_t start, uint64_t end,
                                uint64_t offset, uint64_t *steps);

/*
 * What a thread may have changed between the instructions at `from` and `to`. The instruction at
 * `from` is included, except for its stores. The instruction at `to` is included only if a loop
 * leads back to it. If `to` is unreachable, anything may have changed.
 */
struct error *write_graph_effects(struct write_graph *graph, uint64_t from, uint64_t to,
                                  struct effects *effects);

/* Whether a thread waits for the instruction's result, and so cannot have run it a second time. */
bool write_graph_waits_at(const struct write_graph *graph, uint64_t offset);
