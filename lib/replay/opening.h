/*
 * An opening records the start of a warp's run: the first access that each instruction made to
 * global memory, and whether the warp then waited for the data. analysis/cause/witnesses.c uses it
 * to show that other warps used a pointer without a fault.
 */
#pragma once

#include "replay/execute.h"
#include "sass/scoreboards.h"

#define MOST_FIRST_ACCESSES 96

struct first_access {
    const struct sass_instruction *instruction;
    unsigned lane;             /* the first lane that made the access */
    struct value_pair address; /* for a tensor copy, the address of the map */
    bool completed;            /* the warp has waited for the data */

    /* All living lanes ran it together, so it precedes all that follows. */
    bool in_step;
    scoreboard_set scoreboard; /* the scoreboard that signals the data's arrival */
    uint32_t commit;           /* for an asynchronous copy, the number of its commit, from 1 */
};

/* Set the first two members, and zero the rest. */
struct opening {
    uint64_t end; /* the run stops before this instruction */
    /*
     * Whether the warp has exited. If it has not, it stands at `end`, and the run follows only
     * paths that the warp must have taken.
     */
    bool has_finished;

    struct first_access items[MOST_FIRST_ACCESSES];
    size_t count;
    uint32_t commits;
};

/* Takes note of an instruction that is about to run. */
void opening_note(struct opening *opening, const struct step *step, bool in_step);
