/* Spells an instruction as nvdisasm does. */
#include "sass/spelling.h"

#include <inttypes.h>
#include <math.h>

static void print_number(struct buffer *out, uint64_t value, bool has_sign)
{
    const bool negative = has_sign && (int64_t)value < 0;
    buffer_printf(out, "%s0x%" PRIx64, negative ? "-" : "", negative ? -value : value);
}

static void print_register(struct buffer *out, const char *kind, unsigned number, unsigned special,
                           char letter)
{
    if (number == special)
        buffer_printf(out, "%s%c", kind, letter);
    else
        buffer_printf(out, "%s%u", kind, number);
}

/* A real with that many bits of exponent and of fraction. */
static void print_real(struct buffer *out, uint64_t bits, int exponent_bits, int fraction_bits)
{
    const uint64_t fraction = bits % (UINT64_C(1) << fraction_bits);
    const int top = (1 << exponent_bits) - 1, exponent = (int)(bits >> fraction_bits) & top;
    const bool negative = bits >> (exponent_bits + fraction_bits) & 1;
    if (exponent == top) {
        const char *name = !fraction ? "INF" : fraction >> (fraction_bits - 1) ? "QNAN" : "SNAN";
        buffer_printf(out, "%c%s ", negative ? '-' : '+', name);
    } else if (negative && !exponent && !fraction) {
        buffer_text(out, "-0.0 ");
    } else {
        const uint64_t digits = exponent ? fraction + (UINT64_C(1) << fraction_bits) : fraction;
        const double size = ldexp((double)digits, (exponent ?: 1) - top / 2 - fraction_bits);
        buffer_printf(out, size < 1e9 ? "%.20g" : "%.20e", negative ? -size : size);
    }
}

static void print_set(struct buffer *out, uint64_t members)
{
    for (const char *before = "{"; members; before = ",") {
        const int member = 63 - __builtin_clzll(members);
        buffer_printf(out, "%s%d", before, member);
        members -= UINT64_C(1) << member;
    }
    buffer_u8(out, '}');
}

static void print_immediate(struct buffer *out, const struct sass_instruction *instruction,
                            const struct sass_operand *operand, unsigned style)
{
    const uint64_t value = operand->value;
    if (style & HALVES) {
        print_real(out, value >> 16, 5, 10);
        buffer_text(out, ", ");
        print_real(out, value, 5, 10);
    } else if (style & REAL && operand->words == 2) {
        print_real(out, value, 11, 52);
    } else if (style & REAL) {
        const bool high = sass_has(instruction, MOD_RCP64H) || sass_has(instruction, MOD_RSQ64H);
        print_real(out, value, high ? 11 : 8, high ? 20 : 23);
    } else if (style & SET) {
        print_set(out, value);
    } else {
        const bool extend = style & SIGNED && operand->words == 1;
        print_number(out, extend ? (uint64_t)sign_extend(value, 32) : value, style & SIGNED);
    }
}

/* What stands between the brackets of an address or a constant. */
static void print_sum(struct buffer *out, const struct spelled_operand *spelled)
{
    const struct sass_operand *operand = spelled->operand;
    const bool uniform = operand->uniform != SASS_ZERO || spelled->names_uniform ||
                         (spelled->has_uniform && !spelled->has_base && !operand->value);
    const bool base = operand->number != SASS_ZERO || *spelled->suffix ||
                      (spelled->has_base && !uniform && !operand->value);
    buffer_u8(out, '[');
    if (base) {
        print_register(out, "R", operand->number, SASS_ZERO, 'Z');
        buffer_text(out, spelled->suffix);
    }
    if (uniform)
        print_register(out, base ? "+UR" : "UR", operand->uniform, SASS_ZERO, 'Z');
    if (operand->value || !(base || uniform)) {
        buffer_text(out, base || uniform ? "+" : "");
        print_number(out, operand->value, true);
    }
    buffer_u8(out, ']');
}

static void print_descriptor(struct buffer *out, unsigned number)
{
    print_register(out, "desc[UR", number, SASS_ZERO, 'Z');
    buffer_u8(out, ']');
}

static uint64_t target_shown(const struct sass_instruction *instruction,
                             const struct spelled_operand *spelled)
{
    const uint64_t next = instruction->address + SASS_SIZE;
    return spelled->operand->value - (spelled->style & DISTANCE ? next : 0);
}

