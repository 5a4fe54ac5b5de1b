/* --archive DIR PATH: adds every dump that PATH holds, under the name that it has there. */
#pragma once

#include "pack/archive/request.h"

/* Is told how each dump fared, and takes over `error`. `warnings` may be NULL if that is set. */
typedef void import_listener(const char *path, struct error *error, struct pack_warnings *warnings);

/* PATH is no pipe. A dump that is a member of the archive already only gets the request's labels.
 */
struct error *import_path(const char *operand, const struct save_request *request,
                          import_listener *listener);
