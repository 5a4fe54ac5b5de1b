/* What the name of a C++ type says about its values. */
#pragma once

#include "base/buffer.h"

/* Names for PTX's types, which record neither an integer's sign nor a pointer's target. */
#define PTX_POINTER "pointer"
#define PTX_INTEGER "-bit integer"

/* The name of any function type of a -G build. */
#define FUNCTION_TYPE "function"

/*
 * A numeric type, named as for cudcore-mem's --type: "i32", "bf16". A pointer to data, or a
 * reference, is an "x64".
 */
struct scalar {
    const char *name; /* NULL for any other type, such as a struct or an enumeration */
    unsigned size;
};

struct scalar c_type_scalar(const char *type);

static inline bool scalar_is_pointer(struct scalar scalar)
{
    return scalar.name && scalar.name[0] == 'x';
}

static inline bool scalar_is_unsigned(struct scalar scalar)
{
    return scalar.name && scalar.name[0] == 'u';
}

/* One of CUDA's vector types, such as float4, dim3 or __half2. */
struct vector_type {
    struct scalar element;
    unsigned count; /* 0 for any other type */
};

struct vector_type c_type_vector(const char *type);
struct vector_type c_type_pointee_vector(const char *type);

/*
 * The scalar that a pointer points to. Its name is NULL for `char *`, which may point to anything.
 */
struct scalar c_type_pointee(const char *type);

/* Appends the demangler's "float const*" as people write it: "const float *". */
void c_type_respell(const char *type, struct buffer *out);
