/*
 * A kernel's parameters as people read them: each by its type or for what it seems to be, and of
 * a large struct only the words that tell something.
 */
#pragma once

#include "analysis/cause/cause.h"
#include "analysis/result/roles.h"
#include "base/string_pool.h"
#include "state/thread.h"

enum argument_kind {
    ARGUMENT_ABSENT, /* the dump lacks it */
    ARGUMENT_NUMBER,
    ARGUMENT_POINTER,
    ARGUMENT_TEXT,
    ARGUMENT_TYPED, /* spelled by its type, and no pointer */
};

/* A parameter, or a part of one. */
struct argument {
    enum argument_kind kind;
    uint32_t offset;    /* in the block of all parameters */
    const char *name;   /* "param:2@16", "float *param:1" or, with DWARF, "float *out" */
    const char *role;   /* "input 2", "added by Triton"; may be NULL */
    const char *value;  /* NULL if absent; may be long */
    const char *target; /* "in no memory that the dump holds", "points to x"; may be NULL */
    uint64_t address;   /* of a pointer */
    bool in_cause;      /* the cause names it */
    bool is_base;       /* as the pointer that the bad address was computed from */
};

struct arguments {
    VECTOR(struct argument) list; /* by offset */
    bool guessed;                 /* some value has no type, and is shown by a guess */
    uint64_t bytes_left_out;      /* of structs */
    struct string_pool strings;
};

/* `library` is the kernel's, or NULL. */
struct error *arguments_describe(const struct thread_view *view, const struct cause *cause,
                                 const struct roles *roles, const char *library,
                                 struct arguments *arguments);

/* Says which buffer each pointer points into. */
struct error *arguments_name_buffers(struct arguments *arguments, const struct buffer_list *list);

void arguments_release(struct arguments *arguments);
