/*
 * What instructions do, and where their operands stand in a struct sass_instruction.
 *
 * Each comment reads "outputs = inputs", in the order of the two arrays. An operation's operands
 * keep their places in all its forms and on all architectures. Those in brackets are SASS_ABSENT in
 * some forms. An instruction and its uniform twin (IADD3 and UIADD3) are one operation.
 *
 * d, a, b and c are values: registers of either kind, immediates or constants. Their `words` say
 * how wide they are, so MOV.64 is OP_MOV with two words. p, q, r and s are predicates.
 */
#pragma once

enum sass_operation {
    OP_OTHER,

    /* Moves */
    OP_MOV,  /* d = a */
    OP_SEL,  /* d = a, b, p: a if p holds, else b */
    OP_PRMT, /* d = a, b, c: each nibble of b picks a byte of c:a, or with bit 3 that byte's sign */
    OP_S2R,  /* d = special. Also CS2R, S2UR and CS2UR; SRZ is zero in both words. */
    OP_R2UR, /* d, [p] = a: from an active lane. What p says is not known. */
    OP_P2R,  /* d = PR, a, mask: a, with the predicates in the masked bits of byte 0, or MOD_B1 ...
              */
    OP_R2P,  /* PR = a, mask: sets the masked predicates from byte 0 of a, or from its `part` */
    OP_LEPC, /* d = target: the 64-bit address itself */

    /* Integers. `type` says whether they have a sign. The carries r and s count only with MOD_X. */
    OP_IADD3,     /* d, p, q = a, b, c, r, s: a + b + c + r + s. p + q is the carry. */
    OP_IADD,      /* d, [p] = a, b, [r]: a + b + r, with carry p. Also VIADD. */
    OP_IMAD,      /* d, [p] = a, b, c, r: a × b + c + r, with carry p */
    OP_IMAD_WIDE, /* d, p = a, b, c, r: the same, where d and c have two words */
    OP_IMAD_HI,   /* d, p = a, b, c, r: the high word of that; c has two words */
    /*
     * d, p = a, b, c, shift, r: (a << shift) + b + r, with carry p. With MOD_HI, the high word of
     * c:a << shift is added to b; with MOD_SX32 too, c is the sign of a. Negating or inverting a
     * applies to the shifted value.
     */
    OP_LEA,
    /* d, p = a, b, c, table, q: each bit is bit 4a + 2b + c of the table; p is d != 0 || q. */
    OP_LOP3,
    /*
     * d = a, shift, c: c:a shifted by MOD_L or MOD_R; the low word, or with MOD_HI the high one.
     * The shift stops at the width of `type`, or with MOD_W is taken modulo that.
     */
    OP_SHF,
    OP_SGXT, /* d = a, b: the low b bits of a, extended. b stops at 32, or with MOD_W wraps. */
    OP_BMSK, /* d = a, b: b ones, from bit a */
    OP_IABS, /* d = a */
    /* d, [q, r] = a, b, p, [s]: the least if p holds, else the greatest. Also VIMNMX. */
    OP_IMNMX,     /* With MOD_RELU, here and below, no less than 0. `type` may be a packed one. */
    OP_IMNMX3,    /* d = a, b, c, p: the same of three */
    OP_VIADDMNMX, /* d = a, b, c, p: the same of a + b and c */
    OP_FLO,       /* d, p = a: the number of the top one, or -1. With MOD_SH, 31 less that. */
    OP_POPC,      /* d = a */
    OP_BREV,      /* d = a */

    /* Predicates */
    /*
     * p, q = a, b, r, [s]: p is the `comparison` of a and b, combined with r by `combination`; q is
     * its opposite, combined likewise. With MOD_EX, a and b are high words, and where they are
     * equal the result is s, the comparison of the low ones.
     */
    OP_ISETP,
    /* p, q = r, s, t, table of p, table of q: as LOP3. A register as input gives its sign. */
    OP_PLOP3,

    /* Reals, with `rounding`, MOD_FTZ and MOD_SAT. DADD, DMUL, DFMA and DSETP have two words. */
    OP_FADD,  /* d = a, b */
    OP_FMUL,  /* d = a, b: scaled by any of MOD_D2 to MOD_M8 */
    OP_FFMA,  /* d = a, b, c */
    OP_FMNMX, /* d = a, b, p: as IMNMX */
    OP_FSEL,  /* d = a, b, p: as SEL */
    OP_FSETP, /* p, q = a, b, r: as ISETP */
    OP_FRND,  /* d = a: to a whole number. `type` may be another real one. */
    OP_MUFU,  /* d = a: MOD_RCP, MOD_SQRT ..., to within a unit or two of the last place */
    OP_I2F,   /* d = a: from `source_type` to `type`. Also I2FP. */
    OP_F2I,   /* d = a: likewise, stopping at the ends of `type` */
    OP_F2F,   /* d = a: between 32 and 64 bits */
    OP_HFMA2, /* d = a, b, c: only as -RZ × RZ + c, which loads the 32 bits of an immediate */

    /* Across the lanes that run the instruction */
    OP_SHFL,  /* d, p = a, lane, bounds: MOD_IDX, MOD_UP, MOD_DOWN or MOD_BFLY, as PTX's shfl */
    OP_VOTE,  /* d, p = q: d marks the lanes where q holds; p is MOD_ALL, MOD_ANY or MOD_EQ of it */
    OP_MATCH, /* d, p = a: MOD_ANY or MOD_ALL, as PTX's match */
    OP_REDUX, /* d = a: MOD_SUM, MOD_MIN, MOD_MAX, MOD_AND, MOD_OR or MOD_XOR. Also CREDUX. */
    OP_ELECT, /* d, p = q: p holds in one lane, whose number is d */

