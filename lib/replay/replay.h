/*
 * Runs a warp again from its kernel's entry, to see what it gave one instruction and where that
 * came from. doc/internals/replay.md explains the method.
 */
#pragma once

#include "replay/check.h"
#include "replay/flow.h"
#include "replay/opening.h"

#define MOST_COORDINATES 5
#define MOST_ABSENT_ACCESSES 32

enum target_kind {
    TARGET_ACCESS, /* of memory */
    TARGET_ASSERT, /* the call that reports one */
    TARGET_JUMP,   /* through a register */
};

/* What one lane gave the target. */
struct pass_lane {
    struct value runs; /* true, or unknown: it may have been held back */
    /* The address; the target of a jump; for an assert, the condition that led there. */
    struct value_pair operand;
    enum address_space space; /* SPACE_NONE for a generic address that was unknown */
};

/* One time that some lanes came to the target. */
struct pass {
    lane_set lanes;
    struct pass_lane of[WARP_LANES];
    struct value extents[MOST_COORDINATES]; /* a tensor copy's coordinates; a bulk copy's count */
};

enum replay_outcome {
    REPLAY_AGREES,    /* with the dump's registers, as far as they can be compared */
    REPLAY_NO_LAUNCH, /* the dump lacks the grid, or its lanes do not fit it */
    REPLAY_DIFFERS,
    REPLAY_TOO_LONG,
};

enum lane_state {
    LANE_RUNNING,
    LANE_WAITING, /* for the others to come to a place where lanes join */
    LANE_ENDED,
};

struct lane_flow {
    uint64_t pc;
    unsigned depth;
    enum lane_state state;
    bool has_passed;           /* the target */
    struct value condition;    /* of its last branch that had one */
    uint32_t loaded_branches;  /* how many it has taken on values from memory */
    uint64_t remembered_state; /* a hash of its registers at one of those */
};

struct replay {
    struct thread_view view;
    struct disassembly code;
    struct warp warp;
    struct check check;
    const struct symbol *kernel;
    uint64_t target;
    enum target_kind target_kind;
    lane_set stopped_at_target; /* these never finished it */
    lane_set halting;           /* the run ends when one of these is about to run the target */

    /* Of the last run. */
    enum replay_outcome outcome;
    VECTOR(struct pass) passes;
    lane_set lanes;
    struct lane_flow flows[WARP_LANES];
    lane_set unfollowed; /* may have come to the target more often than `passes` shows */
    /* The first address, of each other instruction, that lies in no memory of the dump. */
    struct {
        uint64_t pc;
        struct value_pair address;
    } absent[MOST_ABSENT_ACCESSES];
    size_t absent_count;
    bool touched_dump; /* some address did lie there */

    uint64_t most_work;      /* of a run that is checked; LIMIT_REPLAY_WORK unless it is changed */
    uint64_t work_left;      /* in instructions of one lane */
    struct opening *opening; /* only during replay_run_opening */
    VECTOR(struct crossing) crossings;
    struct map crossing_index;
};

/* `target` is an address in `module`. The replay borrows `program`. */
struct error *replay_open(struct program *program, const struct place *place, struct module *module,
                          uint64_t target, enum target_kind kind, struct replay **replay);
void replay_close(struct replay *replay);
DEFINE_OWNED(replay_close, struct replay)

/* Turns to another warp of the same grid. */
void replay_move(struct replay *replay, const struct place *place);

/* Runs the warp of the place, and checks it against the dump. */
struct error *replay_run(struct replay *replay, lane_set traced);

/*
 * Runs these lanes of a warp that the dump does not hold, with what is left of `work_left`. If they
 * lack a value, which a shuffle or a vote may take from the others, it runs the whole warp.
 */
struct error *replay_run_unchecked(struct replay *replay, struct warp_identity identity,
                                   lane_set lanes, lane_set traced);

/*
 * Runs the warp of the place, without global memory and unchecked, until `lane` first comes to the
 * target. If it `arrived`, `warp.slots` has its registers at that moment.
 */
struct error *replay_run_until(struct replay *replay, unsigned lane, bool *arrived);

/* Runs any warp of the grid, unchecked and with what is left of `work_left`, to fill `opening`. */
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
