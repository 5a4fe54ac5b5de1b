/*
 * Converts between values that a kernel's parameters hold or point to, and the names that
 * cudcore-mem accepts for them.
 */
#pragma once

#include "code/c_type.h"
#include "state/thread.h"

/*
 * Names the value of `size` bytes at `offset` in the parameter block: "param:2", "param:2@16" or,
 * in a -G build, "param:field.cells". The name is empty if no parameter holds those bytes.
 */
struct error *param_name_at(const struct thread_view *view, uint64_t offset, unsigned size,
                            struct short_text *name);

/* Like param_name_at, for a value of the size of a pointer. */
static inline struct error *param_path_of(const struct thread_view *view, uint64_t offset,
                                          struct short_text *location)
{
    return param_name_at(view, offset, sizeof(uint64_t), location);
}

/* A place in memory that is reached from a parameter. */
struct param_place {
    uint64_t address;
    struct scalar scalar; /* of what lies there, if that is known to be a number */
    unsigned count;       /* without -G: of those numbers, if a vector lies there; else 0 */
    const struct debug_info *info;  /* NULL without -G */
    const struct debug_entry *type; /* of what lies there; NULL without -G, and for void */
};

/*
 * Follows a path such as ".rows[2].cells", "[19]" or "->next" from a parameter. If the path ends
 * inside the parameter itself, as "" does, it must end at a pointer, and the result is that
 * pointer's target. `element_size` is for a pointer whose type the dump does not give, and may be
 * 0.
 */
struct error *param_path_follow(const struct thread_view *view, const struct param *param,
                                const char *path, unsigned element_size, struct param_place *place);

struct param_element {
    struct short_text name;
    struct scalar scalar;
};

/*
 * Names the `size` bytes at `address` as an element, such as "param:rows[19]" or
 * "param:head->next". `pointer` is a location that starts with a parameter and has no offset. The
 * name is empty unless `pointer` has a known type, and the bytes are exactly one number or pointer.
 */
struct error *param_element_at(const struct thread_view *view, const char *pointer,
                               uint64_t address, unsigned size, struct param_element *element);