    /*
     * Memory, with the space and size in `access`. A short load has a sign if `type` has. The
     * descriptor that nvdisasm shows as desc[UR4] is a cache policy, and no part of the address.
     */
    OP_LDC, /* d = constant. Also ULDC and LDCU. */
    /* d, [p], [e] = address, [q]: only where q holds. Of 32 bytes, e is the second 16. */
    OP_LOAD,
    OP_STORE, /* = address, a, [b]: of 32 bytes, b is the second 16 */
    /*
     * [d], [p] = address, [a], [b]: MOD_ADD, MOD_EXCH ... with a; d is the old value. MOD_CAS and
     * MOD_CAST store b if they find a; the result of MOD_CAST, in d or p, is whether it did.
     * LDGMC has no a and stores nothing: d combines what several GPUs hold at the address.
     */
    OP_ATOMIC,
    OP_LDSM, /* d = address: 16 bytes from each of the first 8 × `words` lanes, spread over all */
    OP_STSM, /* = address, a: the reverse */
    /*
     * = shared address, global address, p. Where p is false, it reads nothing and stores zeros.
     * With MOD_ZFILL, the low bits of the global address, below the size, are not part of it: they
     * count the bytes at the end that are zeros and are not read.
     */
    OP_LDGSTS,
    OP_STAS, /* = address, a: also REDAS. The register after the address's is an mbarrier's. */
    OP_QSPC, /* d, p = address: whether it is in the space MOD_G, MOD_S, MOD_L or MOD_D */
    OP_CCTL, /* = [address]: prefetches, or drops from a cache */

    /*
     * = shared, map, [a], [policy]: UTMALDG, UTMASTG, UTMAREDG and UTMAPF, for MOD_1D to MOD_5D.
     * `map` is the tensor map's address, in two uniform registers; it lies in bank 0 if the map is
     * a parameter. `shared` is an address in one uniform register. Those after it hold, for a load,
     * the mbarrier's address and then the coordinates; for a store, the coordinates at once.
     * With MOD_GATHER4 or MOD_SCATTER4 those are a column and four rows. MOD_IM2COL, MOD_W and
     * MOD_W128 unfold an image, and do not move a plain box.
     */
    OP_TENSOR_COPY,
    /*
     * = to, from, count, [policy]: UBLKCP and UBLKRED, of `count` times 16 bytes, in its low 16
     * bits. The uniform register after a shared `to` holds the mbarrier's address. UBLKPF has no
     * `to`.
     */
    OP_BULK_COPY,
    OP_TENSOR_CONTROL, /* = [map]: UTMACCTL */

    /* Waits */
    /*
     * = barrier, threads, [p]: MOD_SYNC, MOD_ARV, or MOD_RED with MOD_POPC, MOD_AND or MOD_OR of p.
     * No threads means the whole block.
     */
    OP_BAR,
    OP_B2R,            /* d, p = : the result of the last BAR.RED */
    OP_CLUSTER_ARRIVE, /* UCGABAR_ARV */
    OP_CLUSTER_WAIT,   /* UCGABAR_WAIT */
    /*
     * SYNCS, on an mbarrier. Before sm_90 there is none: ATOMS with MOD_ARRIVE arrives, and a loop
     * round an LDS waits.
     */
    OP_MBARRIER_INIT,   /* d = address, a: SYNCS.EXCH, which stores 64 bits */
    OP_MBARRIER_ARRIVE, /* d = address, a: a is a count of arrivals or of bytes */
    OP_MBARRIER_TEST,   /* p = address, a: SYNCS.PHASECHK, of the phase in bit 31 of a */
    OP_MBARRIER_OTHER,  /* [d] = [address]: SYNCS.CCTL, and ARRIVES when copies are done */
    OP_NANOSLEEP,       /* = p, [a] */
    OP_NOP,             /* anything else that changes no value: fences, YIELD, DEPBAR ... */

    /* Control. Each acts only where both the guard and p hold. */
    /*
     * = p, target, [a]: also JMP. a is a uniform predicate that must hold too, or with MOD_DIV or
     * MOD_CONV a mask of lanes: those branch only if the warp has, or has not, diverged. With MOD_U
     * the active lanes all go one way: with MOD_ANY they branch if any of them would.
     */
    OP_BRA,
    OP_BRX,   /* = p, target, a: to target + a. Also BRXU, JMX and JMXU. */
    OP_CALL,  /* = p, target, [a]: to target + a. The caller puts the way back in a register. */
    OP_RET,   /* = p, target, a: to target + a. With MOD_REL, target is where the section starts. */
    OP_EXIT,  /* = p */
    OP_BPT,   /* = code: MOD_TRAP ends the kernel with an exception */
    OP_BSSY,  /* = p, target, barrier: the active lanes will join again just before target */
    OP_BSYNC, /* = p, barrier: waits for them */
    OP_BREAK, /* = p, barrier: these lanes will not come */
    OP_BMOV,  /* d = a: saves or restores a barrier, which is one of the two */
    OP_WARPSYNC, /* = p, [mask], [target]: goes on with the next, also with MOD_COLLECTIVE */

    OP_COUNT
};
