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
        map->location = short_printf("const:0:0x%" PRIx64, offset);
        base->known = true;
        return source_of_constant(replay, 0, offset, base);
    }
    const struct region *region = dump_region_at(replay->view.dump, address);
    if (!region ||
        !dump_holds(replay->view.dump, region->bytes, address - region->address, 4 * MAP_WORDS))
        return NULL;
    base->location = map->location = short_printf("0x%" PRIx64, address);
    base->known = base->loaded = true;
    return dump_read(replay->view.dump, region->bytes, address - region->address, bytes,
                     4 * MAP_WORDS);
}

static uint32_t word_of(const uint8_t *bytes, size_t word)
{
    return load_u32(bytes + 4 * word);
}

static bool unfolds_an_image(const struct sass_instruction *in)
{
    return sass_has(in, MOD_IM2COL) || sass_has(in, MOD_W) || sass_has(in, MOD_W128);
}

static int64_t stride_of(const uint8_t *bytes, size_t dimension)
{
    const uint64_t high = word_of(bytes, WORD_OF_HIGH_STRIDES) >> 4 * (dimension - 1) & 15;
    return (int64_t)(high << 32 | word_of(bytes, WORD_OF_STRIDES + dimension - 1)) * STRIDE_UNIT;
}

/* Leaves the rank at 0 for a map whose layout is not known. */
static void decode_map(const uint8_t *bytes, const struct sass_instruction *in,
                       struct tensor_map *map)
{
    /* Elements of 4 and 6 bits are packed in global memory, even if padded in shared memory. */
    static const uint8_t element_bits[16] = {8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 4, 4, 6};
    const uint32_t shape = word_of(bytes, WORD_OF_SHAPE), rank = (shape >> 4 & 7) + 1;
    const bool interleaved = shape >> 11 & 3;
    map->base = load_u64(bytes);
    map->element_bits = element_bits[shape >> 7 & 15];
    map->takes_rows = sass_has(in, MOD_GATHER4) || sass_has(in, MOD_SCATTER4);
    if (rank > MOST_TENSOR_RANK || !sass_has(in, MOD_1D + rank - 1) || unfolds_an_image(in) ||
        interleaved || !map->element_bits || (map->takes_rows && rank != 2))
        return;
    map->rank = rank;
    for (size_t i = 0; i < rank; i++) {
        map->dims[i] = (int64_t)word_of(bytes, WORD_OF_DIMS + i) + 1;
        map->strides[i] = i ? stride_of(bytes, i) : map->element_bits / 8;
        map->box[i] = bytes[BYTE_OF_BOX + i] + 1;
    }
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
    TRY(disassembly_instruction(&replay->code, replay->target, &in));
    if (pair_is_known(address))
        TRY(load_map(replay, pair_bits(address), bytes, map, base));
    base->value = load_u64(bytes);
    if (base->known)
        decode_map(bytes, in, map);
    map->has_coordinates = map->rank;
    const size_t count = tensor_map_coordinate_count(map);
    for (size_t i = 0; i < count && map->has_coordinates; i++) {
        const struct value coordinate = graph_current(graph, made->extents[i]);
        map->coordinates[i] = sign_extend(coordinate.bits, 32);
        map->has_coordinates = value_is_known(coordinate);
    }
    return NULL;
}

static uint64_t bytes_before(const struct tensor_map *map, size_t dimension, uint64_t position)
{
    return dimension ? position * (uint64_t)map->strides[dimension]
                     : position * map->element_bits / 8;
}

/* False if all of the box lies outside the tensor, where the copy touches no memory. */
static bool box_extent(const struct tensor_map *map, const int64_t *corner, const int64_t *box,
                       uint64_t ends[2])
{
    ends[0] = ends[1] = map->base;
    for (size_t i = 0; i < map->rank; i++) {
        const int64_t start = corner[i], end = start + box[i];
        if (end <= 0 || start >= map->dims[i])
            return false;
        ends[0] += bytes_before(map, i, start < 0 ? 0 : (uint64_t)start);
        ends[1] += bytes_before(map, i, min_u64((uint64_t)end, (uint64_t)map->dims[i]) - 1);
    }
    return true;
}

size_t tensor_map_extents(const struct tensor_map *map, uint64_t ends[2 * TENSOR_ROWS])
{
    size_t count = 0;
    if (!map->takes_rows)
        return box_extent(map, map->coordinates, map->box, ends) ? 2 : 0;
    for (size_t row = 1; row <= TENSOR_ROWS; row++) {
        const int64_t corner[MOST_TENSOR_RANK] = {map->coordinates[0], map->coordinates[row]};
        const int64_t box[MOST_TENSOR_RANK] = {map->box[0], 1};
        count += box_extent(map, corner, box, ends + count) ? 2 : 0;
    }
    return count;
}
