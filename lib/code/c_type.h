/* What the name of a C++ type says about its values. */
#pragma once

#include "base/buffer.h"

/* Names for PTX's types, which record neither an integer's sign nor a pointer's target. */
#define PTX_POINTER "pointer"
#define PTX_INTEGER "-bit integer"

/* A numeric type, named as for cudcore-mem's --type: "i32", "bf16". A pointer is an "x64". */
struct scalar {
    const char *name; /* NULL for any other type, such as a struct or an enumeration */
    unsigned size;
};

struct scalar c_type_scalar(const char *type);

bool c_type_is_pointer(const char *type);

/*
 * The scalar that a pointer points to. Its name is NULL for `char *`, which may point to anything.
 */
struct scalar c_type_pointee(const char *type);

/* Appends the demangler's "float const*" as people write it: "const float *". */
void c_type_respell(const char *type, struct buffer *out);
