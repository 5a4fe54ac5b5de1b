#include "buffers/fit.h"

#include "buffers/gather.h"
#include "state/address.h"
#include "state/params.h"

/*
 * A process's mappings lie at a random place above this address. Memory pools lie below it, at the
 * same addresses in every run.
 */
#define LOWEST_RANDOM_ADDRESS GIB(1024)

/* Under a debugger nothing is random, and the mappings start just below the stack. */
#define UNRANDOMISED_MAPPINGS UINT64_C(0x7fff00000000)

/* Mappings grow downwards from the code. A value further below it than this is not a pointer. */
#define FURTHEST_POINTER GIB(256)

/* How far a buffer may lie from all the mappings that the dump shows. */
#define MARGIN GIB(8)

/*
 * How many buffers must overrun their allocation to rule out a file. A single tensor may claim more
 * than was allocated.
 */
#define FEWEST_CUT_BUFFERS 3

struct pointer {
    uint64_t address;
};

typedef VECTOR(struct pointer) pointer_set;

/* Addresses that the dump shows its process to have used, even if it captured no memory. */
struct landmarks {
    pointer_set entries;   /* of kernels */
    pointer_set arguments; /* each word of their parameters */
    struct span mappings;  /* empty if it shows none */
    /* A parameter points into captured memory, so live buffers should be captured too. */
    bool arguments_captured;
};

static void landmarks_release(struct landmarks *landmarks)
{
    free(landmarks->entries.items);
    free(landmarks->arguments.items);
}

static void add_mapping(struct span *mappings, uint64_t address)
{
    if (address < LOWEST_RANDOM_ADDRESS)
        return;
    mappings->start = mappings->start ? min_u64(mappings->start, address) : address;
    mappings->end = max_u64(mappings->end, address);
}

static struct error *add_context(void *context, struct place *place)
{
    struct landmarks *landmarks = context;
    add_mapping(&landmarks->mappings, windows_of(&place->context).shared);
    add_mapping(&landmarks->mappings, windows_of(&place->context).local);
    return NULL;
}

static struct error *add_grid(void *context, struct place *place)
{
    struct landmarks *landmarks = context;
    const uint64_t entry = row_get(&place->grid, GRID_ENTRY);
    SCOPED(buffer_release) struct buffer block = {0};
    TRY(params_load_block(place, &block));
    add_mapping(&landmarks->mappings, entry);
    for (size_t at = 0; at + sizeof(uint64_t) <= block.size; at += sizeof(uint64_t)) {
        const uint64_t word = load_u64(block.data + at);
        if (entry - word < FURTHEST_POINTER)
            add_mapping(&landmarks->mappings, word);
        if (word && landmarks->arguments.count < LIMIT_TABLE_ROWS)
            TRY(VECTOR_PUSH(&landmarks->arguments, (struct pointer){word}));
    }
    return entry ? VECTOR_PUSH(&landmarks->entries, (struct pointer){entry}) : NULL;
}

static int compare_pointers(const void *a, const void *b)
{
    return compare_u64(((const struct pointer *)a)->address, ((const struct pointer *)b)->address);
}

static struct error *landmarks_find(const struct dump *dump, struct landmarks *landmarks)
{
    TRY(dump_walk(dump, KIND_CONTEXTS, add_context, landmarks));
    TRY(dump_walk(dump, KIND_GRIDS, add_grid, landmarks));
    VECTOR_EACH (region, &dump->regions) {
        add_mapping(&landmarks->mappings, region->address);
        add_mapping(&landmarks->mappings, region_end(region));
    }
    VECTOR_EACH (argument, &landmarks->arguments)
        landmarks->arguments_captured |= dump_region_at(dump, argument->address) != NULL;
    VECTOR_SORT(&landmarks->entries, compare_pointers);
    VECTOR_SORT(&landmarks->arguments, compare_pointers);
    return NULL;
}

static bool any_within(const pointer_set *set, struct span span)
{
    const size_t rank = VECTOR_RANK(set, address, span.end - 1);
    return rank && span_holds(span, set->items[rank - 1].address);
}

