#include "report/json_steps.h"

#include "base/emit.h"

void steps_emit(struct buffer *out, const struct steps *steps)
{
    emit_array(out, "steps");
    VECTOR_EACH (step, &steps->list) {
        emit_object(out, NULL);
        emit_string(out, "text", step->text);
        emit_nonempty(out, "value", step->value.text);
        emit_string(out, "file", step->file);
        EMIT_IF(step->line, emit_uint, out, "line", step->line);
        emit_uint(out, "pc_offset", step->pc_offset);
        emit_object_end(out);
    }
    emit_array_end(out);
}
