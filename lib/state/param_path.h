/* The values within a kernel's parameters, and what they point to, by the names that cudcore-mem
 * takes. */
#pragma once

#include "code/c_type.h"
#include "state/thread.h"

/*
 * "param:2", "param:2@16" or, in a -G build, "param:field.cells", for the value of `size` bytes
 * that lies `offset` bytes into the parameters. Empty if none of them lies there.
 */
struct error *param_name_at(const struct thread_view *view, uint64_t offset, unsigned size,
                            struct label *name);

/* The same for a pointer. */
static inline struct error *param_path_of(const struct thread_view *view, uint64_t offset,
                                          struct label *location)
{
    return param_name_at(view, offset, sizeof(uint64_t), location);
}

/* A place in memory that is reached from a parameter. */
struct param_place {
    uint64_t address;
    struct scalar scalar;           /* of what lies there, if that is known to be a number */
    const struct debug_info *info;  /* NULL without -G */
    const struct debug_entry *type; /* of what lies there; NULL without -G, and for void */
};

/*
 * Follows a path such as ".rows[2].cells", "[19]" or "->next" from a parameter. A path that ends
 * within the parameter, as "" does, must end at a pointer, and leads to where that points.
 */
struct error *param_path_follow(const struct thread_view *view, const struct param *param,
                                const char *path, struct param_place *place);

/*
 * Names the `size` bytes at `address` as an element: "param:rows[19]", "param:head->next".
 * `pointer` is a location that starts with a parameter and has no offset. The name is empty unless
 * that is a pointer of known type, and just one number or pointer lies at the address.
 */
struct error *param_element_at(const struct thread_view *view, const char *pointer,
                               uint64_t address, unsigned size, struct label *element);
