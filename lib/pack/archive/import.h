/* --archive DIR PATH: adds every dump that PATH holds, under the name that it has there. */
#pragma once

#include "pack/archive/request.h"

/*
 * Is called with the result for each dump, and takes over `error`. `warnings` is NULL if no packing
 * was attempted.
 */
typedef void import_listener(const char *path, struct error *error, struct pack_warnings *warnings);

/*
 * Adds the dumps in `operand`, which must not be a pipe. A dump that is already a member of the
 * archive only gets the request's labels.
 */
struct error *import_path(const char *operand, const struct save_request *request,
                          import_listener *listener);

/*
 * Like save_dump for a pipe, but a tar or zip file with several dumps is added as by import_path.
 * If any of it is not added, the whole file is saved in a fallback folder.
 */
struct error *import_pipe(const char *operand, const struct save_request *request,
                          import_listener *listener, struct pack_warnings *warnings);
