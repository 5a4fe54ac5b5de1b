#include "salvage/device.h"

#define LANES_AT 44
#define LANES_PER_WARP 32
#define INSTRUCTION_SIZE_AT 64

/* Generous bounds on the fields, so that later GPUs pass and other data does not. */
static const struct bound {
    uint8_t offset, width;
    uint32_t least, most;
} bounds[] = {
    {LANES_AT, 4, LANES_PER_WARP, LANES_PER_WARP},
    {INSTRUCTION_SIZE_AT, 4, 8, 16},
    {0, 8, 0, 1 << 20}, /* the offsets of three strings */
    {8, 8, 0, 1 << 20},
    {16, 8, 0, 1 << 20},
    {24, 4, 0, 1023},  /* id */
    {36, 4, 1, 4096},  /* SMs */
    {40, 4, 1, 256},   /* warps on an SM */
    {48, 4, 63, 1024}, /* registers */
    {52, 4, 1, 32},    /* predicates */
    {56, 4, 2, 63},    /* compute capability */
    {60, 4, 0, 15},
    {68, 4, 0, 255}, /* status */
};

bool device_row_starts(struct bytes bytes)
{
    if (bytes.size < DEVICE_ROW_LEAST)
        return false;
    for (const struct bound *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++) {
        const uint64_t value = load_uint(bytes.data + bound->offset, bound->width);
        if (value < bound->least || value > bound->most)
            return false;
    }
    return load_u32(bytes.data + INSTRUCTION_SIZE_AT) % 8 == 0;
}

bool device_row_find_last(struct bytes bytes, size_t *offset)
{
    if (bytes.size < DEVICE_ROW_LEAST)
        return false;
    const uint8_t *first = bytes.data + LANES_AT, *lanes;
    for (size_t left = bytes.size - DEVICE_ROW_LEAST + 1;
         (lanes = memrchr(first, LANES_PER_WARP, left)); left = *offset) {
        *offset = (size_t)(lanes - first);
        if (device_row_starts((struct bytes){bytes.data + *offset, DEVICE_ROW_LEAST}))
            return true;
    }
    return false;
}
