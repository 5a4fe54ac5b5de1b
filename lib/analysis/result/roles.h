/*
 * Gives the pointers that a library passes to a kernel their roles, such as "input 2", by the rules
 * of schemas/roles.json.
 */
#pragma once

#include "base/jsonfile.h"
#include "state/params.h"

struct roles {
    json_t *file;
    const json_t *rule; /* the first that holds for the kernel; NULL if none does */
    const struct params *params;
};

/* `kernel` is the demangled name, or NULL. The roles borrow `params`. */
struct error *roles_find(const char *kernel, const struct params *params, struct roles *roles);
void roles_release(struct roles *roles);

/*
 * The role of the pointer that lies `offset` bytes into the parameters, or NULL. `starts_map` says
 * that the kernel was seen to use a tensor map there.
 */
const char *role_at(const struct roles *roles, uint64_t offset, bool starts_map);

/*
 * Whether the kernel takes lists of pointers, and the word at `offset` is not the first of one.
 * Only that slot is sure to be filled: the others may hold stale pointers from the host's stack.
 */
bool roles_rule_out(const struct roles *roles, uint64_t offset);