static void print_value(struct buffer *out, const struct sass_instruction *instruction,
                        const struct spelled_operand *spelled)
{
    static const char *const names[] = {
        [SASS_REGISTER] = "R",    [SASS_UNIFORM] = "UR",
        [SASS_PREDICATE] = "P",   [SASS_UNIFORM_PREDICATE] = "UP",
        [SASS_PREDICATES] = "PR", [SASS_UNIFORM_PREDICATES] = "UPR",
        [SASS_SPECIAL] = "",
    };
    const struct sass_operand *operand = spelled->operand;
    switch (operand->kind) {
    case SASS_REGISTER:
    case SASS_UNIFORM:
        if (spelled->style & DESCRIBED)
            print_descriptor(out, operand->number);
        else
            print_register(out, names[operand->kind], operand->number, SASS_ZERO, 'Z');
        break;
    case SASS_PREDICATE:
    case SASS_UNIFORM_PREDICATE:
        print_register(out, names[operand->kind], operand->number, SASS_TRUE, 'T');
        break;
    case SASS_BARRIER:
        buffer_printf(out, "B%u", operand->number);
        break;
    case SASS_IMMEDIATE:
        print_immediate(out, instruction, operand, spelled->style);
        break;
    case SASS_TARGET:
        print_number(out, target_shown(instruction, spelled), true);
        break;
    case SASS_CONSTANT:
        buffer_printf(out, "c[0x%x]", operand->bank);
        print_sum(out, spelled);
        break;
    case SASS_ADDRESS:
        if (spelled->shows_descriptor)
            print_descriptor(out, spelled->descriptor);
        print_sum(out, spelled);
        break;
    default:
        buffer_text(out, names[operand->kind]);
    }
}

static bool is_predicate(const struct sass_operand *operand)
{
    return operand->kind == SASS_PREDICATE || operand->kind == SASS_UNIFORM_PREDICATE;
}

static void print_operand(struct buffer *out, const struct sass_instruction *instruction,
                          const struct spelled_operand *spelled)
{
    const struct sass_operand *operand = spelled->operand;
    if (operand) {
        const char *bar = operand->absolute ? "|" : "";
        buffer_text(out, operand->negated ? "-" : "");
        buffer_text(out, !operand->inverted ? "" : is_predicate(operand) ? "!" : "~");
        buffer_text(out, bar);
        print_value(out, instruction, spelled);
        buffer_text(out, bar);
        buffer_text(out, spelled->reused ? ".reuse" : "");
    }
    if (!operand || operand->kind != SASS_ADDRESS)
        buffer_text(out, spelled->suffix);
}

static bool is_left_out(const struct sass_instruction *instruction,
                        const struct spelled_operand *spelled)
{
    const struct sass_operand *operand = spelled->operand;
    if (spelled->hidden || !spelled->quiet)
        return spelled->hidden;
    if (is_predicate(operand))
        return sass_always_holds(operand);
    if (operand->kind == SASS_TARGET)
        return !target_shown(instruction, spelled);
    return operand->kind == SASS_IMMEDIATE ? operand->value == spelled->usual
                                           : operand->number == SASS_ZERO;
}

static bool is_zero_register(const struct sass_operand *operand)
{
    return operand->kind == SASS_REGISTER && operand->number == SASS_ZERO;
}

/* nvdisasm prints some IMADs under an alias for what they amount to, such as IMAD.MOV. */
static const char *alias_of(const struct sass_instruction *instruction)
{
    const struct sass_operand *a = &instruction->inputs[0], *b = a + 1, *c = a + 2;
    if (instruction->operation != OP_IMAD || instruction->uniform || sass_has(instruction, MOD_X) ||
        b->kind == SASS_UNIFORM || c->kind == SASS_UNIFORM)
        return "";
    const bool immediate = b->kind == SASS_IMMEDIATE;
    if (is_zero_register(a) || is_zero_register(b) || (immediate && !b->value))
        return ".MOV";
    if (immediate && b->value == 1)
        return is_zero_register(c) ? ".MOV" : ".IADD";
    const bool shifts = immediate && !(b->value & (b->value - 1)) && is_zero_register(c);
    return shifts && b->value != 0x10000 && b->value != 0x80000000 ? ".SHL" : "";
}

bool sass_print(const struct sass_instruction *instruction, struct buffer *out)
{
    if (instruction->known != SASS_FULL)
        return false;
    struct sass_instruction again = *instruction;
    struct spelling spelling;
    sass_spell(&again, &spelling);
    if (!sass_always_holds(&again.guard)) {
        buffer_u8(out, '@');
        print_operand(out, &again,
                      &(struct spelled_operand){.operand = &again.guard, .suffix = ""});
        buffer_u8(out, ' ');
    }
    buffer_text(out, again.name);
    buffer_text(out, alias_of(&again));
    for (unsigned i = 0; i < spelling.modifier_count; i++)
        buffer_text(out, spelling.modifiers[i]);
    bool first = true;
    for (unsigned i = 0; i < spelling.operand_count; i++) {
        const struct spelled_operand *spelled = &spelling.operands[i];
        if (is_left_out(&again, spelled))
            continue;
        buffer_text(out, first || spelled->style & SPACED ? " " : ", ");
        print_operand(out, &again, spelled);
        first = false;
    }
    /* Some reals end in a space, which is kept only before a comma. */
    if (!out->failed && out->data[out->size - 1] == ' ')
        out->size--;
    return true;
}
