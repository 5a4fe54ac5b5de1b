/* Types of a -G cubin, and values of them, spelled as in C. */
#pragma once

#include "code/c_type.h"
#include "code/dwarf/debug_info.h"

/* Limits on walking a type. They also stop the walk if a malformed tree has a cycle. */
#define DEEPEST_TYPE 32
#define MOST_TYPE_STEPS 65536

/* In all of these functions, a NULL type stands for void. */

/* The type of a variable, member or element, or the one that a pointer or typedef refers to. */
const struct debug_entry *type_target(const struct debug_info *info,
                                      const struct debug_entry *entry);

/* Looks through typedefs and qualifiers. */
const struct debug_entry *type_underlying(const struct debug_info *info,
                                          const struct debug_entry *type);

/* The size in bytes, or 0 if it is unknown. */
uint64_t type_size(const struct debug_info *info, const struct debug_entry *type);

bool type_is_pointer(const struct debug_info *info, const struct debug_entry *type);

/*
 * These two take the result of type_underlying. The entries for an array's dimensions follow the
 * array's own entry. Any other type has 0 dimensions.
 */
bool type_has_members(const struct debug_entry *type);
uint32_t type_dimensions(const struct debug_entry *array);

/* Whether a child of a struct, class or union occupies storage, and whether it is a base class. */
bool member_is_stored(const struct debug_entry *member);
bool member_is_base(const struct debug_entry *member);

/* A member or an element, at any depth within a type. */
struct type_place {
    const struct debug_entry *type;
    uint64_t offset;
};

/*
 * Follows a path such as ".rows[2].cells". The path "" means the whole type. Returns false if the
 * type has no such member or element.
 */
bool type_find_path(const struct debug_info *info, const struct debug_entry *type, const char *path,
                    struct type_place *place);

/*
 * Finds the innermost member or element that holds the byte at `offset`, and appends its path. The
 * search stops at a union, whose active member is unknown. For padding, the result is the enclosing
 * place.
 */
struct type_place type_path_at(const struct debug_info *info, const struct debug_entry *type,
                               uint64_t offset, struct buffer *path);

/* Appends "const float *". */
void type_spell(const struct debug_info *info, const struct debug_entry *type, struct buffer *out);

/* The scalar that a type is, whatever typedefs name it. */
struct error *type_scalar(const struct debug_info *info, const struct debug_entry *type,
                          struct scalar *scalar);

/* Appends "{steps = 7, scale = 0.125}". A very long value is cut short with "...". */
void type_spell_value(const struct debug_info *info, const struct debug_entry *type,
                      struct bytes bytes, struct buffer *out);

/* Appends bytes in hexadecimal: one number for a size of 1, 2, 4 or 8, else "{0x…, …}". */
void untyped_spell_value(struct bytes bytes, struct buffer *out);
