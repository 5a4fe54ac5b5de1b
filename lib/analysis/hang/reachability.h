/* Searches a function's control flow for where a thread can get to, whichever way branches go. */
#pragma once

#include "replay/disassembly.h"

/* Whether `to` can follow `from` within the length of a short loop. */
struct error *reach_soon(struct disassembly *code, uint64_t from, uint64_t to, bool *reaches);

/* Whether a branch returns to itself within a short loop, and does so sooner if it is taken. */
struct error *reach_sooner_by_jump(struct disassembly *code, const struct sass_instruction *branch,
                                   bool *sooner);

typedef bool instruction_test(const struct sass_instruction *instruction, uint64_t argument);

/* `*may` is false only if no instruction that passes `test` can ever run after `from`. */
struct error *reach_may_meet(struct disassembly *code, uint64_t from, instruction_test *test,
                             uint64_t argument, bool *may);

struct loop {
    uint64_t first, last;
};

/* Sorted by address. Loops that overlap are merged. */
typedef VECTOR(struct loop) loop_list;

/* A cache of the loops in each listing. A zeroed index is empty. */
struct loop_index {
    VECTOR(loop_list) lists;
    struct map by_listing;
};

void loop_index_release(struct loop_index *index);

/* The start of the loop that holds `address`, or 0. */
struct error *loop_index_find(struct loop_index *index, struct disassembly *code, uint64_t address,
                              uint64_t *start);
