/* The instructions whose result depends on which lane runs them, or on the other lanes. */
#include "replay/execute.h"

#include "state/operands.h"

static struct value special(const struct warp *warp, unsigned lane, unsigned number)
{
    uint32_t thread[3], bits;
    const struct thread_identity identity = {
        .lane = lane,
        .thread = warp_thread_index(warp, lane, thread) ? thread : NULL,
        .block = warp->identity.block,
        .cluster_dim = warp->constants.launch.cluster,
        .windows = warp->memory.view->windows,
    };
    if (special_register_read(&identity, number, &bits))
        return value_of(bits);
    /* A window whose start is unknown may be that of the stack. */
    return number == SR_SWINHI ? UNKNOWN_VALUE : value_with(value_of(0), VALUE_UNKNOWN);
}

struct error *step_read_special(const struct step *step, unsigned lane)
{
    const struct sass_instruction *in = step->instruction;
    const unsigned number = in->inputs[0].number;
    struct value value = special(step->warp, lane, number);
    /* Arithmetic on a value is traced only if it has an origin. */
    const struct node node = {.value = value,
                              .kind = NODE_SPECIAL,
                              .lane = (uint8_t)step_tracer(step, lane).lane,
                              .special = (uint8_t)number};
    if (number != SR_ZERO && value_is_known(value))
        value = graph_add(&step->warp->graph, node, NULL);
    step_write(step, lane, 0, 0, value);
    if (in->outputs[0].words == 2)
        step_write(step, lane, 0, 1, number == SR_ZERO ? value : UNKNOWN_VALUE);
    return NULL;
}

/*
 * Sets the lane that a shuffle reads from. If the requested lane is out of bounds, a lane reads
 * from itself, and the result is false.
 */
static bool shuffle_source(const struct sass_instruction *in, unsigned lane, uint32_t asked,
                           uint32_t bounds, unsigned *source)
{
    const int own = (int)lane, step = asked % WARP_LANES, segment = bounds >> 8 & 31;
    const int bound = (own & segment) | ((int)(bounds & 31) & ~segment);
    const int other = sass_has(in, MOD_UP)     ? own - step
                      : sass_has(in, MOD_DOWN) ? own + step
                      : sass_has(in, MOD_BFLY) ? own ^ step
                                               : (own & segment) | (step & ~segment);
    const bool inside = sass_has(in, MOD_UP) ? other >= bound : other <= bound;
    *source = inside ? (unsigned)other : lane;
    return inside;
}

struct error *step_shuffle(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    struct value offered[WARP_LANES];
    EACH_LANE_IN (lane, step->lanes)
        TRY(warp_read(step->warp, lane, &in->inputs[0], 0, &offered[lane]));
    EACH_LANE_IN (lane, step->lanes) {
        struct value asked, bounds;
        unsigned source;
        TRY(warp_read(step->warp, lane, &in->inputs[1], 0, &asked));
        TRY(warp_read(step->warp, lane, &in->inputs[2], 0, &bounds));
        const bool inside = shuffle_source(in, lane, asked.bits, bounds.bits, &source);
        const bool known = value_is_known(asked) && value_is_known(bounds);
        const bool present = known && step->lanes & lane_bit(source);
        step_write(step, lane, 0, 0,
                   present ? value_with(offered[source], asked.flags) : UNKNOWN_VALUE);
        step_write(step, lane, 1, 0, known ? value_of(inside) : UNKNOWN_VALUE);
    }
    return NULL;
}

/* Lanes that may or may not be among those that run the instruction. */
static lane_set doubtful_lanes(const struct step *step)
{
    lane_set doubtful = step->warp->uncertain;
    EACH_LANE_IN (lane, step->lanes)
        if (!value_is_known(step->warp->guards[lane]))
            doubtful |= lane_bit(lane);
    return doubtful;
}

