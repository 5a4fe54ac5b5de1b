/* Reads JSON files that users supply, with jansson. Visitors only borrow the values. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

DEFINE_OWNED(json_decref, json_t)

typedef struct error *json_visitor(void *context, json_t *value);

/*
 * Calls `visit` with each value in a file ("-" is standard input) of one or more JSON values, in
 * UTF-8. A byte order mark may start it. Errors name the file and the line.
 */
struct error *jsonfile_each(const char *path, json_visitor *visit, void *context);

/* Like jsonfile_each, for JSON Lines. Only the size of each value is limited, not the file's. */
struct error *jsonfile_each_line(const char *path, json_visitor *visit, void *context);

/*
 * Like jsonfile_each, for objects that stand one after another or in arrays, as `jq -s` writes
 * them. Only one object is in memory at a time, so the file may have any size. An error names the
 * line where the object starts.
 */
struct error *jsonfile_each_record(const char *path, json_visitor *visit, void *context);

/* Parses one value, which may not repeat a key. */
struct error *json_parse(struct bytes text, json_t **value);

/* Reads an object's member that must be an integer from 0 to `most`. */
bool json_member_uint(const json_t *object, const char *key, uint64_t most, uint64_t *value);

/* An object's member if it is a string, else NULL. */
const char *json_member_string(const json_t *object, const char *key);
