/*
 * The thresholds of the rules in this folder, each with the evidence for its value. Limits on work
 * are in base/limits.h, or beside the loops that they bound.
 */
#pragma once

#include "base/limits.h"

/* Where memory lies */

/* The page size of a GPU's own memory. Pinned host memory has pages of PAGE_BYTES. */
#define DEVICE_PAGE_BYTES MIB(2)

/*
 * The driver reserves address ranges for cudaMallocAsync pools and expandable segments upwards from
 * 0x302000000. Each range is about as large as the GPU's memory. The driver leaves these ranges out
 * of a dump.
 */
#define POOLS_START GIB(8)
#define POOLS_END GIB(16384)

/* Linux puts all of a process's mappings within about 1 TiB, which leaves a wide margin. */
#define MAPPING_SPREAD GIB(8192)

/*
 * The hardware checks a shared address against the block's allocation, which is rounded up and has
 * a reserved part. So an address this far past the block's shared size may not fault.
 */
#define SHARED_SLACK KIB(2)

/* No GPU up to sm_121 gives a block more than 228 KiB. */
#define LARGEST_SHARED KIB(256)

/* How large buffers are */

/* The largest single buffers are the caches of inference servers, which take tens of gigabytes. */
#define LARGEST_BUFFER GIB(64)

/*
 * Nearly all activations and weights are smaller than this. So an address this close to a pointer
 * may belong to the pointer's buffer.
 */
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

/*
 * In the trials, a register that pointed further away than this held a stale value rather than an
 * address.
 */
#define FURTHEST_INDEXED (UINT64_C(1) << 44)

/* A lane counts as valid if it lies this many times nearer to the pointer than the bad lane. */
#define IN_ORDER_FACTOR 64

/* Which values are indexes */

/*
 * Page numbers, rows and token ids stay below this, while only one random word in 256 does. So if
 * the product of such an index overflows, the arithmetic is blamed and not the index.
 */
#define LARGEST_USUAL_INDEX (INT64_C(1) << 24)

/*
 * Multiplying a 64-bit index loses its top bits, so several values lead to the same address. The
 * smallest is accepted if it is below this bound. A random word has so small a solution once in a
 * million times.
 */
#define LARGEST_SOLVED_INDEX (INT64_C(1) << 40)

/*
 * Weights, activations and pixels mostly lie from 2^-20 to 2^20. Read as 32-bit integers, such
 * floats are 0.9 to 1.2 billion, or similarly large negative numbers.
 */
#define USUAL_EXPONENT 20

/* What other warps show */

/*
 * An SM records only its first fault. On a GPU with fewer SMs than this, a finished block too
 * probably ran on the SM that faulted, where a fault of its own would not have been recorded. Also,
 * fewer faulted warps than this cannot show where the bad addresses start.
 */
#define MANY_SMS 8

/*
 * If every SM faults at once, then either the buffer was freed, or it ends before the lowest
 * faulting address. A short buffer is ruled out if it would be this many times shorter than the
 * range that the kernel accesses. In real dumps, the ratio is 16 to 100 for freed buffers and 1 to
 * 2 for short ones.
 */
#define SHORTFALL_FACTOR 16
