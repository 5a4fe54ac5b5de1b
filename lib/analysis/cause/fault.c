#include "analysis/cause/fault.h"

#include "analysis/cause/running.h"

/* What stopped a warp or an SM. Later values are stronger evidence of a bug. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_RUNNING,
    EVIDENCE_TRAP,
    EVIDENCE_SM,
    EVIDENCE_ASSERT,
    EVIDENCE_FAULT,
};

/*
 * The sort key for choosing between warps. It leaves out where a warp was scheduled, so that two
 * runs of a program choose alike.
 */
struct rank {
    enum evidence evidence;
    bool exact;
    bool dependent; /* its kernel only waits for the one before it */
    const char *kernel, *function;
    uint64_t exception, offset, device;
    uint32_t block[3], thread[3];
};

struct search {
    const struct dump *dump;
    struct program *program;
    struct grid_index grids;
    struct map dependents; /* see running_dependents_find */
    struct fault *fault;
    struct rank best;
    bool raised_here; /* a warp of the current SM has an exception */
    uint64_t stops;   /* warps and SMs counted so far */
    /*
     * Two counts for the current device: SMs that record an exception although none of their warps
     * does, and salvaged SMs of unknown id that have a warp with an exception. An SM of the second
     * kind may be the same as an SM of the first.
     */
    uint64_t lone_sms, unplaced_sms;
};

static void search_release(struct search *search)
{
    grid_index_release(&search->grids);
    map_release(&search->dependents);
}

/* Negative if `a` is to be chosen. */
static int rank_compare(const struct rank *a, const struct rank *b)
{
    const bool stopped = a->evidence != EVIDENCE_RUNNING;
    int order = compare_u64(b->evidence, a->evidence) ?: compare_u64(b->exact, a->exact);
    order = order ?: compare_u64(a->dependent, b->dependent) ?: name_compare(a->kernel, b->kernel);
    order = order ?: stopped ? name_compare(a->function, b->function) : 0;
    order = order ?: compare_u64(a->exception, b->exception);
    order = order
                ?: a->exact || a->exception == EXCEPTION_ASSERT ? compare_u64(a->offset, b->offset)
                                                                : 0;
    order = order ?: compare_u64(a->device, b->device);
    return order ?: triple_compare(a->block, b->block) ?: triple_compare(a->thread, b->thread);
}

static enum crash_kind kind_of(enum evidence evidence, uint64_t exception)
{
    if (evidence == EVIDENCE_RUNNING)
        return CRASH_SNAPSHOT;
    if (evidence == EVIDENCE_TRAP)
        return CRASH_TRAP;
    return exception == EXCEPTION_ASSERT ? CRASH_ASSERT : CRASH_FAULT;
}

/* The grid's kernel or, without a grid, the kernel in whose code the PC lies. */
static struct error *find_kernel(struct program *program, const struct place *place,
                                 const struct location *at, const struct location **kernel)
{
    TRY(program_locate_kernel(program, place, kernel));
    if ((*kernel)->function || !at || !at->function)
        return NULL;
    const struct symbol *owner = symbols_owner_of(&at->module->symbols, at->function);
    return owner->is_kernel ? program_locate(program, place, owner->address, kernel) : NULL;
}

