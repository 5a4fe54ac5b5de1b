/* Guesses the type of a small block of memory from its values in two runs. */
#pragma once

#include "base/element.h"

/* The size and alignment of the smallest allocation of CUDA, and of PyTorch. */
#define GUESS_BLOCK_SIZE 512

#define GUESSED_TYPES 3 /* f32, bf16, or else x32 */

struct type_guess {
    const struct element_type *type;
    bool sure; /* if false, use the type to show values, but not to compute statistics */
};

struct type_guess type_guess_of(const uint8_t a[GUESS_BLOCK_SIZE],
                                const uint8_t b[GUESS_BLOCK_SIZE]);
