/*
 * replay_warps DUMP: replays the warps of a dump, whether or not they faulted, and prints a line
 * for each: how it came out, and how much work it took.
 */
#include "analysis/cause/fault.h"
#include "pack/format/reader.h"
#include "replay/replay.h"
#include "state/open.h"

#include <stdio.h>

#define MOST_WARPS 48

struct walk {
    struct program *program;
    struct grid_index grids;
    struct fault fault;
    unsigned warps;
};

static struct error *replay_warp(void *context, struct place *place)
{
    static const char *const outcomes[] = {"agrees", "no-launch", "differs", "too-long"};
    struct walk *walk = context;
    const struct position *at = &walk->fault.position;
    if (walk->warps++ >= MOST_WARPS || !at->location || !at->location->module)
        return NULL;
    OWNED(replay_close) struct replay *replay = NULL;
    TRY(grid_index_resolve(&walk->grids, place));
    TRY(replay_open(walk->program, place, at->location->module, at->pc, TARGET_ACCESS, &replay));
    TRY(replay_run(replay, UINT32_MAX));
    printf("%s %" PRIu64 "\n", outcomes[replay->outcome], LIMIT_REPLAY_WORK - replay->work_left);
    return NULL;
}

static struct error *replay_warps(const char *path)
{
    OWNED(layout_free) struct layout *layout = NULL;
    OWNED(dump_close) struct dump *dump = NULL;
    OWNED(program_close) struct program *program = NULL;
    TRY(layout_load(NULL, &layout) ?: dump_open_path(path, layout, &dump));
    TRY(program_open(dump, &program));
    struct walk walk = {program};
    TRY(fault_locate(dump, program, &walk.fault));
    struct error *error =
        grid_index_build(dump, &walk.grids) ?: dump_walk(dump, KIND_WARPS, replay_warp, &walk);
    grid_index_release(&walk.grids);
    return error;
}

int main(int count, char **words)
{
    pack_register();
    OWNED(error_free)
    struct error *error =
        count == 2 ? replay_warps(words[1]) : error_new(ERROR_USAGE, "give a dump");
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
