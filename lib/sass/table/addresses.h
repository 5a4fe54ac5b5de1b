/* The fields of addresses and of cache policies, which loads and copies share. */
#pragma once

#include "sass/table/notation.h"

/* clang-format off */

/* A uniform register in a 32-bit address, if bit `present` is set. */
#define PLUS_UNIFORM(present, uniform) \
    ONE(91, .when = (present)), ADDEND(uniform, .when = (present))

#define UNSCALED(does, present, uniform) \
    ADDRESS(IN0, does, SASS_SHARED), BASE(24), PLUS_UNIFORM(present, uniform), OFFSET(40, 24)
#define SHARED(does, present, uniform) UNSCALED(does, present, uniform), \
    SCALE(78, OF(2, BYTES(1), T(".X4", .size = 4), T(".X8", .size = 8), T(".X16", .size = 16)))

#define BASE_WIDTHS OF(1, T(".U32", .size = 4), T(".64", .size = 8))

/*
 * A uniform register in a 64-bit address. Bit `wide` then says whether the base has two words. From
 * sm_80, bit `described` makes the uniform register a descriptor, which nvdisasm shows from sm_90.
 */
#define POINTER(present, uniform, wide, described, where) \
    ONE(91, .when = (present), .on = (where)), \
    WIDTH(wide, BASE_WIDTHS, .when = (present), .on = (where)), \
    ADDEND(uniform, .words = 2, .when = (present), .unless = (described), .on = (where)), \
    DESCRIPTOR(uniform, .when = (described), .on = (where) & FROM(SM80))

#define FETCHED OF(2, NONE, T(".LTC64B"), T(".LTC128B"), T(".LTC256B", .on = FROM(SM80)))
#define EXTENDED CHOICE(72, OF(1, [1] = M(E)))
#define EVICTION CHOICE(84, OF(3, T(".EF"), NONE, T(".EL"), T(".LU"), T(".EU"), T(".NA")))

/* Only loads can be .CONSTANT, and on sm_75 an atomic cannot be .MMIO. */
#define ORDERINGS(constant, device) \
    CHOICE(77, .on = SM75, OF(4, \
        [2] = T((constant) ? ".CONSTANT.GPU" : NULL), T((constant) ? ".CONSTANT.SYS" : NULL), \
        T(".CTA"), T(".SM"), T(".GPU"), T(".SYS"), \
        T(".STRONG.CTA"), T(".STRONG.SM"), T(".STRONG.GPU"), T(".STRONG.SYS"), \
        [15] = T((device) ? ".MMIO.SYS" : NULL))), \
    CHOICE(77, .on = FROM(SM80), OF(4, \
        NONE, [4] = T((constant) ? ".CONSTANT" : NULL), T(".STRONG.SM"), \
        [7] = T(".STRONG.GPU"), T(".MMIO.GPU"), [10] = T(".STRONG.SYS"), [12] = T(".MMIO.SYS")))
#define LOAD_ORDERING ORDERINGS(true, true)
#define STORE_ORDERING ORDERINGS(false, true)
#define ORDERING ORDERINGS(false, false)

/* clang-format on */
