/*
 * The macros in which the table's rows are written. A field's last argument may be followed by
 * `.member = value`.
 */
#pragma once

#include "sass/table/table.h"

/* clang-format off */

/*
 * The forms of arithmetic. B and C are registers in form 1. In forms 2, 3 and 7, C is an immediate,
 * a constant or a uniform register; in forms 4, 5 and 6, B is.
 */
#define FORM(number) (1 << (number))
#define ONLY 0
#define ANY_B (FORM(1) | FORM(4) | FORM(5) | FORM(6))
#define ANY_C (FORM(1) | FORM(2) | FORM(3) | FORM(7))
#define ANY_BC (ANY_B | ANY_C)
#define ANY_FORM 0xff
/*
 * An access has form 4, and so bit 11, if a uniform register is part of its address. Bit 91 is set
 * in most instructions that name a uniform register.
 */
#define EITHER (FORM(1) | FORM(4))

#define FIELDS(...) (const struct field[]){__VA_ARGS__, {.kind = FIELD_END}}
#define NO_FIELDS (const struct field[]){{.kind = FIELD_END}}
#define AS_ABOVE NULL

/*
 * Choices. M is a modifier and QUIET is a modifier that is not printed. T is text that is printed
 * but has no meaning to the decoder, and NONE prints nothing.
 */
#define M(name) {.text = "." #name, .modifier = MOD_##name}
#define QUIET(name) {.text = "", .modifier = MOD_##name}
#define T(...) {.text = __VA_ARGS__}
#define NONE T("")
#define TYPE(name, bytes) {.text = "." #name, .modifier = MOD_##name, .size = (bytes)}
#define QUIET_TYPE(name, bytes) {.text = "", .modifier = MOD_##name, .size = (bytes)}
#define BYTES(bytes) T("", .size = (bytes))

/* OF lists the choices for each value of `count` bits. */
#define OF(count, ...) .width = (count), .choices = (const struct choice[1 << (count)]){__VA_ARGS__}
#define CHOICE(bit, ...) {.kind = FIELD_MODIFIER, .at = (bit), __VA_ARGS__}
#define FLAG(bit, name) CHOICE(bit, OF(1, NONE, M(name)))
#define HINT(bit, text) CHOICE(bit, OF(1, NONE, T(text)))
#define ALWAYS(...) CHOICE(0, OF(0, __VA_ARGS__))
#define FIXED(bit, count, ...) \
    {.kind = FIELD_FIXED, .at = (bit), .width = (count), .value = __VA_ARGS__}
#define ONE(...) {.kind = FIELD_FIXED, .width = 1, .value = 1, .at = __VA_ARGS__}
#define UNUSED(bit, ...) {.kind = FIELD_UNUSED, .at = (bit), .width = __VA_ARGS__}
#define SIZE(...) {.kind = FIELD_SIZE, .value = __VA_ARGS__}
#define COUNT(bit, count) {.kind = FIELD_COUNT, .at = (bit), .width = (count)}

/*
 * Operands. Most take a slot and then a bit position. D is the usual result; D and the sources A, B
 * and C take a style instead of a position.
 */
#define OPERAND(what, where, ...) {.kind = FIELD_##what, .slot = (where), __VA_ARGS__}
#define R(where, ...) OPERAND(REGISTER, where, .at = __VA_ARGS__)
#define UR(where, ...) OPERAND(UNIFORM, where, .at = __VA_ARGS__)
#define P(where, ...) OPERAND(PREDICATE, where, .at = __VA_ARGS__)
#define UP(where, ...) OPERAND(UNIFORM_PREDICATE, where, .at = __VA_ARGS__)
#define PR(where) OPERAND(PREDICATES, where, .at = 0)
#define TEST(where, ...) OPERAND(PREDICATE, where, .style = TILDE, .at = __VA_ARGS__)
#define BARRIER(where, bit) OPERAND(BARRIER, where, .at = (bit), .width = 4)
#define IMMEDIATE(where, bit, ...) OPERAND(IMMEDIATE, where, .at = (bit), .width = __VA_ARGS__)
#define WORD(bit, ...) OPERAND(WORD, NO_SLOT, .at = (bit), __VA_ARGS__)
#define D(...) R(OUT0, 16, .style = __VA_ARGS__)
#define A(where, ...) OPERAND(A, where, .style = __VA_ARGS__)
#define B(where, ...) OPERAND(B, where, .style = __VA_ARGS__)
#define C(where, ...) OPERAND(C, where, .style = __VA_ARGS__)
#define SOLE(where, ...) OPERAND(SOLE, where, .style = __VA_ARGS__)

/* An address, and what may follow it or another operand. */
#define ADDRESS(where, does, ...) OPERAND(ADDRESS, where, .access = (does), .space = __VA_ARGS__)
#define BASE(...) {.kind = FIELD_BASE, .at = __VA_ARGS__}
#define ADDEND(...) {.kind = FIELD_ADDEND, .at = __VA_ARGS__}
#define OFFSET(bit, ...) {.kind = FIELD_OFFSET, .style = SIGNED, .at = (bit), .width = __VA_ARGS__}
#define MORE_BITS(bit, ...) {.kind = FIELD_OFFSET, .at = (bit), .width = __VA_ARGS__}
#define DESCRIPTOR(...) {.kind = FIELD_DESCRIPTOR, .at = __VA_ARGS__}
#define SCALE(bit, ...) {.kind = FIELD_SCALE, .at = (bit), __VA_ARGS__}
#define WIDTH(bit, ...) {.kind = FIELD_WIDTH, .at = (bit), __VA_ARGS__}
#define PART(bit, ...) {.kind = FIELD_PART, .at = (bit), __VA_ARGS__}

/* Fields that several families share. */
#define SIGNEDNESS(bit) CHOICE(bit, OF(1, M(U32), QUIET(S32)))
#define COMBINATION CHOICE(74, OF(2, M(AND), M(OR), M(XOR)))
#define ARITHMETIC M(ADD), M(MIN), M(MAX), M(INC), M(DEC), M(AND), M(OR), M(XOR)
#define SIZES TYPE(U8, 1), TYPE(S8, 1), TYPE(U16, 2), TYPE(S16, 2), BYTES(4), TYPE(64, 8)

/* clang-format on */
