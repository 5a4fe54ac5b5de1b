/*
 * Runs a warp again from its kernel's entry, to find the operand that it gave one instruction, the
 * target, and where that operand came from. doc/internals/replay.md explains the method.
 */
#pragma once

#include "replay/check.h"
#include "replay/flow.h"
#include "replay/opening.h"

#define MOST_COORDINATES 5
#define MOST_ABSENT_ACCESSES 32

enum target_kind {
    TARGET_ACCESS, /* an access to memory */
    TARGET_ASSERT, /* the call that reports a failed assert */
    TARGET_JUMP,   /* a jump through a register */
};

/* What one lane gave the target. */
struct pass_lane {
    struct value runs; /* true, or unknown if a predicate may have disabled the lane */
    /* The address; the target of a jump; for an assert, the condition that led there. */
    struct value_pair operand;
    enum address_space space; /* SPACE_NONE for a generic address that was unknown */
};

/* A pass is one arrival of some lanes at the target. */
struct pass {
    lane_set lanes;
    struct pass_lane of[WARP_LANES];
    struct value extents[MOST_COORDINATES]; /* a tensor copy's coordinates; a bulk copy's count */
};

enum replay_outcome {
    REPLAY_AGREES,    /* it matches the dump's registers, as far as they can be compared */
    REPLAY_NO_LAUNCH, /* the dump lacks the grid, or its lanes do not fit it */
    REPLAY_DIFFERS,
    REPLAY_TOO_LONG,
};

enum lane_state {
    LANE_RUNNING,
    LANE_WAITING, /* for other lanes to reach the point where they reconverge */
    LANE_ENDED,
};

struct lane_flow {
    uint64_t pc;
    unsigned depth;
    enum lane_state state;
    bool has_passed;          /* the lane has come to the target */
    struct value condition;   /* the condition of the lane's last conditional branch */
    uint32_t loaded_branches; /* how many of its branches depended on values from memory */

    /* A hash of its registers at one such branch, to detect a spin loop. */
    uint64_t remembered_state;
};

struct replay {
    struct thread_view view;
    struct disassembly code;
    struct warp warp;
    struct check check;
    const struct symbol *kernel;
    uint64_t target;
    enum target_kind target_kind;
    lane_set stopped_at_target; /* lanes that stopped at the target and never completed it */

    /* The run ends when one of these lanes is about to run the target. */
    lane_set halting;

    /* The results of the last run. */
    enum replay_outcome outcome;
    VECTOR(struct pass) passes;
    lane_set lanes;
    struct lane_flow flows[WARP_LANES];
    lane_set unfollowed; /* lanes that may have come to the target more often than `passes` shows */
    /* For each instruction other than the target, its first address that the dump does not hold. */
    struct {
        uint64_t pc;
        struct value_pair address;
    } absent[MOST_ABSENT_ACCESSES];
    size_t absent_count;
    bool touched_dump; /* some such instruction accessed memory that the dump holds */

    uint64_t most_work;      /* the budget of a checked run; LIMIT_REPLAY_WORK by default */
    uint64_t work_left;      /* one unit is one instruction in one lane */
    struct opening *opening; /* only during replay_run_opening */
    VECTOR(struct crossing) crossings;
    struct map crossing_index;
};

/* Opens a replay, which borrows `program`. `target` is an address in `module`. */
struct error *replay_open(struct program *program, const struct place *place, struct module *module,
                          uint64_t target, enum target_kind kind, struct replay **replay);
void replay_close(struct replay *replay);
DEFINE_OWNED(replay_close, struct replay)

/* Switches the replay to another warp of the same grid. */
void replay_move(struct replay *replay, const struct place *place);

/*
 * Runs the warp, checks it against the dump, and sets `outcome`. Only the `traced` lanes get nodes
 * in the graph.
 */
struct error *replay_run(struct replay *replay, lane_set traced);

/*
 * Runs some lanes of a warp that the dump does not hold, within the remaining `work_left`. If a
 * value that they give the target is unknown, the whole warp is run, because a shuffle or a vote
 * may supply that value from other lanes.
 */
struct error *replay_run_unchecked(struct replay *replay, struct warp_identity identity,
                                   lane_set lanes, lane_set traced);

/*
 * Runs the warp, unchecked and without global memory, until `lane` first comes to the target. If
 * `*arrived` is set, `warp.slots` holds the lane's registers at that moment.
 */
struct error *replay_run_until(struct replay *replay, unsigned lane, bool *arrived);

/* Fills `opening` by running any warp of the grid, unchecked and within `work_left`. */
struct error *replay_run_opening(struct replay *replay, struct warp_identity identity,
                                 struct opening *opening);

/* Runs lane 0 through the instructions just before the target, from unknown registers. */
struct error *replay_run_approach(struct replay *replay);

/* How sure it is that a lane was in a pass before the warp stopped. */
enum presence {
    PRESENCE_NONE,
    PRESENCE_POSSIBLE,
    PRESENCE_CERTAIN,
};

enum presence replay_presence(const struct replay *replay, size_t pass, unsigned lane);
