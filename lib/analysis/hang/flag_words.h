/* How a flag is named and described, in the report of a hang and in that of a timeout. */
#pragma once

#include "analysis/stack/wait_cause.h"
#include "state/thread.h"

/* "param:0+64", from the nearest parameter that points below the flag; empty if there is none. */
struct label flag_location(const struct thread_view *view, const struct wait_cause *cause);

/* "ready+4", if the flag lies in a `__device__` variable; else empty. */
struct error *flag_variable(struct program *program, const struct wait_cause *cause,
                            struct label *name);

/* "the flag at param:0 (0x00007f7f4fe00000)". `name` may be empty. */
void flag_print_place(struct buffer *out, const struct wait_cause *cause, const char *name);

/* ", which holds 41, awaiting 42 or more" */
void flag_print_state(struct buffer *out, const struct flag_state *flag);

/* " at shared:0x1408 in phase 0, with 1024 bytes outstanding" */
void mbarrier_print_state(struct buffer *out, const struct wait_cause *cause);
