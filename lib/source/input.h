/*
 * Opens a command-line operand and gives the dump's bytes. The form (plain, compressed, tar, zip,
 * pack or split folder) is recognised by content, not by name.
 */
#pragma once

#include "source/bundle.h"
#include "source/source.h"

/* Hooks through which a higher layer adds packs and archive members as forms of input. */
struct container_form {
    bool (*recognise)(struct bytes head);
    /* Takes over `*file`. `path` is NULL for standard input. */
    struct error *(*open)(struct source **file, const char *path, struct source **contents);
};

void input_register(const struct container_form *form);

/* Whether these first bytes start a pack or a .cudref. */
bool input_is_container(struct bytes head);

/* An opened operand. Either `source` or `stream` is set. Its bytes need not be a dump. */
struct input {
    struct source *source;
    struct stream *stream;
    struct permissions permissions;
    bool only_copy;        /* standard input or a pipe, which cannot be read again */
    bool is_member;        /* the one dump of a tar or zip file, which may hold other files too */
    bool has_several;      /* dumps, in a tar or zip file that input_open therefore refused */
    bool keeps_bytes;      /* `bundle` must go on recording, so that it can be read again */
    struct bundle *bundle; /* set instead of both for a tar or zip file, but never by input_open */
    struct error *refusal; /* why `stream` gives bytes that could not be unpacked */
    size_t bundle_path_length; /* how much of the operand names `bundle`; the rest leads into it */
    struct scratch_tree *companions; /* extracted from `bundle`, or NULL */
};

/*
 * Opens an operand; release it with input_release. A tar or zip file stands for the only dump in
 * it, and a path such as "ci.zip/b" stands for the member b.
 */
struct error *input_open(const char *path, struct input *input);

/* Like input_open, but gives a tar or zip file as a `bundle`. */
struct error *input_open_any(const char *path, struct input *input);

/* Like input_open_any, for the current member of `outer`'s bundle. `path` names that member. */
struct error *input_open_member(const struct input *outer, const char *path, struct input *member);

/* Restarts the input's bundle. For an `only_copy`, the bundle must still be recording. */
struct error *input_rewind_bundle(struct input *input, const char *bundle_path);

/* For an `only_copy` that `has_several`: turns its stream into a bundle again. */
struct error *input_reopen_bundle(struct input *input);

/* Turns a bundle that `keeps_bytes` into its stream, from the start. */
void input_close_bundle(struct input *input);

void input_release(struct input *input);

/* Fails unless the input starts like a dump: with ERROR_FOREIGN if it is something else. */
struct error *input_check_is_dump(const struct input *input);

/* Gives the dump in an input, for reading by range. A stream is copied to a scratch file. */
struct error *input_take_dump(struct input *input, struct source **source);

/* Calls input_open and then input_take_dump. The caller closes `*source`. */
struct error *source_open(const char *path, struct source **source);