struct error *step_vote(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    lane_set doubtful = doubtful_lanes(step), yes = 0;
    unsigned flags = 0;
    EACH_LANE_IN (lane, step->lanes) {
        const struct value vote = warp_predicate(step->warp, lane, &in->inputs[0]);
        doubtful |= value_is_known(vote) ? 0 : lane_bit(lane);
        yes |= vote.bits ? lane_bit(lane) : 0;
        flags |= vote.flags & ~(unsigned)VALUE_UNKNOWN;
    }
    const bool some = yes & ~doubtful, not_all = step->lanes & ~yes & ~doubtful;
    const bool result = sass_has(in, MOD_ANY)   ? some
                        : sass_has(in, MOD_ALL) ? !not_all
                                                : some != not_all;
    const bool decided = !doubtful || (result == sass_has(in, MOD_ANY) && (result || not_all) &&
                                       !sass_has(in, MOD_EQ));
    EACH_LANE_IN (lane, step->lanes) {
        step_write(step, lane, 0, 0, doubtful ? UNKNOWN_VALUE : value_with(value_of(yes), flags));
        step_write(step, lane, 1, 0, decided ? value_with(value_of(result), flags) : UNKNOWN_VALUE);
    }
    return NULL;
}

struct error *step_match(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    struct value_pair keys[WARP_LANES] = {0};
    unsigned flags = doubtful_lanes(step) ? VALUE_UNKNOWN : 0;
    EACH_LANE_IN (lane, step->lanes) {
        TRY(warp_read(step->warp, lane, &in->inputs[0], 0, &keys[lane].low));
        if (in->inputs[0].words == 2)
            TRY(warp_read(step->warp, lane, &in->inputs[0], 1, &keys[lane].high));
        flags |= (unsigned)keys[lane].low.flags | keys[lane].high.flags;
    }
    EACH_LANE_IN (lane, step->lanes) {
        lane_set peers = 0;
        EACH_LANE_IN (other, flags & VALUE_UNKNOWN ? 0 : step->lanes)
            peers |= pair_bits(keys[other]) == pair_bits(keys[lane]) ? lane_bit(other) : 0;
        const bool all = peers == step->lanes;
        step_write(step, lane, 0, 0,
                   value_with(value_of(all || sass_has(in, MOD_ANY) ? peers : 0), flags));
        step_write(step, lane, 1, 0, value_with(value_of(all), flags));
    }
    return NULL;
}

struct error *step_reduce(const struct step *step)
{
    const struct sass_instruction *in = step->instruction;
    const unsigned first = first_lane(step->lanes);
    struct value result = UNKNOWN_VALUE;
    EACH_LANE_IN (lane, doubtful_lanes(step) ? 0 : step->lanes) {
        struct value own;
        TRY(warp_read(step->warp, lane, &in->inputs[0], 0, &own));
        result = lane == first ? own
                               : value_reduce((struct tracer){&step->warp->graph, WHOLE_WARP}, in,
                                              result, own);
    }
    step_write(step, first, 0, 0, result);
    return NULL;
}

/*
 * In every dump seen, the GPU elects the first lane. If it elected another, the check would notice.
 */
struct error *step_elect(const struct step *step)
{
    lane_set standing = 0;
    bool known = true;
    EACH_LANE_IN (lane, step->lanes) {
        const struct value stands = warp_predicate(step->warp, lane, &step->instruction->inputs[0]);
        known &= value_is_known(stands) && value_is_known(step->warp->guards[lane]);
        standing |= stands.bits ? lane_bit(lane) : 0;
    }
    known &= standing != 0;
    EACH_LANE_IN (lane, step->lanes) {
        step_write(step, lane, 0, 0, known ? value_of(first_lane(standing)) : UNKNOWN_VALUE);
        step_write(step, lane, 1, 0,
                   known ? value_of(lane == first_lane(standing)) : UNKNOWN_VALUE);
    }
    return NULL;
}
