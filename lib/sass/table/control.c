/* Branches, barriers, and instructions that change no value. */
#include "sass/table/notation.h"

/* clang-format off */

#define IF TEST(IN0, 87, .quiet = ALL)
#define TARGET(where, ...) OPERAND(TARGET, where, .style = __VA_ARGS__)

/* A branch distance, in words. From sm_90, its lowest 8 bits are stored apart from the others. */
#define STEPS(kind, count, ...) \
    kind(34, count, .shift = 2, .on = BEFORE(SM90), __VA_ARGS__), \
    kind(34, count, .shift = 10, .on = FROM(SM90), __VA_ARGS__), \
    MORE_BITS(16, 8, .shift = 2, .on = FROM(SM90), __VA_ARGS__)
#define NEAR(where, style) TARGET(where, RELATIVE | (style)), STEPS(OFFSET, 48)
#define FAR(where, style) TARGET(where, style), STEPS(MORE_BITS, 47)
#define THROUGH R(IN2, 24, .words = 2)

#define DIVERGENCE CHOICE(32, OF(2, NONE, M(U), M(DIV), M(CONV)))
#define EXCLUSIVE OF(1, NONE, T(".EXCLUSIVE"))
#define RETURNS HINT(86, ".NOINC")
#define JOINING CHOICE(72, OF(2, NONE, T(".RELIABLE"), T(".RECONVERGENT")), .on = FROM(SM100))

#define WAITING \
    CHOICE(77, OF(2, M(SYNC), M(ARV), M(RED))), \
    CHOICE(74, OF(2, M(POPC), M(AND), M(OR)), .when = 78), \
    CHOICE(80, OF(1, NONE, T(".DEFER_BLOCKING")), .unless = 77)
#define THREADS \
    IMMEDIATE(IN1, 42, 12, .quiet = ALL, .unless = 77), IMMEDIATE(IN1, 42, 12, .when = 77)
#define SCOREBOARDS OF(3, T("SB0"), T("SB1"), T("SB2"), T("SB3"), T("SB4"), T("SB5"))
#define REDUCED TEST(IN2, 87, .when = 78)

