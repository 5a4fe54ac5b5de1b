/*
 * Describes a kernel's arguments for people. Each is shown by its type, or by a guess if it has
 * none. For a large struct, only the informative words are shown.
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
    ARGUMENT_TYPED, /* formatted by its type, and not a pointer */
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
    bool is_base;       /* it is the pointer that the bad address was computed from */
};

struct arguments {
    VECTOR(struct argument) list; /* by offset */
    bool guessed;                 /* some value has no type, and is shown by a guess */
    uint64_t bytes_left_out;      /* bytes of structs that are not shown */
    struct string_pool strings;
};

/* Fills `arguments`. `library` names the library that the kernel belongs to, and may be NULL. */
struct error *arguments_describe(const struct thread_view *view, const struct cause *cause,
                                 const struct roles *roles, const char *library,
                                 struct arguments *arguments);

/* Says which buffer each pointer points into. */
struct error *arguments_name_buffers(struct arguments *arguments, const struct buffer_list *list);

void arguments_release(struct arguments *arguments);
