/*
 * The start of a warp's run: the first access that each instruction made to global memory, and
 * whether the warp went on to wait for its data. This is how other warps bear witness to a pointer.
 */
#pragma once

#include "replay/execute.h"
#include "sass/scoreboards.h"

#define MOST_FIRST_ACCESSES 96

struct first_access {
    const struct sass_instruction *instruction;
    unsigned lane;             /* the first that made it */
    struct value_pair address; /* of a tensor copy, that of the map */
    bool completed;            /* the warp has waited for the data */

    bool in_step;              /* all living lanes were there, so it came before all that follows */
    scoreboard_set scoreboard; /* that tells when the data has come */
    uint32_t commit;           /* of an asynchronous copy: which commit took it, from 1 */
};

/* Set the first two members, and zero the rest. */
struct opening {
    uint64_t end; /* the run stops before this instruction */
    /* The warp has exited. If not, it stands at `end`, and the run takes only ways that it must
     * have. */
    bool has_finished;

    struct first_access items[MOST_FIRST_ACCESSES];
    size_t count;
    uint32_t commits;
};

/* Takes note of an instruction that is about to run. */
void opening_note(struct opening *opening, const struct step *step, bool in_step);
