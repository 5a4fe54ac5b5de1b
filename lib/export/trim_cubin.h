/* Writes a cubin again without its PTX, or with only the code that threads were running. */
#pragma once

#include "export/cubin_parts.h"
#include "export/remains.h"

/* Replaces the contents of `trimmed`, and adds to `remains` unless that is NULL. */
struct error *cubin_trim(struct source *source, struct extent cubin,
                         const struct trim_request *request, struct buffer *trimmed,
                         struct remains *remains);
