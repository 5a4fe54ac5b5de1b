#include "analysis/hang/reachability.h"

/* How many instructions a search may look at. */
#define SHORT_SEARCH 512
#define LONG_SEARCH 65536

struct visit {
    uint64_t address;
    uint64_t origin; /* the start that it was reached from */
};

/* A breadth-first search. It steps over calls. */
struct search {
    VECTOR(struct visit) queue;
    struct map seen;
    uint64_t origin; /* of the first instruction that passes the test; 0 if none does */
    bool incomplete; /* some path could not be followed */
};

static void search_release(struct search *search)
{
    free(search->queue.items);
    map_release(&search->seen);
}

static struct error *enqueue(struct search *search, uint64_t address, uint64_t origin)
{
    if (map_has(&search->seen, map_key(address, 0)))
        return NULL;
    TRY(map_put(&search->seen, map_key(address, 0), 0));
    return VECTOR_PUSH(&search->queue, (struct visit){address, origin});
}

static struct error *search_run(struct search *search, struct disassembly *code,
                                instruction_test *test, uint64_t argument, size_t most)
{
    for (size_t i = 0; i < min_u64(search->queue.count, most); i++) {
        const struct visit at = search->queue.items[i];
        const struct sass_instruction *instruction;
        TRY(disassembly_instruction(code, at.address, &instruction));
        if (!instruction || instruction->known == SASS_UNKNOWN) {
            search->incomplete = true;
            continue;
        }
        if (test(instruction, argument)) {
            search->origin = at.origin;
            return NULL;
        }
        const enum sass_flow flow = instruction->flow;
        search->incomplete |= flow == SASS_CALL || flow == SASS_INDIRECT || flow == SASS_RETURN;
        if (flow == SASS_NEXT || flow == SASS_CALL || instruction->conditional)
            TRY(enqueue(search, at.address + SASS_SIZE, at.origin));
        if (flow == SASS_BRANCH)
            TRY(enqueue(search, instruction->target, at.origin));
    }
    search->incomplete |= search->queue.count > most;
    return NULL;
}

static bool is_at(const struct sass_instruction *instruction, uint64_t address)
{
    return instruction->address == address;
}

struct error *reach_soon(struct disassembly *code, uint64_t from, uint64_t to, bool *reaches)
{
    SCOPED(search_release) struct search search = {0};
    TRY(enqueue(&search, from, from) ?: search_run(&search, code, is_at, to, SHORT_SEARCH));
    *reaches = search.origin != 0;
    return NULL;
}

struct error *reach_sooner_by_jump(struct disassembly *code, const struct sass_instruction *branch,
                                   bool *sooner)
{
    SCOPED(search_release) struct search search = {0};
    const uint64_t next = branch->address + SASS_SIZE;
    TRY(enqueue(&search, next, next) ?: enqueue(&search, branch->target, branch->target));
    TRY(search_run(&search, code, is_at, branch->address, SHORT_SEARCH));
    *sooner = search.origin == branch->target;
    return NULL;
}

struct error *reach_may_meet(struct disassembly *code, uint64_t from, instruction_test *test,
                             uint64_t argument, bool *may)
{
    SCOPED(search_release) struct search search = {0};
    TRY(enqueue(&search, from, from) ?: search_run(&search, code, test, argument, LONG_SEARCH));
    *may = search.origin || search.incomplete;
    return NULL;
}

void loop_index_release(struct loop_index *index)
{
    VECTOR_EACH (loops, &index->lists)
        free(loops->items);
    free(index->lists.items);
    map_release(&index->by_listing);
}

static struct error *find_loops(const struct listing *listing, loop_list *loops)
{
    for (size_t offset = 0; offset < listing->count * SASS_SIZE; offset += SASS_SIZE) {
        struct sass_instruction branch;
        sass_decode(listing->architecture, listing->bytes.data + offset, listing->address + offset,
                    &branch);
        if (branch.flow != SASS_BRANCH || branch.target > branch.address ||
            branch.target < listing->address)
            continue;
        struct loop loop = {branch.target, branch.address};
        while (loops->count && loops->items[loops->count - 1].last >= loop.first)
            loop.first = min_u64(loop.first, loops->items[--loops->count].first);
        TRY(VECTOR_PUSH(loops, loop));
    }
    return NULL;
}

struct error *loop_index_find(struct loop_index *index, struct disassembly *code, uint64_t address,
                              uint64_t *start)
{
    struct listing *listing;
    *start = 0;
    TRY(disassembly_listing(code, address, &listing));
    if (!listing)
        return NULL;
    const struct hash128 key = map_key((uintptr_t)code->module, listing->address);
    size_t number = index->lists.count;
    if (!map_get(&index->by_listing, key, &number)) {
        TRY(VECTOR_PUSH(&index->lists, (loop_list){0}) ?: map_put(&index->by_listing, key, number));
        TRY(find_loops(listing, &index->lists.items[number]));
    }
    const loop_list *loops = &index->lists.items[number];
    const size_t rank = VECTOR_RANK(loops, first, address);
    if (rank && address <= loops->items[rank - 1].last)
        *start = loops->items[rank - 1].first;
    return NULL;
}
