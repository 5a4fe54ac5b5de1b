/*
 * A kernel that takes the address of a struct first copies it to its stack. The compiler loads the
 * padding for that a byte at a time, like members of one byte. We tell the two apart by following
 * each such byte through registers and the stack, to see whether anything else uses it.
 */
#pragma once

#include "diff/launch_paths.h"
#include "diff/param_reads.h"

struct stacked_byte {
    uint64_t address; /* in local memory */
    uint16_t origin;
};

/* A byte's origin is its offset in the parameters plus one. A zeroed struct has seen nothing. */
struct copied_bytes {
    struct map used; /* by origin; SEVERAL_ORIGINS stands for all */
    VECTOR(struct stacked_byte) stacked;
    struct map is_stacked, is_loaded; /* by address and origin; by address */
    enum byte_use by_unknown_address; /* what loads that we could not place may do to the stack */
};

void copied_bytes_release(struct copied_bytes *copies);

/* `origin` is that of the one byte of the parameters that the instruction loads; else 0. */
struct error *copied_bytes_note(struct copied_bytes *copies, const struct step *step,
                                struct register_marks *marks, uint16_t origin);

/* After all instructions, gives each of the `size` bytes of parameters its enum byte_use. */
void copied_bytes_judge(const struct copied_bytes *copies, uint8_t *uses, size_t size);

/*
 * The compiler also loads a short member with the padding after it, and then clears that. For a
 * load of a constant into one register, this gives how many bytes survive; else `*size` stays.
 */
struct error *load_narrow_to_mask(struct disassembly *code, const struct sass_instruction *load,
                                  unsigned *size);
