/* The declared types of a kernel's parameters, and of the values that are loaded through them. */
#pragma once

#include "code/c_type.h"
#include "state/thread.h"

/* A zeroed struct means that nothing is known. */
struct value_type {
    struct scalar scalar;           /* if the value is a number or a pointer */
    struct scalar pointee;          /* without -G: if the value points to a number or a pointer */
    const struct debug_info *info;  /* NULL without -G */
    const struct debug_entry *type; /* NULL without -G */
};

/* The type of a whole parameter. */
struct error *value_type_of_param(const struct thread_view *view, const struct param *param,
                                  struct value_type *type);

/* The type of the `size` bytes at `offset` in the parameter block, if they are exactly one value.
 */
struct error *value_type_in_params(const struct thread_view *view, uint64_t offset, unsigned size,
                                   struct value_type *type);

/* The size of what a pointer points to, or 0 if that is unknown. */
uint64_t value_type_stride(const struct value_type *pointer);

/*
 * The type of the `size` bytes at `offset` within what a pointer points to, if they are exactly one
 * value. If that is a member of a struct, `member` names it, as in "Node::next".
 */
struct error *value_type_pointed_to(const struct value_type *pointer, uint64_t offset,
                                    unsigned size, struct value_type *type,
                                    struct short_text *member);