static struct error *offer(struct search *search, const struct place *place, enum evidence evidence,
                           uint64_t exception)
{
    search->stops += evidence != EVIDENCE_RUNNING;
    if (evidence < search->best.evidence)
        return NULL;
    struct position at = {0};
    if (row_exists(&place->lane))
        TRY(position_of_lane(search->program, place, &at));
    if (!at.exact && (at.exact = place_error_pc(place, exception, &at.pc)))
        TRY(program_locate(search->program, place, at.pc, &at.location));
    const struct location *kernel;
    TRY(find_kernel(search->program, place, at.location, &kernel));

    struct rank rank = {
        .evidence = evidence,
        .exact = at.exact,
        .dependent = map_has(&search->dependents, grid_key(place)),
        .kernel = location_real_frame(kernel)->function,
        .function = at.location ? location_real_frame(at.location)->function : NULL,
        .exception = exception,
        .offset = at.location ? location_offset(at.location, at.pc) : 0,
        .device = row_get(&place->device, DEVICE_ID),
    };
    row_triple(&place->block, BLOCK_INDEX, rank.block);
    row_triple(&place->lane, LANE_THREAD, rank.thread);
    if (rank_compare(&rank, &search->best) >= 0)
        return NULL;
    search->best = rank;
    struct fault *fault = search->fault;
    fault->kind = kind_of(evidence, exception);
    fault->exception = exception;
    fault->place = *place;
    fault->kernel = kernel;
    fault->position = at;
    return NULL;
}

/*
 * Sets `place->lane` to the first lane with an exception, or else to the first lane. Active lanes
 * are preferred if the warp has faulted or trapped. A warp without lanes gets none.
 */
static struct error *choose_lane(const struct dump *dump, struct place *place)
{
    struct table lanes;
    TRY(table_open(dump, &place->warp, KIND_LANES, &lanes));
    const bool broken = row_get(&place->warp, WARP_BROKEN);
    unsigned best = 0;
    uint32_t chosen = 0;
    for (uint32_t number = 0; number < lanes.rows; number++) {
        TRY(table_read(&lanes, number, &place->lane));
        const bool raised = row_get(&place->lane, LANE_EXCEPTION);
        const unsigned score = 2U * raised + ((raised || broken) && lane_is_active(place));
        if (score > best) {
            best = score;
            chosen = number;
        }
    }
    place->lane = (struct row){0};
    return lanes.rows ? table_read(&lanes, chosen, &place->lane) : NULL;
}

static struct error *examine_warp(void *context, struct place *place)
{
    struct search *search = context;
    TRY(choose_lane(search->dump, place));
    uint64_t exception = row_get(&place->lane, LANE_EXCEPTION);
    /* The lanes that raised the exception may have exited, or be lost from a truncated dump. */
    if (!exception && row_has(&place->warp, WARP_ERROR_PC) && row_get(&place->sm, SM_EXCEPTION)) {
        exception = row_get(&place->sm, SM_EXCEPTION);
        place->lane = (struct row){0};
    }
    const enum evidence evidence = exception == EXCEPTION_ASSERT        ? EVIDENCE_ASSERT
                                   : exception                          ? EVIDENCE_FAULT
                                   : row_get(&place->warp, WARP_BROKEN) ? EVIDENCE_TRAP
                                                                        : EVIDENCE_RUNNING;
    search->raised_here |= exception != EXCEPTION_NONE;
    return offer(search, place, evidence, exception);
}

static struct error *examine_block(void *context, struct place *place)
{
    struct search *search = context;
    TRY(grid_index_resolve(&search->grids, place));
    return place_walk(search->dump, place, KIND_BLOCKS, KIND_WARPS, examine_warp, search);
}

static struct error *examine_sm(void *context, struct place *place)
{
    struct search *search = context;
    search->raised_here = false;
    TRY(place_walk(search->dump, place, KIND_SMS, KIND_BLOCKS, examine_block, search));
    const uint64_t exception = row_get(&place->sm, SM_EXCEPTION);
    search->unplaced_sms += search->raised_here && !row_has(&place->sm, SM_ID);
    if (!exception || search->raised_here)
        return NULL;
    search->lone_sms++;
    return offer(search, &(struct place){.device = place->device, .sm = place->sm}, EVIDENCE_SM,
                 exception);
}

static struct error *examine_device(void *context, struct place *place)
{
    struct search *search = context;
    const uint64_t before = search->stops;
    if (!row_exists(&search->fault->place.device))
        search->fault->place.device = place->device;
    search->lone_sms = search->unplaced_sms = 0;
    TRY(place_walk(search->dump, place, KIND_DEVICES, KIND_SMS, examine_sm, search));
    search->stops -= min_u64(search->lone_sms, search->unplaced_sms);
    search->fault->devices += search->stops > before;
    return NULL;
}

