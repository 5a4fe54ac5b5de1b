/* Assembles the JSON Schemas of the tools' output from the files in schemas/. */
#pragma once

#include "base/buffer.h"
#include "dump/layout.h"

/* Appends the schema of this name as one self-contained document. */
struct error *schema_print(const char *name, const struct layout *layout, struct buffer *out);
