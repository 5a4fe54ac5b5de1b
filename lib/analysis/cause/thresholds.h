/*
 * Every figure by which the rules of this folder draw a line, each with the evidence for it. The
 * bounds on work stand in base/limits.h, or beside the loops that they bound.
 */
#pragma once

#include "base/limits.h"

/* Where memory lies */

/* The driver maps a GPU's own memory in such pages. Pinned host memory has pages of PAGE_BYTES. */
#define DEVICE_PAGE_BYTES MIB(2)

/*
 * The driver reserves addresses for cudaMallocAsync pools and for expandable segments upwards from
 * 0x302000000, each time about as many as the GPU has memory. It leaves them out of a dump.
 */
#define POOLS_START GIB(8)
#define POOLS_END GIB(16384)

/* Linux puts all of a process's mappings within about 1 TiB, which leaves a wide margin. */
#define MAPPING_SPREAD GIB(8192)

/* The hardware checks against a block's allocation, which is rounded up and has a reserved part. */
#define SHARED_SLACK KIB(2)

/* No GPU up to sm_121 gives a block more than 228 KiB. */
#define LARGEST_SHARED KIB(256)

/* How large buffers are */

/* The largest single buffers are the caches of inference servers, which take tens of gigabytes. */
#define LARGEST_BUFFER GIB(64)

/* Nearly all activations and weights are smaller. An address this near a pointer may be its own. */
#define USUAL_BUFFER MIB(256)

/* An overrun faults on the first page that is not mapped, so it gets no further than one page. */
#define JUST_PAST_THE_END DEVICE_PAGE_BYTES

/* Which lane stands apart from its warp */

/*
 * The lanes of a gather spread over one buffer, about evenly. So an outlier must lie further out
 * than USUAL_BUFFER allows, and this many times further than any other lane.
 */
#define OUTLIER_DISTANCE GIB(1)
#define OUTLIER_FACTOR 1024

/* In the trials, a register that led further than this held an old value, and no address. */
#define FURTHEST_INDEXED (UINT64_C(1) << 44)

/* Beside a bad lane, one that lies this many times nearer to the pointer counts as in order. */
#define IN_ORDER_FACTOR 64

/* Which values are indexes */

/*
 * Page numbers, rows and token ids stay below this, while garbage seldom does: only one random
 * word in 256. So the wrapped product of such an index is put down to the arithmetic.
 */
#define LARGEST_USUAL_INDEX (INT64_C(1) << 24)

/*
 * Multiplying a 64-bit index loses its top bits, so several values lead to one address. The least
 * of them is taken if it is below this: a random word gives one so small once in a million times.
 */
#define LARGEST_SOLVED_INDEX (INT64_C(1) << 40)

/*
 * Weights, activations and pixels mostly lie from 2^-20 to 2^20. As 32-bit integers, those are 0.9
 * to 1.2 billion, or their like below zero.
 */
#define USUAL_EXPONENT 20

/* What other warps show */

/*
 * An SM records only its first fault. On a GPU with fewer SMs than this, a block that has finished
 * too probably shared the SM that faulted, where its own fault would have gone unrecorded. And
 * fewer faults than this are too few to tell where the bad addresses start.
 */
#define MANY_SMS 8

/*
 * If every SM faults at once, the buffer was freed, or it ends before the lowest of their
 * addresses. The second is ruled out if the buffer would then be this many times shorter than what
 * the kernel accesses. Freed buffers in real dumps give 16 to 100; real short ones give 1 to 2.
 */
#define SHORTFALL_FACTOR 16