const struct sass_encoding sass_control[] = {
    {"BRA", OP_BRA, 0x947, ONLY, ALL, PLAIN, FIELDS(
        DIVERGENCE, CHOICE(84, OF(1, NONE, M(ANY)), .when = 32, .unless = 33, .on = FROM(SM90)), IF,
        NEAR(IN1, 0))},
    {"BRA", OP_BRA, 0x947, ONLY, FROM(SM80), PLAIN, FIELDS(
        ONE(91), ONE(33), DIVERGENCE, IF, UR(IN2, 24, .tilde = 30, .on = BEFORE(SM100)),
        UR(IN2, 24, .tilde = 82, .on = FROM(SM100)), NEAR(IN1, 0))},
    {"BRA", OP_BRA, 0x547, ONLY, FROM(SM90), PLAIN, FIELDS(
        ONE(91), ONE(32), ALWAYS(M(U)), FLAG(84, ANY), IF, UP(IN2, 24, .style = TILDE),
        NEAR(IN1, 0))},
    {"JMP", OP_BRA, 0x94a, ONLY, ALL, PLAIN, FIELDS(DIVERGENCE, IF, FAR(IN1, 0))},
    {"BRX", OP_BRX, 0x949, ONLY, ALL, PLAIN, FIELDS(
        IF, THROUGH, TARGET(IN1, RELATIVE | DISTANCE | SPACED, .quiet = ALL), STEPS(OFFSET, 48))},
    {"BRXU", OP_BRX, 0x958, ONLY, ALL, PLAIN, FIELDS(
        ONE(91), IF, UR(IN2, 24, .words = 2),
        TARGET(IN1, RELATIVE | DISTANCE | SPACED, .quiet = ALL), STEPS(OFFSET, 48))},
    {"JMX", OP_BRX, 0x94c, ONLY, ALL, PLAIN, FIELDS(
        IF, THROUGH, TARGET(IN1, SPACED, .quiet = ALL), STEPS(OFFSET, 48))},

    {"CALL", OP_CALL, 0x944, ONLY, ALL, PLAIN, FIELDS(ALWAYS(M(REL)), RETURNS, IF, NEAR(IN1, 0))},
    {"CALL", OP_CALL, 0x344, ONLY, ALL, PLAIN, FIELDS(
        ALWAYS(M(REL)), RETURNS, IF, THROUGH, NEAR(IN1, SPACED))},
    {"CALL", OP_CALL, 0x943, ONLY, ALL, PLAIN, FIELDS(ALWAYS(M(ABS)), RETURNS, IF, FAR(IN1, 0))},
    {"CALL", OP_CALL, 0x343, ONLY, ALL, PLAIN, FIELDS(
        ALWAYS(M(ABS)), RETURNS, IF, THROUGH, TARGET(IN1, SPACED, .quiet = ALL),
        STEPS(OFFSET, 48))},
    {"RET", OP_RET, 0x950, ONLY, ALL, PLAIN, FIELDS(
        CHOICE(85, OF(1, M(REL), M(ABS))), HINT(86, ".NODEC"), IF,
        R(IN2, 24, .words = 2, .unless = 91), UR(IN2, 24, .words = 2, .when = 91),
        TARGET(IN1, RELATIVE | SPACED, .unless = 85), TARGET(IN1, SPACED, .when = 85),
        STEPS(OFFSET, 48))},
    {"EXIT", OP_EXIT, 0x94d, ONLY, ALL, PLAIN, FIELDS(IF)},
    {"BPT", OP_BPT, 0x95c, ONLY, ALL, PLAIN, FIELDS(
        CHOICE(84, OF(3, [3] = M(TRAP), T(".INT"))), IMMEDIATE(IN0, 34, 3, .quiet = ALL))},
    {"LEPC", OP_LEPC, 0x34e, ONLY, BEFORE(SM100), PLAIN, FIELDS(
        D(0, .words = 2), TARGET(IN0, HERE))},
    {"LEPC", OP_LEPC, 0x94e, ONLY, FROM(SM90), PLAIN, FIELDS(
        D(0, .words = 2), TARGET(IN0, RELATIVE), OFFSET(24, 58))},
    {"ULEPC", OP_LEPC, 0x9ce, ONLY, FROM(SM90), UNIFORM, FIELDS(
        ONE(91), D(0, .words = 2), TARGET(IN0, RELATIVE), OFFSET(24, 58))},

    {"BSSY", OP_BSSY, 0x945, ONLY, ALL, PLAIN, FIELDS(
        JOINING, IF, BARRIER(IN2, 16), TARGET(IN1, RELATIVE), OFFSET(34, 30, .shift = 2))},
    {"BSYNC", OP_BSYNC, 0x941, ONLY, ALL, PLAIN, FIELDS(JOINING, IF, BARRIER(IN1, 16))},
    {"BREAK", OP_BREAK, 0x942, ONLY, ALL, PLAIN, FIELDS(
        CHOICE(72, OF(1, NONE, T(".RELIABLE")), .on = FROM(SM100)), IF, BARRIER(IN1, 16))},
    {"BMOV", OP_BMOV, 0x355, ONLY, ALL, PLAIN, FIELDS(
        ALWAYS(M(32)), FLAG(84, CLEAR), D(0), BARRIER(IN0, 24))},
    {"BMOV", OP_BMOV, 0xf55, ONLY, ALL, PLAIN, FIELDS(
        ONE(84), ALWAYS(M(32)), ALWAYS(M(CLEAR)), BARRIER(OUT0, 16), BARRIER(IN0, 24))},
    {"BMOV", OP_BMOV, 0x156, FORM(1) | FORM(4), ALL, PLAIN, FIELDS(
        ALWAYS(M(32)), BARRIER(OUT0, 24), B(IN0, 0))},
    {"WARPSYNC", OP_WARPSYNC, 0x148, ANY_B, BEFORE(SM90), PLAIN, FIELDS(
        CHOICE(86, EXCLUSIVE, .unless = 11, .on = FROM(SM80)), IF, B(IN1, 0))},
    {"WARPSYNC", OP_WARPSYNC, 0x948, ONLY, FROM(SM90), PLAIN, FIELDS(
        FLAG(86, COLLECTIVE), ALWAYS(M(ALL)), IF, TARGET(IN2, RELATIVE, .when = 86),
        STEPS(OFFSET, 48, .when = 86))},
    {"WARPSYNC", OP_WARPSYNC, 0x348, ONLY, FROM(SM90), PLAIN, FIELDS(
        CHOICE(85, EXCLUSIVE, .unless = 86), FLAG(86, COLLECTIVE), IF, R(IN1, 24),
        TARGET(IN2, RELATIVE, .when = 86), STEPS(OFFSET, 48, .when = 86))},

    {"BAR", OP_BAR, 0xb1d, ONLY, ALL, PLAIN, FIELDS(
        WAITING, IMMEDIATE(IN0, 54, 4), THREADS, REDUCED)},
    {"BAR", OP_BAR, 0x51d, ONLY, ALL, PLAIN, FIELDS(WAITING, R(IN0, 32), THREADS, REDUCED)},
    {"BAR", OP_BAR, 0x91d, ONLY, ALL, PLAIN, FIELDS(
        WAITING, IMMEDIATE(IN0, 54, 4), R(IN1, 32, .quiet = FROM(SM90), .unless = 77),
        R(IN1, 32, .when = 77), REDUCED)},
    {"BAR", OP_BAR, 0x31d, ONLY, ALL, PLAIN, FIELDS(WAITING, R(IN0, 32), R(IN1, 32), REDUCED)},
    {"B2R", OP_B2R, 0x31c, ONLY, ALL, PLAIN, FIELDS(
        ONE(78), ALWAYS(T(".RESULT")), D(0), P(OUT1, 81, .quiet = ALL))},
    {"UCGABAR_ARV", OP_CLUSTER_ARRIVE, 0x9c7, ONLY, FROM(SM90), UNIFORM, FIELDS(ONE(91))},
    {"UCGABAR_WAIT", OP_CLUSTER_WAIT, 0xdc7, ONLY, FROM(SM90), UNIFORM, AS_ABOVE},
    {"NANOSLEEP", OP_NANOSLEEP, 0x15d, ANY_B, ALL, PLAIN, FIELDS(
        HINT(85, ".WARP"), CHOICE(84, OF(1, NONE, M(SYNCS)), .on = FROM(SM90)), IF, B(IN1, 0))},

    {"NOP", OP_NOP, 0x918, ONLY, ALL, PLAIN, NO_FIELDS},
    {"ERRBAR", OP_NOP, 0x9ab, ONLY, ALL, PLAIN, AS_ABOVE},
    {"LDGDEPBAR", OP_NOP, 0x9af, ONLY, FROM(SM80), PLAIN, AS_ABOVE},
    {"CGAERRBAR", OP_NOP, 0x5ab, ONLY, FROM(SM90), PLAIN, AS_ABOVE},
    {"PREEXIT", OP_NOP, 0x82d, ONLY, FROM(SM90), PLAIN, AS_ABOVE},
    {"ACQBULK", OP_NOP, 0x82e, ONLY, FROM(SM90), PLAIN, AS_ABOVE},
    {"UTMACMDFLUSH", OP_NOP, 0x9b7, ONLY, FROM(SM90), UNIFORM, AS_ABOVE},
    {"YIELD", OP_NOP, 0x946, ONLY, ALL, PLAIN, FIELDS(IF)},
    {"ENDCOLLECTIVE", OP_NOP, 0x91b, ONLY, FROM(SM90), PLAIN, AS_ABOVE},
    {"PMTRIG", OP_NOP, 0x801, ONLY, ALL, PLAIN, FIELDS(IF, IMMEDIATE(IN1, 32, 16))},
    {"MEMBAR", OP_NOP, 0x992, ONLY, ALL, PLAIN, FIELDS(
        CHOICE(79, OF(2, T(".SC"), T(".ALL"), NONE)),
        CHOICE(76, OF(3, T(".CTA"), T(".SM"), T(".GPU"), T(".SYS"), [5] = T(".VC"))))},
    {"FENCE", OP_NOP, 0x3c6, ONLY, FROM(SM90), PLAIN, FIELDS(
        ALWAYS(T(".VIEW.ASYNC")),
        CHOICE(72, OF(2, T(".S"), T(".G"), T(".T", .on = BETWEEN(SM100, SM110)))))},
    {"DEPBAR", OP_NOP, 0x91a, ONLY, ALL, PLAIN, FIELDS(
        HINT(47, ".LE"), WORD(44, SCOREBOARDS, .when = 47), IMMEDIATE(IN0, 38, 6, .when = 47),
        IMMEDIATE(IN1, 32, 6, .style = SET, .quiet = ALL))},
    {"WARPGROUP", OP_NOP, 0x9c5, ONLY, SM90, PLAIN, FIELDS(
        CHOICE(79, OF(1, T(".ARRIVE"), T(".WAIT"))))},
    {"WARPGROUP", OP_NOP, 0x9c5, ONLY, SM90, PLAIN, FIELDS(
        ONE(80), ONE(47), ALWAYS(T(".DEPBAR.LE")), WORD(0, OF(0, T("gsb0"))),
        IMMEDIATE(IN0, 72, 3))},
    {0},
};
