#include "replay/memory.h"

/*
 * A pack is decompressed a frame at a time, so the cost of reading is counted in chunks of this
 * size.
 */
#define CHUNK_BYTES MIB(1)

/* Choices for value_permute. */
#define LOW_WORD_AS_IT_IS 0x3210U
#define HIGH_BYTE 4U
#define SIGN_OF 8U

struct cell {
    struct value value;
    uint32_t age;
    uint32_t last_stored; /* the graph's node count at the last store */
    uint8_t filled;       /* a bit for each byte */
};

void memory_release(struct memory *memory)
{
    map_release(&memory->distrusted);
    map_release(&memory->cell_index);
    free(memory->cells.items);
}

void memory_reset(struct memory *memory)
{
    map_release(&memory->cell_index);
    memory->cell_index = (struct map){0};
    memory->cells.count = memory->shared_since = 0;
    memory->full = false;
}

void memory_forget_local(struct memory *memory, unsigned lane)
{
    memory->local_age[lane]++;
}

void memory_forget_shared(struct memory *memory, const struct graph *graph)
{
    memory->shared_age++;
    memory->shared_since = graph->nodes.count;
}

static struct hash128 key_of(enum address_space space, unsigned lane, uint64_t address)
{
    return map_key(address / 4, space == SPACE_LOCAL ? space + lane : space);
}

static struct cell *find_cell(const struct memory *memory, struct hash128 key)
{
    size_t index;
    return map_get(&memory->cell_index, key, &index) ? &memory->cells.items[index] : NULL;
}

static uint32_t age_of(const struct memory *memory, const struct access *access)
{
    return access->space == SPACE_LOCAL    ? memory->local_age[access->tracer.lane]
           : access->space == SPACE_SHARED ? memory->shared_age
                                           : 0;
}

static unsigned word_size(const struct access *access)
{
    return access->size < 4 ? access->size : 4;
}

static uint8_t byte_mask(uint64_t address, unsigned size)
{
    return (uint8_t)(((1U << size) - 1) << address % 4);
}

struct error *memory_peek(const struct memory *memory, const struct node *load, uint64_t address,
                          struct value *value)
{
    const struct dump *dump = memory->view->dump;
    struct extent held = {0};
    *value = value_with(value_of(0), VALUE_UNKNOWN);
    if (load->space != SPACE_GLOBAL || dump_region_at(dump, address))
        TRY(thread_view_find(memory->view, load->space, address, &held));
    if (held.size < load->size)
        return NULL;
    uint8_t bytes[8];
    TRY(dump_read(dump, held, 0, bytes, load->size));
    const uint64_t bits = load_uint(bytes, load->size);
    const bool has_sign = type_has_sign(load->instruction->type);
    *value = value_with(value_of(has_sign ? (uint64_t)sign_extend(bits, 8U * load->size) : bits),
                        VALUE_LOADED);
    return NULL;
}

static bool may_read_chunk(struct memory *memory, uint64_t address)
{
    for (size_t i = 0; i < RECENT_CHUNKS; i++)
        if (memory->recent_chunks[i] == address / CHUNK_BYTES)
            return true;
    if (memory->chunks_read == LIMIT_REPLAY_CHUNKS)
        return false;
    memory->recent_chunks[memory->chunks_read++ % RECENT_CHUNKS] = address / CHUNK_BYTES;
    return true;
}

static bool may_ask_dump(struct memory *memory, const struct node *load, uint64_t address)
{
    return load->space == SPACE_GLOBAL && !memory->ignores_dump && !memory->full &&
           !map_has(&memory->distrusted, map_key(load->instruction->address, 0)) &&
           dump_region_at(memory->view->dump, address) && may_read_chunk(memory, address);
}

static struct value extract(const struct access *access, struct value word, uint64_t address)
{
    const unsigned size = word_size(access), first = address % 4;
    if (size == 4)
        return word;
    const unsigned filler =
        type_has_sign(access->instruction->type) ? SIGN_OF | (first + size - 1) : HIGH_BYTE;
    uint32_t choices = 0;
    for (unsigned i = 0; i < 4; i++)
        choices |= (i < size ? first + i : filler) << 4 * i;
    return value_permute(access->tracer, word, value_of(0), choices);
}

