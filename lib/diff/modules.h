/* What modules.c, which compares whole modules, shares with code.c, which compares functions. */
#pragma once

#include "diff/comparison.h"

struct hashed_module {
    struct hash128 hash;
    const struct module *module;
};

typedef VECTOR(struct hashed_module) hashed_modules;

static inline struct extent module_any_image(const struct module *module)
{
    return module->image.size ? module->image : module->plain_image;
}

static inline int hash128_compare(struct hash128 a, struct hash128 b)
{
    return compare_u64(a.low, b.low) ?: compare_u64(a.high, b.high);
}

/*
 * Reports each function that is in both lists of modules, but with different instructions. `*equal`
 * gets the number of functions whose instructions are the same.
 */
struct error *compare_code(struct comparison *comparison, const hashed_modules modules[SIDES],
                           size_t *equal);
