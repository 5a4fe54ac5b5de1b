/*
 * A dump that arrives on a pipe exists nowhere else, so it must not be lost. This module alone
 * decides what to do when saving it fails: first retry without optional features, and then save it
 * in a fallback folder. doc/pack.md lists the same steps for users.
 */
#pragma once

#include "pack/archive/request.h"
#include "source/input.h"

/* Like input_open, but standard input gets a second try if memory was short. */
struct error *only_copy_open(const char *operand, struct input *input);

/* Whether the input is a pipe that is not empty. Such input is saved even if it is no dump. */
bool only_copy_has_bytes(const struct input *input);

/* Saves the input at the request's target, or else in a fallback folder. */
struct error *only_copy_save(const char *operand, const struct input *input,
                             const struct save_request *request, struct pack_warnings *warnings);

/* Saves the input in a fallback folder, with a warning that gives `reason`. */
struct error *only_copy_fall_back(const char *operand, const struct input *input,
                                  const char *reason, const struct save_request *request,
                                  struct pack_warnings *warnings);

/* Saves a pipe on standard input in a fallback folder, for a tool that cannot start. */
struct error *only_copy_rescue(const struct save_request *request, struct pack_warnings *warnings);
