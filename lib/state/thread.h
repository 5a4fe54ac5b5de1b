/*
 * A dump's memory as one GPU thread sees it. Shared and local memory, constant banks and parameters
 * all depend on the thread.
 */
#pragma once

#include "state/address.h"
#include "state/params.h"

struct thread_choice {
    bool has_block, has_thread;
    uint32_t block[3], thread[3];
};

/*
 * Moves `place` to the chosen thread. If no block is chosen, the block stays the same. If only a
 * different block is chosen, its first thread is taken. Fails with ERROR_ABSENT if the dump lacks
 * the block or the thread.
 */
struct error *place_choose_thread(const struct dump *dump, const struct thread_choice *choice,
                                  struct place *place);

struct thread_view {
    const struct dump *dump;
    struct program *program; /* borrowed */
    struct place place;      /* device, context, grid, block and lane, of which any may be none */
    struct windows windows;
    struct params params;
};

struct error *thread_view_open(struct program *program, const struct place *place,
                               struct thread_view *view);
void thread_view_release(struct thread_view *view);

/* The block's shared memory or the thread's local memory; empty if the dump lacks it. */
struct error *thread_view_image(const struct thread_view *view, enum address_space space,
                                struct section *image);

/*
 * The bytes from `address` to the end of the section that holds it; empty if there is none. They
 * end early where cudcore-strip removed a byte. The code of the thread's GPU counts as global
 * memory.
 */
struct error *thread_view_find(const struct thread_view *view, enum address_space space,
                               uint64_t address, struct extent *bytes);
