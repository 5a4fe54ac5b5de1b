/* Rewrites a cubin without its PTX, or with only the code that threads were running. */
#pragma once

#include "export/cubin_parts.h"
#include "export/remains.h"

/* Puts the new cubin in `trimmed`, replacing its contents. Adds to `remains` unless it is NULL. */
struct error *cubin_trim(struct source *source, struct extent cubin,
                         const struct trim_request *request, struct buffer *trimmed,
                         struct remains *remains);
