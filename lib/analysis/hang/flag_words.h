/* Names and describes the flag or mbarrier that threads wait on, for hang and timeout reports. */
#pragma once

#include "analysis/stack/wait_cause.h"
#include "state/thread.h"

/* Names a flag after the nearest parameter that points below it: "param:0+64". It may be empty. */
struct short_text flag_location(const struct thread_view *view, const struct wait_cause *cause);

/* Names a flag after the `__device__` variable that holds it: "ready+4". It may be empty. */
struct error *flag_variable(struct program *program, const struct wait_cause *cause,
                            struct short_text *name);

/* Appends "the flag at param:0 (0x00007f7f4fe00000)". `name` may be empty. */
void flag_print_place(struct buffer *out, const struct wait_cause *cause, const char *name);

/* Appends ", which holds 41, awaiting 42 or more". */
void flag_print_state(struct buffer *out, const struct flag_state *flag);

/* Appends " at shared:0x1408 in phase 0, with 1024 bytes outstanding". */
void mbarrier_print_state(struct buffer *out, const struct wait_cause *cause);
