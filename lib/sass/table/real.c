/* Arithmetic on reals of 32 and 64 bits, and conversions. */
#include "sass/table/notation.h"

/* clang-format off */

#define NUMBER (REAL | MINUS | BARS)
#define DOUBLE (NUMBER | SIZED)
#define ROUNDING CHOICE(78, OF(2, QUIET(RN), M(RM), M(RP), M(RZ)))
#define TO_WHOLE \
    CHOICE(78, OF(2, QUIET(RN), T(".FLOOR", .modifier = MOD_FLOOR, .also = MOD_RM), \
        T(".CEIL", .modifier = MOD_CEIL, .also = MOD_RP), \
        T(".TRUNC", .modifier = MOD_TRUNC, .also = MOD_RZ)))
#define COMPARISONS \
    M(LT), M(EQ), M(LE), M(GT), M(NE), M(GE), M(NUM), M(NAN), M(LTU), M(EQU), M(LEU), M(GTU), \
    M(NEU), M(GEU)
#define FLUSHING CHOICE(76, OF(1, NONE, M(FMZ)), .unless = 80), FLAG(80, FTZ)
#define BRAIN_FLOAT T(".BF16", .modifier = MOD_BF16, .size = 2, .on = FROM(SM90))
#define CONVERTED (FORM(1) | FORM(5) | FORM(6))

