/*
 * Reads a launch's constant banks. Where the dump lacks a bank's bytes, they are rebuilt from the
 * parameters, the launch and the cubin.
 */
#pragma once

#include "replay/graph.h"
#include "state/launch.h"
#include "state/thread.h"

#define CONSTANT_BANKS 32

struct constants {
    const struct thread_view *view;
    struct module *module;
    const struct symbol *kernel; /* NULL if unknown */
    struct launch_size launch;
    struct value *banks[CONSTANT_BANKS]; /* the words of each bank, filled on first use */
};

void constants_release(struct constants *constants);

/* The word that holds the byte at `offset`, without an origin. */
struct error *constants_read(struct constants *constants, unsigned bank, uint64_t offset,
                             struct value *word);
