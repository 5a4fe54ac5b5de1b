#include "analysis/crash.h"

/* Changing what goes into a signature, or how it is hashed, needs a new version. */
#define SIGNATURE_VERSION "v1"

/* The grid statuses of a kernel that has started and not ended. */
#define GRID_ACTIVE 2
#define GRID_SLEEPING 3

struct census {
    struct crash *crash;
    struct grid_index grids;
    struct map seen; /* names */
};

static void census_release(struct census *census)
{
    grid_index_release(&census->grids);
    map_release(&census->seen);
}

static struct error *count_kernel(struct census *census, const struct place *place)
{
    const struct location *entry;
    TRY(program_locate_kernel(census->crash->program, place, &entry));
    const char *name = location_real_frame(entry)->function;
    if (!name)
        return NULL;
    const struct hash128 key = hash128_chain_text(map_key(0, 0), name);
    if (map_has(&census->seen, key))
        return NULL;
    TRY(map_put(&census->seen, key, 0));
    return string_list_add(&census->crash->running, name);
}

static struct error *count_block(void *context, struct place *place)
{
    struct census *census = context;
    TRY(grid_index_resolve(&census->grids, place));
    return count_kernel(census, place);
}

/* A kernel that waits for its children, or is between blocks, has no threads in the dump. */
static struct error *count_grid(void *context, struct place *place)
{
    struct census *census = context;
    struct fault *fault = &census->crash->fault;
    const uint64_t status = row_get(&place->grid, GRID_STATUS);
    if (status != GRID_ACTIVE && status != GRID_SLEEPING)
        return NULL;
    if (fault->kind == CRASH_IDLE) {
        fault->kind = CRASH_SNAPSHOT;
        fault->place = *place;
        TRY(program_locate_kernel(census->crash->program, place, &fault->kernel));
    }
    return count_kernel(census, place);
}

static struct error *list_running_kernels(struct crash *crash)
{
    SCOPED(census_release) struct census census = {.crash = crash};
    TRY(grid_index_build(crash->dump, &census.grids));
    TRY(dump_walk(crash->dump, KIND_BLOCKS, count_block, &census));
    TRY(dump_walk(crash->dump, KIND_GRIDS, count_grid, &census));
    string_list_sort(&crash->running);
    return NULL;
}

static void add_line(struct buffer *text, const char *line)
{
    buffer_printf(text, "%s\n", line ?: "");
}

static struct error *sign(struct crash *crash)
{
    const struct fault *fault = &crash->fault;
    SCOPED(buffer_release) struct buffer text = {0};
    struct label spare;
    add_line(&text, crash_kind_name(fault->kind));
    if (fault_is_a_stop(fault)) {
        add_line(&text, fault_exception_name(fault, &spare));
        add_line(&text, crash->kernel);
        add_line(&text, fault->location ? location_real_frame(fault->location)->function : NULL);
    }
    VECTOR_EACH (kernel, &crash->running)
        add_line(&text, *kernel);
    TRY(buffer_check(&text));
    crash->signature = label_printf(SIGNATURE_VERSION "-%016" PRIx64, hash64(text.data, text.size));
    if (fault_is_a_stop(fault) && fault->location && fault->location->function)
        crash->site = label_printf("%s+0x%" PRIx64, crash->signature.text,
                                   location_offset(fault->location, fault->pc));
    return NULL;
}

static struct error *read_details(struct crash *crash)
{
    const struct fault *fault = &crash->fault;
    const struct position start = {fault->pc, fault->pc_exact, fault->after_trap, fault->first_call,
                                   fault->location};
    crash->kernel = location_real_frame(fault->kernel)->function;
    crash->kernel_symbol = fault->kernel->function ? fault->kernel->function->name : NULL;
    if (fault->location)
        TRY(stack_read_from(crash->program, &fault->place, &start, &crash->frames));
    if (fault->exception && fault->exception == row_get(&fault->place.sm, SM_EXCEPTION))
        TRY(row_copy_string(&fault->place.sm, SM_MESSAGE, &crash->message));
    TRY(params_read(crash->program, &fault->place, &crash->params));
    return assertion_read(crash->program, fault, &crash->assertion);
}

struct error *crash_analyse(struct dump *dump, struct crash **crash)
{
    OWNED(crash_free) struct crash *found = NULL;
    TRY(ALLOC(&found, 1));
    found->dump = dump;
    TRY(program_open(dump, &found->program));
    TRY(fault_find(dump, found->program, &found->fault));
    if (found->fault.kind == CRASH_SNAPSHOT || found->fault.kind == CRASH_IDLE)
        TRY(list_running_kernels(found));
    TRY(read_details(found));
    TRY(sign(found));
    *crash = TAKE(found);
    return NULL;
}

void crash_free(struct crash *crash)
{
    if (!crash)
        return;
    assertion_release(&crash->assertion);
    params_release(&crash->params);
    string_list_release(&crash->running);
    free(crash->frames.items);
    free(crash->message);
    program_close(crash->program);
    free(crash);
}
