/* The descriptor of a TMA copy. doc/internals/replay.md gives its layout. */
#include "analysis/cause/replayed_access.h"
#include "analysis/cause/value_source.h"
#include "dump/excerpt.h"
#include "state/banks.h"

#define MAP_WORDS 16
#define WORD_OF_SHAPE 2
#define WORD_OF_STRIDES 3
#define WORD_OF_HIGH_STRIDES 7
#define WORD_OF_DIMS 8
#define BYTE_OF_BOX 55
#define STRIDE_UNIT 16

/* A map that is a parameter lies in bank 0, and so is there even in a dump without memory. */
static struct error *load_map(struct replay *replay, uint64_t address, uint8_t *bytes,
                              struct tensor_map *map, struct cause_base *base)
{
    struct row bank;
    TRY(bank_find(replay->view.dump, &replay->view.place, 0, &bank));
    const uint64_t offset = address - row_get(&bank, BANK_ADDRESS);
    if (offset < row_get(&bank, BANK_SIZE)) {
        for (size_t i = 0; i < MAP_WORDS; i++) {
            struct value word;
            TRY(constants_read(&replay->warp.constants, 0, offset + 4 * i, &word));
            if (!value_is_known(word))
                return NULL;
            store_u32(bytes + 4 * i, word.bits);
        }
        map->location = label_printf("const:0:0x%" PRIx64, offset);
        base->known = true;
        return source_of_constant(replay, 0, offset, base);
    }
    const struct region *region = dump_region_at(replay->view.dump, address);
    if (!region ||
        !dump_holds(replay->view.dump, region->bytes, address - region->address, 4 * MAP_WORDS))
        return NULL;
    base->location = map->location = label_printf("0x%" PRIx64, address);
    base->known = base->loaded = true;
    return dump_read(replay->view.dump, region->bytes, address - region->address, bytes,
                     4 * MAP_WORDS);
}

static uint32_t word_of(const uint8_t *bytes, size_t word)
{
    return load_u32(bytes + 4 * word);
}

/* False for a map whose layout we have not seen. */
static bool decode_map(const uint8_t *bytes, const struct sass_instruction *in,
                       struct tensor_map *map)
{
    /* By the numbers that PTX gives the types in tensormap.replace. */
    static const uint8_t element_sizes[16] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
    const uint32_t shape = word_of(bytes, WORD_OF_SHAPE), rank = (shape >> 4 & 7) + 1;
    map->base = load_u64(bytes);
    map->element_size = element_sizes[shape >> 7 & 15];
    if (rank > MOST_TENSOR_RANK || !sass_has(in, MOD_1D + rank - 1) || sass_has(in, MOD_IM2COL) ||
        !map->element_size || word_of(bytes, WORD_OF_HIGH_STRIDES))
        return false;
    map->rank = rank;
    for (size_t i = 0; i < rank; i++) {
        map->dims[i] = (int64_t)word_of(bytes, WORD_OF_DIMS + i) + 1;
        map->strides[i] =
            i ? (int64_t)word_of(bytes, WORD_OF_STRIDES + i - 1) * STRIDE_UNIT : map->element_size;
        map->box[i] = bytes[BYTE_OF_BOX + i] + 1;
    }
    return true;
}

struct error *tensor_map_read(struct replay *replay, size_t pass, struct tensor_map *map,
                              struct cause_base *base)
{
    const struct graph *graph = &replay->warp.graph;
    const struct pass *made = &replay->passes.items[pass];
    const struct value_pair address =
        graph_current_pair(graph, made->of[first_lane(made->lanes)].operand);
    const struct sass_instruction *in;
    uint8_t bytes[4 * MAP_WORDS] = {0};
    *map = (struct tensor_map){0};
    *base = (struct cause_base){0};
    TRY(code_instruction(&replay->code, replay->target, &in));
    if (pair_is_known(address))
        TRY(load_map(replay, pair_bits(address), bytes, map, base));
    base->value = load_u64(bytes);
    map->has_coordinates = base->known && decode_map(bytes, in, map);
    for (size_t i = 0; i < map->rank; i++) {
        const struct value coordinate = graph_current(graph, made->extents[i]);
        map->coordinates[i] = sign_extend(coordinate.bits, 32);
        map->has_coordinates &= value_is_known(coordinate);
    }
    return NULL;
}

bool tensor_map_extent(const struct tensor_map *map, uint64_t *first, uint64_t *last)
{
    *first = *last = map->base;
    for (size_t i = 0; i < map->rank; i++) {
        const int64_t start = map->coordinates[i], end = start + map->box[i];
        const uint64_t stride = (uint64_t)map->strides[i];
        if (end <= 0 || start >= map->dims[i])
            return false;
        *first += (start < 0 ? 0 : (uint64_t)start) * stride;
        *last += (min_u64((uint64_t)end, (uint64_t)map->dims[i]) - 1) * stride;
    }
    return true;
}
