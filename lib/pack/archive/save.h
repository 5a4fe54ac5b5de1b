/* Saves one operand as a pack, or as a member of an archive. */
#pragma once

#include "pack/archive/request.h"
#include "source/input.h"

struct error *save_dump(const char *operand, const struct save_request *request,
                        struct pack_warnings *warnings);

/* Like save_dump, for an input that only_copy_open has opened. */
struct error *save_opened(const char *operand, struct input *input,
                          const struct save_request *request, struct pack_warnings *warnings);

/*
 * Like save_dump, for an input that is open, checked, and can be read again. May release `input`.
 */
struct error *save_input(const char *operand, struct input *input,
                         const struct save_request *request, struct pack_warnings *warnings);

/* Fails unless the input starts like a dump, or is a pack, which holds whatever it was given. */
struct error *save_check_input(const struct input *input);