/* One bit says whether an integer has a sign, and two others how wide it is, up to `most` bytes. */
#define UP_TO(most, name, bytes) \
    T((bytes) <= (most) ? "." #name : NULL, .modifier = MOD_##name, .size = (bytes))
#define INTEGER(sign, bit, most) \
    CHOICE(bit, OF(2, TYPE(U8, 1), TYPE(U16, 2), TYPE(U32, 4), UP_TO(most, U64, 8)), \
        .unless = (sign)), \
    CHOICE(bit, OF(2, TYPE(S8, 1), TYPE(S16, 2), QUIET_TYPE(S32, 4), UP_TO(most, S64, 8)), \
        .when = (sign))
#define REAL_TYPE(bit, most) \
    CHOICE(bit, OF(3, [1] = TYPE(F16, 2), QUIET_TYPE(F32, 4), UP_TO(most, F64, 8), BRAIN_FLOAT))

#define TO_REAL(most) REAL_TYPE(75, most), D(SIZED), INTEGER(74, 84, most), ROUNDING, \
    B(IN0, SIZED | SIGNED, .when = 74), B(IN0, SIZED, .unless = 74)
#define TO_INTEGER(most) \
    ONE(85, .when = 11, .unless = 10), FLAG(80, FTZ), INTEGER(72, 75, most), D(SIZED), \
    REAL_TYPE(84, most), TO_WHOLE, FLAG(77, NTZ), B(IN0, SIZED | NUMBER)

const struct sass_encoding sass_reals[] = {
    {"FADD", OP_FADD, 0x021, ANY_C, ALL, PLAIN, FIELDS(
        FLAG(80, FTZ), ROUNDING, FLAG(77, SAT), D(0), A(IN0, NUMBER), SOLE(IN1, NUMBER))},
    {"UFADD", OP_FADD, 0x054, FORM(1) | FORM(2), FROM(SM120), UNIFORM, FIELDS(
        ONE(91), FLAG(80, FTZ), ROUNDING, FLAG(77, SAT), D(0), A(IN0, NUMBER), C(IN1, NUMBER))},
    {"FMUL", OP_FMUL, 0x020, ANY_B, ALL, PLAIN, FIELDS(
        FLUSHING, CHOICE(84, OF(3, [1] = M(D8), M(D4), M(D2), NONE, M(M2), M(M4), M(M8))),
        ROUNDING, FLAG(77, SAT), D(0), A(IN0, NUMBER), B(IN1, NUMBER))},
    {"UFMUL", OP_FMUL, 0x056, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"FFMA", OP_FFMA, 0x023, ANY_BC, ALL, PLAIN, FIELDS(
        FLUSHING, ROUNDING, FLAG(77, SAT), D(0), A(IN0, NUMBER), B(IN1, NUMBER), C(IN2, NUMBER))},
    {"UFFMA", OP_FFMA, 0x055, ANY_BC, FROM(SM120), UNIFORM, AS_ABOVE},
    {"FMNMX", OP_FMNMX, 0x009, ANY_B, ALL, PLAIN, FIELDS(
        FLAG(80, FTZ), CHOICE(81, OF(1, NONE, M(NAN)), .on = FROM(SM80)),
        D(0), A(IN0, NUMBER), B(IN1, NUMBER), TEST(IN2, 87))},
    {"UFMNMX", OP_FMNMX, 0x050, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"FSEL", OP_FSEL, 0x008, ANY_B, ALL, PLAIN, FIELDS(
        FLAG(80, FTZ), D(0), A(IN0, NUMBER), B(IN1, NUMBER), TEST(IN2, 87))},
    {"UFSEL", OP_FSEL, 0x051, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"FSETP", OP_FSETP, 0x00b, ANY_B, ALL, PLAIN, FIELDS(
        CHOICE(76, OF(4, M(F), COMPARISONS, M(T))), FLAG(80, FTZ), COMBINATION, P(OUT0, 81),
        P(OUT1, 84), A(IN0, NUMBER), B(IN1, NUMBER), TEST(IN2, 87))},
    {"UFSETP", OP_FSETP, 0x053, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},

    {"DADD", OP_FADD, 0x029, ANY_C, ALL, PLAIN, FIELDS(
        SIZE(8), ROUNDING, D(SIZED), A(IN0, DOUBLE), C(IN1, DOUBLE))},
    {"DMUL", OP_FMUL, 0x028, ANY_B, ALL, PLAIN, FIELDS(
        SIZE(8), ROUNDING, D(SIZED), A(IN0, DOUBLE), B(IN1, DOUBLE))},
    {"DFMA", OP_FFMA, 0x02b, ANY_BC, ALL, PLAIN, FIELDS(
        SIZE(8), ROUNDING, D(SIZED), A(IN0, DOUBLE), B(IN1, DOUBLE), C(IN2, DOUBLE))},
    {"DSETP", OP_FSETP, 0x02a, ANY_C, ALL, PLAIN, FIELDS(
        SIZE(8), CHOICE(76, OF(4, [1] = COMPARISONS)), COMBINATION, P(OUT0, 81), P(OUT1, 84),
        A(IN0, DOUBLE), SOLE(IN1, DOUBLE), TEST(IN2, 87))},

    {"MUFU", OP_MUFU, 0x108, ANY_B, ALL, PLAIN, FIELDS(
        CHOICE(74, OF(4, M(COS), M(SIN), M(EX2), M(LG2), M(RCP), M(RSQ), M(RCP64H), M(RSQ64H),
            M(SQRT), M(TANH))), D(0), B(IN0, NUMBER))},
    {"FRND", OP_FRND, 0x107, ANY_B, ALL, PLAIN, FIELDS(
        FLAG(80, FTZ), CHOICE(75, OF(2, [2] = QUIET(F32))), FIXED(84, 2, 2), TO_WHOLE, D(0),
        B(IN0, NUMBER))},
    {"UFRND", OP_FRND, 0x05d, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"FRND", OP_FRND, 0x113, CONVERTED, ALL, PLAIN, FIELDS(
        CHOICE(75, OF(2, [3] = TYPE(F64, 8))), FIXED(84, 2, 3), TO_WHOLE, D(SIZED),
        B(IN0, SIZED | NUMBER))},

    /*
     * Each conversion has one opcode for 32-bit operands, and another if either operand has 64
     * bits.
     */
    {"I2F", OP_I2F, 0x106, ANY_B, ALL, PLAIN, FIELDS(ONE(85), TO_REAL(4))},
    {"UI2F", OP_I2F, 0x05a, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"I2F", OP_I2F, 0x106, FORM(1) | FORM(6), ALL, PLAIN, FIELDS(
        FIXED(85, 1, 0), TO_REAL(4), PART(60, OF(2, NONE, M(B1), M(B2), M(B3)), .unless = 84),
        PART(60, OF(1, NONE, M(H1)), .when = 84))},
    {"UI2F", OP_I2F, 0x25a, ONLY, FROM(SM120), UNIFORM, AS_ABOVE},
    {"I2F", OP_I2F, 0x112, CONVERTED, ALL, PLAIN, FIELDS(FIXED(84, 2, 3), TO_REAL(8))},
    {"I2F", OP_I2F, 0x112, ANY_B, ALL, PLAIN, FIELDS(FIXED(75, 2, 3), FIXED(84, 2, 2), TO_REAL(8))},
    {"I2FP", OP_I2F, 0x045, ANY_B, FROM(SM86), PLAIN, FIELDS(
        CHOICE(75, OF(2, [2] = M(F32))), FIXED(84, 2, 2), CHOICE(74, OF(1, M(U32), M(S32))),
        CHOICE(78, OF(2, QUIET(RN), [3] = M(RZ))), D(0), B(IN0, 0))},
    {"UI2FP", OP_I2F, 0x05e, ANY_B, FROM(SM120), UNIFORM, AS_ABOVE},
    {"F2I", OP_F2I, 0x105, CONVERTED, ALL, PLAIN, FIELDS(TO_INTEGER(4))},
    {"UF2I", OP_F2I, 0x25c, ONLY, FROM(SM120), UNIFORM, AS_ABOVE},
    {"F2I", OP_F2I, 0x111, CONVERTED, ALL, PLAIN, FIELDS(FIXED(75, 2, 3), TO_INTEGER(8))},
    {"F2I", OP_F2I, 0x111, CONVERTED, ALL, PLAIN, FIELDS(FIXED(84, 2, 3), TO_INTEGER(8))},
    {"F2F", OP_F2F, 0x110, CONVERTED, ALL, PLAIN, FIELDS(
        CHOICE(75, OF(3, [2] = TYPE(F32, 4))), D(SIZED), CHOICE(84, OF(3, [3] = TYPE(F64, 8))),
        ROUNDING, B(IN0, DOUBLE))},
    {"F2F", OP_F2F, 0x110, CONVERTED, ALL, PLAIN, FIELDS(
        CHOICE(75, OF(3, [3] = TYPE(F64, 8))), D(SIZED), CHOICE(84, OF(3, [2] = TYPE(F32, 4))),
        B(IN0, NUMBER))},

    {"HFMA2", OP_HFMA2, 0x431, ONLY, ALL, PLAIN, FIELDS(
        FIXED(24, 8, SASS_ZERO), FIXED(64, 9, 0x100 | SASS_ZERO), D(0), A(IN0, MINUS), B(IN1, 0),
        C(IN2, HALVES))},
    {"HFMA2.MMA", OP_HFMA2, 0x435, ONLY, BETWEEN(SM80, SM90), PLAIN, AS_ABOVE},
    {0},
};
