/* C++ names as people write them. */
#pragma once

#include "base/error.h"

/*
 * The name with its scopes and template arguments, but without return type or parameters, and
 * without the marks that nvcc adds to names of internal linkage. Any other name is copied.
 */
struct error *demangle(const char *symbol, char **name);

/* The same with the types of the parameters, and for a template with the return type. */
struct error *demangle_with_params(const char *symbol, char **declaration);