static uint64_t distance_between(struct span a, struct span b)
{
    const uint64_t start = max_u64(a.start, b.start), end = min_u64(a.end, b.end);
    return start > end ? start - end : 0;
}

struct evidence {
    const struct gpu_buffer *over_code;
    bool argument_at_start, in_use;
    bool random_in_use; /* in use, at an address that another run would not have */
    bool any_random, near;
    uint64_t cut; /* live buffers that run out of a region into memory that is not there */
};

static void weigh(const struct dump *dump, const struct landmarks *landmarks,
                  const struct gpu_buffer *buffer, struct evidence *evidence)
{
    const struct span span = gpu_buffer_span(buffer);
    const bool live = !gpu_buffer_is_freed(buffer);
    const bool in_region = dump_region_at(dump, span.start);
    if (live && any_within(&landmarks->entries, span))
        evidence->over_code = buffer;
    evidence->argument_at_start |=
        any_within(&landmarks->arguments, (struct span){buffer->address, buffer->address + 1});
    const bool in_use = in_region || any_within(&landmarks->arguments, span);
    evidence->in_use |= in_use;
    evidence->random_in_use |= in_use && span.start >= LOWEST_RANDOM_ADDRESS &&
                               landmarks->mappings.end < UNRANDOMISED_MAPPINGS;
    evidence->cut += live && in_region && !span_is_captured(dump, span);
    evidence->any_random |= span.start >= LOWEST_RANDOM_ADDRESS;
    evidence->near |= !(live && landmarks->arguments_captured) &&
                      distance_between(span, landmarks->mappings) <= MARGIN;
}

static struct error *judge(const struct evidence *evidence, const struct landmarks *landmarks)
{
    if (evidence->over_code)
        return error_new(ERROR_FOREIGN, "its buffer at 0x%" PRIx64 " lies over a kernel's code",
                         evidence->over_code->address);
    if (evidence->argument_at_start)
        return NULL;
    if (evidence->cut >= FEWEST_CUT_BUFFERS)
        return error_new(ERROR_FOREIGN,
                         "%" PRIu64 " of its buffers run off the end of an allocation, and no "
                         "parameter points to the start of any",
                         evidence->cut);
    if (evidence->in_use || evidence->near || !evidence->any_random || !landmarks->mappings.start)
        return NULL;
    return error_new(
        ERROR_FOREIGN,
        "no parameter points into its buffers, and none of them lies in this process's memory");
}

static struct error *check_addresses(const struct buffer_list *list, const struct dump *dump,
                                     bool *confirmed)
{
    SCOPED(landmarks_release) struct landmarks landmarks = {0};
    TRY(landmarks_find(dump, &landmarks));
    struct evidence evidence = {0};
    VECTOR_EACH (buffer, &list->buffers)
        weigh(dump, &landmarks, buffer, &evidence);
    *confirmed = evidence.random_in_use || !list->buffers.count;
    return error_at(judge(&evidence, &landmarks), "%s is from another run", list->path);
}

struct error *buffer_list_check_fit(const struct buffer_list *list, const struct dump *dump,
                                    enum buffers_source source, bool *confirmed)
{
    struct buffers_tie own;
    TRY(tie_of_dump(dump, &own));
    const enum tie_match match = tie_compare(&list->tie, &own);
    if (match == TIE_OTHER && source > BUFFERS_NAMED)
        return error_new(ERROR_FOREIGN, "%s is from another run: it was written for another dump",
                         list->path);
    *confirmed = source == BUFFERS_FROM_PROCESS ||
                 (match == TIE_SAME && !list->tie.assumed && source != BUFFERS_BORROWED);
    if (*confirmed)
        return NULL;
    TRY(check_addresses(list, dump, confirmed));
    if (*confirmed || source != BUFFERS_BORROWED)
        return NULL;
    return error_new(
        ERROR_FOREIGN,
        "%s may be from another run: its name is not quite this dump's, and nothing in the dump confirms it; --buffers uses it all the same",
        list->path);
}
