#include "diff/host_address.h"

#include "state/address.h"

/* Where Linux on x86-64 puts the stack, and the heap of a position-independent program. */
#define STACK_START UINT64_C(0x7ffc00000000)
#define STACK_END (UINT64_C(1) << 47)
#define LOWEST_PIE_HEAP (UINT64_C(1) << 46)
#define HEAP_REACH GIB(16)

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

bool word_is_host_address(const struct row *context, uint64_t word)
{
    const uint64_t heap = row_get(context, CONTEXT_ID), window = windows_of(context).shared;
    /* A value below 4 GiB, or with a small lower half, is more likely to hold sizes. */
    if (word < GIB(4) || (uint32_t)word < MIB(1) || !window || dump_region_at(context->dump, word))
        return false;
    if (word >= STACK_START && word < STACK_END)
        return word > window + GIB(4);
    /*
     * A context's id is an address in the heap. Without PIE the heap lies so low that its addresses
     * cannot be told from sizes.
     */
    return heap >= LOWEST_PIE_HEAP && distance(window, heap) > GIB(1024) &&
           distance(word, heap) < HEAP_REACH;
}
