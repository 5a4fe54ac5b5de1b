/*
 * The .debug_frame section: where a function's stack frame is, and where it has put its caller's
 * registers. libdwarf cannot hold NVIDIA's register numbers, which carry a class in their top byte.
 */
#pragma once

#include "code/cubin.h"

#define REGISTER_CLASS_GENERAL 5
#define GENERAL_REGISTERS 255

enum saved_kind {
    SAVED_NOWHERE,
    SAVED_IN_PLACE,
    SAVED_ON_STACK, /* at `offset` from the frame's base */
};

struct saved_register {
    enum saved_kind kind;
    uint32_t offset; /* modulo 2^32, as addresses of local memory are */
};

struct call_frame {
    bool known;
    /* The base, which DWARF calls the canonical frame address, is this register plus `size`. */
    uint8_t stack_register;
    uint32_t size;
    /* holds the low word of the return address; GENERAL_REGISTERS in a kernel. */
    uint8_t return_register;
    struct saved_register saved[GENERAL_REGISTERS + 1]; /* the last stands for any other register */
};

/* Describes the frame as it is before the instruction at `pc` runs. */
struct error *call_frame_at(struct cubin *cubin, uint64_t pc, struct call_frame *frame);
