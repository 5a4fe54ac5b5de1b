/* Labels: what a dump's own bytes do not say, such as its host, rank and test. */
#pragma once

#include "base/alloc.h"
#include "base/buffer.h"

/* A key has only letters, digits and "_.-". A value is any bytes, and must be escaped for show. */
struct labels_entry {
    char *key, *value;
};

/* Sorted by key. A zeroed list is empty. */
typedef VECTOR(struct labels_entry) label_list;

void labels_release(label_list *list);

/* The value of `key`, or NULL. */
const char *labels_get(const label_list *list, const char *key);

/* An empty value removes the label. Fails with ERROR_USAGE for a bad key, or past a limit. */
struct error *labels_set(label_list *list, const char *key, const char *value);

/* Like labels_set, for a text of the form "KEY=VALUE". */
struct error *labels_assign(label_list *list, const char *assignment);

/* Sets each label of `from`. */
struct error *labels_merge(label_list *list, const label_list *from);

/* Whether `list` has each label of `wanted`, with the same value. */
bool labels_include(const label_list *list, const label_list *wanted);

/* Emits the labels as an object of strings. */
void labels_emit(struct buffer *out, const char *key, const label_list *list);
