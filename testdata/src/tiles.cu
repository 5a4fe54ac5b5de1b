// One TMA copy of each kind that Blackwell has, at coordinates that the launch gives.
#include <cstdint>
#include <cuda.h>

#define LOAD "shared::cluster.global"
#define WITH_BARRIER ".mbarrier::complete_tx::bytes"

struct Place {
    int at[5];
};

#define COPY(name, text)                                                                           \
    __global__ void name(const __grid_constant__ CUtensorMap map, Place place)                     \
    {                                                                                              \
        __shared__ alignas(128) char tile[4096];                                                   \
        __shared__ uint64_t arrived;                                                               \
        asm volatile("cp.async.bulk.tensor." text ::"r"((uint32_t)__cvta_generic_to_shared(tile)), \
                     "l"(&map), "r"((uint32_t)__cvta_generic_to_shared(&arrived)),                 \
                     "r"(place.at[0]), "r"(place.at[1]), "r"(place.at[2]), "r"(place.at[3]),       \
                     "r"(place.at[4]), "h"((uint16_t)0)                                            \
                     : "memory");                                                                  \
    }

COPY(box, "2d." LOAD WITH_BARRIER " [%0], [%1, {%3, %4}], [%2];")
COPY(gather, "2d." LOAD ".tile::gather4" WITH_BARRIER " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];")
COPY(scatter, "2d.global.shared::cta.tile::scatter4.bulk_group [%1, {%3, %4, %5, %6, %7}], [%0];")
COPY(wide, "3d." LOAD ".im2col::w" WITH_BARRIER " [%0], [%1, {%3, %4, %5}], [%2], {%8, %8};")
COPY(wider, "3d." LOAD ".im2col::w::128" WITH_BARRIER " [%0], [%1, {%3, %4, %5}], [%2], {%8, %8};")
