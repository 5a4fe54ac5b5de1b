#include "state/operands.h"

uint32_t cluster_rank(const uint32_t block[3], const uint32_t cluster_dim[3])
{
    uint32_t rank = 0;
    for (size_t i = 3; i--;)
        if (cluster_dim[i])
            rank = rank * cluster_dim[i] + block[i] % cluster_dim[i];
    return rank;
}

static bool read_axis(const uint32_t *triple, unsigned axis, uint32_t *value)
{
    *value = triple ? triple[axis] : 0;
    return triple != NULL;
}

static uint32_t lane_mask(unsigned lane, unsigned number)
{
    const uint32_t own = (uint32_t)(UINT64_C(1) << lane), below = own - 1;
    switch (number) {
    case SR_LTMASK:
        return below;
    case SR_LEMASK:
        return below | own;
    case SR_GTMASK:
        return ~(below | own);
    case SR_GEMASK:
        return ~below;
    default:
        return own;
    }
}

bool special_register_read(const struct thread_identity *identity, unsigned number, uint32_t *value)
{
    *value = 0;
    switch (number) {
    case SR_ZERO:
        return true;
    case SR_LANEID:
        *value = identity->lane;
        return true;
    case SR_TID_X ... SR_TID_Z:
        return read_axis(identity->thread, number - SR_TID_X, value);
    case SR_CTAID_X ... SR_CTAID_Z:
        return read_axis(identity->block, number - SR_CTAID_X, value);
    case SR_SWINHI:
        *value = (uint32_t)(identity->windows.shared >> 32);
        return identity->windows.shared != 0;
    case SR_EQMASK ... SR_GEMASK:
        *value = lane_mask(identity->lane, number);
        return true;
    case SR_CGA_CTAID:
        *value = identity->block ? cluster_rank(identity->block, identity->cluster_dim) : 0;
        return identity->block != NULL;
    default:
        return false;
    }
}

enum address_space access_space_resolve(enum sass_space space, struct windows windows,
                                        uint64_t *address)
{
    switch (space) {
    case SASS_GENERIC:
        return windows_resolve(windows, address);
    case SASS_SHARED:
        return SPACE_SHARED;
    case SASS_LOCAL:
        return SPACE_LOCAL;
    default:
        return SPACE_GLOBAL;
    }
}
