#include "replay/opening.h"

static void note_waits(struct opening *opening, const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    const bool runs = sass_always_holds(&in->guard);
    const bool commits = runs && sass_commits_copies(in);
    const scoreboard_set partly = runs ? sass_partly_awaited_scoreboard(in) : 0;
    opening->commits += commits;
    VECTOR_EACH (access, opening) {
        const bool is_old =
            access->commit && access->commit + in->inputs[0].value <= opening->commits;
        const scoreboard_set awaited =
            (scoreboard_set)(sass_awaited_scoreboards(in) | (is_old ? partly : 0));
        access->completed |= access->in_step && access->scoreboard & awaited;
        if (commits && access->instruction->operation == OP_LDGSTS && !access->commit) {
            access->commit = opening->commits;
            access->scoreboard = sass_result_scoreboard(in);
        }
    }
}

static bool is_new_access(const struct opening *opening, const struct sass_instruction *in)
{
    const enum sass_space space = in->access.space;
    if (!in->access.kind || in->access.kind == SASS_PREFETCH ||
        (space != SASS_GLOBAL && space != SASS_GENERIC && space != SASS_TENSOR))
        return false;
    for (size_t i = 0; i < opening->count; i++)
        if (opening->items[i].instruction == in)
            return false;
    return opening->count < MOST_FIRST_ACCESSES;
}

void opening_note(struct opening *opening, const struct step *step, bool in_step)
{
    const struct sass_instruction *in = step->instruction;
    if (in_step)
        note_waits(opening, step);
    if (!is_new_access(opening, in))
        return;
    EACH_LANE_IN (lane, step->lanes) {
        /* An unknown value has no bits set, so this also skips lanes that may not have run. */
        if (!step_accesses(step, lane).bits)
            continue;
        const struct access access = step_access(step, lane);
        if (access.space == SPACE_GLOBAL || access.space == SPACE_NONE)
            opening->items[opening->count++] = (struct first_access){
                in, lane, access.address, .in_step = in_step,
                .scoreboard = instruction_gives_value(in) ? sass_result_scoreboard(in) : 0};
        return;
    }
}
