/* The types of a kernel's parameters, as its mangled name or its embedded PTX states them. */
#pragma once

#include "code/module.h"

/*
 * A type for each parameter, with "" for one that is not stated; none at all if nothing states
 * them. The list lasts until the module is asked about another kernel.
 */
struct error *declaration_read(struct module *module, const struct symbol *kernel,
                               const string_list **types);
