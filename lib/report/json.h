/* A report as one JSON object. schemas/summary.schema.json describes it. */
#pragma once

#include "analysis/result/report.h"

/* Each appends one object, with no line end. */
void summary_emit(struct buffer *out, const char *operand, const struct report *report);
void summary_emit_unreadable(struct buffer *out, const char *operand, const char *reason);

/* These emit only the members, without braces, of a summary, a frame and a parameter. */
void summary_emit_members(struct buffer *out, const char *operand, const struct report *report);
void frame_emit_members(struct buffer *out, const struct source_frame *frame);
void param_emit_members(struct buffer *out, const struct param *param);

/* A stack as the member `frames`. */
void stack_emit(struct buffer *out, const stack *frames);
