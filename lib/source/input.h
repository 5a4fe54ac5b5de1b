/* From an operand to a dump's bytes. Every form is recognised by its content. */
#pragma once

#include "source/bundle.h"
#include "source/source.h"

/* A form that a later layer adds: packs and archive members. */
struct container_form {
    bool (*recognise)(struct bytes head);
    /* Takes over `*file`. `path` is NULL for standard input. */
    struct error *(*open)(struct source **file, const char *path, struct source **contents);
};

void input_register(const struct container_form *form);

/* Whether these first bytes start a pack or a .cudref. */
bool input_is_container(struct bytes head);

/* An opened operand. One of `source` and `stream` is set; what they hold may be no dump. */
struct input {
    struct source *source;
    struct stream *stream;
    struct permissions permissions;
    bool only_copy;        /* standard input or a pipe, which cannot be read again */
    bool is_member;        /* the one dump of a tar or zip file, which may hold other files too */
    struct bundle *bundle; /* a tar or zip file, in their place; input_open never gives one */
    struct error *refusal; /* why `stream` gives bytes that could not be unpacked */
    size_t bundle_path_length; /* how much of the operand names `bundle`; the rest leads into it */
    struct scratch_tree *companions; /* extracted from `bundle`, or NULL */
};

/* A tar or zip file stands for the one dump that it holds, and "ci.zip/b" for that member. */
struct error *input_open(const char *path, struct input *input);

/* Leaves a tar or zip file as a `bundle`. */
struct error *input_open_any(const char *path, struct input *input);

/* The same for the present member of `outer`'s bundle, which goes by `path`. */
struct error *input_open_member(const struct input *outer, const char *path, struct input *member);

/* Starts the input's bundle again. That of an only copy must still be recording. */
struct error *input_rewind_bundle(struct input *input, const char *bundle_path);

void input_release(struct input *input);

/* Fails unless the input starts like a dump: with ERROR_FOREIGN if it is something else. */
struct error *input_check_is_dump(const struct input *input);

/* Gives the dump in an input, for reading by range. A stream is copied to a scratch file. */
struct error *input_take_dump(struct input *input, struct source **source);

/* input_open, then input_take_dump. */
struct error *source_open(const char *path, struct source **source);