/* An SM's exception names no grid. If only one grid runs the kernel, that grid is assumed. */
static struct error *adopt_grid(const struct dump *dump, struct fault *fault)
{
    struct table grids;
    struct row row;
    uint32_t matches = 0;
    TRY(table_open(dump, &fault->place.device, KIND_GRIDS, &grids));
    for (uint32_t number = 0; number < grids.rows; number++) {
        TRY(table_read(&grids, number, &row));
        if (row_get(&row, GRID_ENTRY) == fault->kernel->address)
            fault->place.grid = matches++ ? (struct row){0} : row;
    }
    return NULL;
}

static struct error *classify_without_stop(const struct dump *dump, struct program *program,
                                           struct fault *fault)
{
    /* The fault may lie in the missing part of a damaged dump. */
    if ((dump->status != DUMP_OK && !dump->threads_salvaged) || !row_exists(&fault->place.device)) {
        *fault = (struct fault){.place.device = fault->place.device};
    } else if (fault->kind == CRASH_SNAPSHOT) {
        return NULL;
    } else {
        TRY(running_grid_find(dump, &fault->place));
        fault->kind = row_exists(&fault->place.grid) ? CRASH_SNAPSHOT : CRASH_IDLE;
    }
    return program_locate_kernel(program, &fault->place, &fault->kernel);
}

/* A snapshot is not named after a kernel that only waits for another. */
static struct error *pass_over_dependents(struct search *search)
{
    const struct place *chosen = &search->fault->place;
    TRY(running_dependents_find(search->program, chosen, &search->dependents));
    search->best.dependent = map_has(&search->dependents, grid_key(chosen));
    return search->best.dependent ? dump_walk(search->dump, KIND_DEVICES, examine_device, search)
                                  : NULL;
}

struct error *fault_locate(const struct dump *dump, struct program *program, struct fault *fault)
{
    *fault = (struct fault){0};
    SCOPED(search_release)
    struct search search = {.dump = dump, .program = program, .fault = fault};
    TRY(program_locate_kernel(program, &fault->place, &fault->kernel));
    TRY(grid_index_build(dump, &search.grids));
    TRY(dump_walk(dump, KIND_DEVICES, examine_device, &search));
    fault->warps = search.stops;
    if (fault->kind == CRASH_SNAPSHOT)
        TRY(pass_over_dependents(&search));
    if (!search.stops)
        return classify_without_stop(dump, program, fault);
    if (search.best.evidence == EVIDENCE_SM && fault->kernel->function)
        TRY(adopt_grid(dump, fault));
    TRY(place_find_context(dump, &fault->place));
    fault->address_limit = address_limit(&fault->place.context, fault->position.pc);
    return NULL;
}

struct error *fault_find(const struct dump *dump, struct program *program, struct fault *fault)
{
    return fault_find_with(dump, program, (struct trail_visitor){0}, fault);
}

struct error *fault_find_with(const struct dump *dump, struct program *program,
                              struct trail_visitor visitor, struct fault *fault)
{
    TRY(fault_locate(dump, program, fault));
    return crash_kind_is_a_stop(fault->kind) ? fault_diagnose(program, visitor, fault) : NULL;
}

const char *crash_kind_name(enum crash_kind kind)
{
    static const char *const names[] = {"unknown", "idle", "snapshot", "trap", "assert", "fault"};
    return names[kind];
}

const char *thread_basis_name(enum thread_basis basis)
{
    static const char *const names[] = {NULL, "warp", "inferred", "recorded"};
    return names[basis];
}

const char *fault_exception_name(const struct fault *fault, struct short_text *spare)
{
    return fault->exception ? field_name_of(fault->place.device.dump->layout->known[LANE_EXCEPTION],
                                            fault->exception, spare)
                            : NULL;
}