struct error *memory_load(struct memory *memory, const struct access *access, unsigned skipped,
                          struct value *value)
{
    const uint64_t address = pair_bits(access->address) + skipped;
    const bool placed = pair_is_known(access->address) && address % word_size(access) == 0;
    const struct cell *cell =
        placed ? find_cell(memory, key_of(access->space, access->tracer.lane, address)) : NULL;
    const uint8_t wanted = byte_mask(address, word_size(access));
    const uint8_t stored = cell && cell->age == age_of(memory, access) ? cell->filled & wanted : 0;
    if (stored && stored == wanted) {
        *value = extract(access, cell->value, address);
        return NULL;
    }
    struct node load = {.instruction = access->instruction,
                        .value = access->space == SPACE_LOCAL
                                     ? UNKNOWN_VALUE
                                     : value_with(value_of(0), VALUE_UNKNOWN),
                        .kind = stored || access->space == SPACE_LOCAL ? NODE_OPAQUE : NODE_LOADED,
                        .operand_count = 3,
                        .lane = (uint8_t)access->tracer.lane,
                        .space = (uint8_t)access->space,
                        .size = (uint8_t)word_size(access),
                        .skipped = (uint8_t)skipped};
    if (placed && !stored && may_ask_dump(memory, &load, address))
        TRY(memory_peek(memory, &load, address, &load.value));
    const struct value earlier = cell && wanted == byte_mask(0, 4) ? cell->value : UNKNOWN_VALUE;
    *value = graph_add(access->tracer.graph, load,
                       (struct value[]){access->address.low, access->address.high, earlier});
    return NULL;
}

static void forget_what_it_may_hit(struct memory *memory, const struct access *access)
{
    const bool generic = access->space == SPACE_NONE;
    if (access->space == SPACE_LOCAL || (generic && access->address.high.flags & VALUE_STACK))
        memory_forget_local(memory, access->tracer.lane);
    if (access->space == SPACE_SHARED || generic)
        memory_forget_shared(memory, access->tracer.graph);
}

static struct value insert(const struct access *access, struct value word, struct value value,
                           uint64_t address)
{
    if (word_size(access) == 4)
        return value;
    uint32_t choices = LOW_WORD_AS_IT_IS;
    for (unsigned i = 0, at = 4 * (unsigned)(address % 4); i < word_size(access); i++, at += 4)
        choices = (choices & ~(0xfU << at)) | (HIGH_BYTE + i) << at;
    return value_permute(access->tracer, word, value, choices);
}

struct error *memory_store(struct memory *memory, const struct access *access, unsigned skipped,
                           struct value value)
{
    const uint64_t address = pair_bits(access->address) + skipped;
    if (!pair_is_known(access->address) || address % word_size(access)) {
        forget_what_it_may_hit(memory, access);
        return NULL;
    }
    const struct hash128 key = key_of(access->space, access->tracer.lane, address);
    struct cell *cell = find_cell(memory, key);
    if (!cell) {
        if (memory->cells.count == LIMIT_REPLAY_STORES) {
            /* Local memory is never read from the dump, so a lost store misleads no load. */
            memory->full |= access->space != SPACE_LOCAL;
            return NULL;
        }
        TRY(VECTOR_PUSH(&memory->cells, (struct cell){0}));
        TRY(map_put(&memory->cell_index, key, memory->cells.count - 1));
        cell = &memory->cells.items[memory->cells.count - 1];
    }
    if (cell->age != age_of(memory, access))
        *cell = (struct cell){.age = age_of(memory, access)};
    cell->value = insert(access, cell->value, value, address);
    cell->last_stored = (uint32_t)access->tracer.graph->nodes.count;
    cell->filled |= byte_mask(address, word_size(access));
    return NULL;
}

bool memory_was_overwritten(const struct memory *memory, const struct graph *graph,
                            const struct node *load, size_t words)
{
    uint64_t address;
    if (!node_address(graph, load, &address))
        return false;
    const struct cell *cell = find_cell(memory, key_of(load->space, 0, address));
    return cell && (size_t)(cell - memory->cells.items) < words;
}

struct error *memory_read_late(struct memory *memory, const struct graph *graph,
                               const struct node *load, size_t shared_since, struct value *value)
{
    uint64_t address;
    *value = UNKNOWN_VALUE;
    if (!node_address(graph, load, &address) || address % load->size || memory->full)
        return NULL;
    const struct cell *cell = find_cell(memory, key_of(load->space, 0, address));
    const bool unchanged =
        load->space == SPACE_SHARED
            ? load->value.origin > shared_since && (!cell || cell->last_stored < load->value.origin)
            : !cell && may_ask_dump(memory, load, address);
    return unchanged ? memory_peek(memory, load, address, value) : NULL;
}
