/*
 * Tells a struct parameter's padding from its one-byte members. A kernel that takes the address of
 * such a struct first copies it to its stack, and the compiler loads the padding a byte at a time,
 * just as it loads those members. So we follow each such byte through registers and the stack, to
 * see whether anything but the copy uses it.
 */
#pragma once

#include "diff/launch_paths.h"
#include "diff/param_reads.h"

struct stacked_byte {
    uint64_t address; /* in local memory */
    uint16_t origin;
};

/* A byte's origin is its offset in the parameters plus one. Start with a zeroed struct. */
struct copied_bytes {
    struct map used; /* by origin; SEVERAL_ORIGINS stands for all */
    VECTOR(struct stacked_byte) stacked;
    struct map is_stacked, is_loaded; /* keyed by address and origin, and by address */
    enum byte_use by_unknown_address; /* how loads from unknown addresses use the stack */
};

void copied_bytes_release(struct copied_bytes *copies);

/*
 * Records what one instruction does with the followed bytes. If it loads a single byte of the
 * parameters, `origin` is that byte's origin, and otherwise 0.
 */
struct error *copied_bytes_note(struct copied_bytes *copies, const struct step *step,
                                struct register_marks *marks, uint16_t origin);

/* After all instructions, gives each of the `size` bytes of parameters its enum byte_use. */
void copied_bytes_judge(const struct copied_bytes *copies, uint8_t *uses, size_t size);

/*
 * The compiler may load a short member together with its padding, and then mask the padding off. If
 * `load` reads a constant into one register that is then masked, this lowers `*size` to the number
 * of bytes that survive. Otherwise `*size` is unchanged.
 */
struct error *load_narrow_to_mask(struct disassembly *code, const struct sass_instruction *load,
                                  unsigned *size);
