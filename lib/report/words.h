/* Phrases about a report, for any markup. Each is one line, has no line end, and is not escaped. */
#pragma once

#include "analysis/result/fold.h"
#include "analysis/result/report.h"

/* "illegal address", "assert", "snapshot". */
void report_print_kind(struct buffer *out, const struct report *report);

/* "illegal address in vectorized_elementwise_kernel<add, float> (pytorch)". */
void report_print_title(struct buffer *out, const struct report *report);

/* The user's source line at which it crashed or most likely hangs: "scatter.cu:9". May be empty. */
void report_print_place(struct buffer *out, const struct report *report);

/* The cause in a few words: "bad index 5000 from param:1+2400". May be empty. */
void report_print_reason(struct buffer *out, const struct report *report);

/* Why, in a sentence: "bad index, inferred: loads from ...". The cause must have an action. */
void report_print_cause(struct buffer *out, const struct report *report);

/* "store at /build/scatter.cu:9 (inlined)". Unless `full`, a long path is shortened. */
void frame_print(struct buffer *out, const struct stack_frame *frame, bool full);

/* Prints the frame if the fold has just one, or else a phrase like "10 frames in library code". */
void fold_print(struct buffer *out, const stack *frames, const struct fold *fold);

/* The kernel's short name, or NCCL's running collective if the name would mislead. May be NULL. */
const char *report_title_kernel(const struct report *report);

/* The sizes of a launch as CUDA writes them, "<<<(2,1,1), (64,1,1)>>>". Empty if one is unknown. */
struct short_text launch_words(const struct launch_size *launch);
