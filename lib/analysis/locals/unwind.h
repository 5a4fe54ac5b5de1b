/* Unwinds a thread's stack, and recovers the registers that callees saved for each real frame. */
#pragma once

#include "code/dwarf/call_frame.h"
#include "state/thread.h"

struct real_frame {
    uint64_t pc; /* of the next instruction; in a caller, the return address */
    const struct location *location;
    bool has_base;
    uint32_t base; /* of its stack frame, in local memory */
    bool known[GENERAL_REGISTERS + 1];
    uint32_t registers[GENERAL_REGISTERS + 1];
};

typedef VECTOR(struct real_frame) real_frames;

/* Gives at most `most` frames. It starts at the lane's current PC, not at the error PC. */
struct error *unwind(const struct thread_view *view, size_t most, real_frames *frames);
