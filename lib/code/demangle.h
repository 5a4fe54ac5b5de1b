/* Demangles C++ symbols. The caller frees the resulting strings. */
#pragma once

#include "base/error.h"

/*
 * Gives the name with its scopes and template arguments, but without return type or parameters, and
 * without the marks that nvcc adds to names of internal linkage. A name that is not mangled is
 * copied.
 */
struct error *demangle(const char *symbol, char **name);

/* Like demangle, but adds the parameter types and, for a template, the return type. */
struct error *demangle_with_params(const char *symbol, char **declaration);
