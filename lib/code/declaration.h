/* The types of a kernel's parameters, as its mangled name or its embedded PTX states them. */
#pragma once

#include "code/module.h"

/*
 * Gives a type for each parameter, or "" where the type is not stated. The list is empty if neither
 * source states any types. The module owns the list, which lasts until this function is called for
 * another of its kernels.
 */
struct error *declaration_read(struct module *module, const struct symbol *kernel,
                               const string_list **types);

/* Appends the types that the PTX alone states. */
struct error *declaration_read_ptx(struct module *module, const struct symbol *kernel,
                                   string_list *types);
