#include "sass/fields.h"

#define GUARD_AT 12
#define FORM_AT 9
#define HAS_UNIFORM_AT 91
#define SHOWS_DESCRIPTOR_AT 101
#define SCHEDULE_AT 105 /* stalls and scoreboards, which nvdisasm does not print */
#define SCHEDULE_BITS 17
#define KEEPS_TURN_AT 109   /* if clear, another warp runs next and nothing is reused */
#define REUSE_AT 122        /* one bit each for A, B and C */
#define FIRST_UNPIPED 0x100 /* opcodes from here on use the reuse bits for scheduling */

typedef unsigned __int128 word128;

struct reader {
    word128 bits, accounted;
    unsigned on;   /* one architecture, so that later ones compare greater */
    unsigned size; /* in bytes */
    bool misfit;
    struct sass_instruction *instruction;
    struct spelling *spelling;
    /* The last operand. */
    struct sass_operand *operand;
    struct spelled_operand *spelled;
};

static bool is_set(const struct reader *in, unsigned at)
{
    return in->bits >> at & 1;
}

static uint64_t take(struct reader *in, unsigned at, unsigned width)
{
    const word128 mask = ((word128)1 << width) - 1;
    in->accounted |= mask << at;
    return (uint64_t)(in->bits >> at & mask);
}

static uint64_t take_number(struct reader *in, unsigned at, unsigned width, unsigned style)
{
    const uint64_t value = take(in, at, width);
    return style & SIGNED ? (uint64_t)sign_extend(value, width) : value;
}

static uint8_t take_uniform(struct reader *in, unsigned at)
{
    const unsigned width = in->on & FROM(SM100) ? 8 : 6;
    const uint64_t number = take(in, at, width);
    return number + 1 == 1U << width ? SASS_ZERO : (uint8_t)number;
}

static const struct choice *take_choice(struct reader *in, const struct field *field)
{
    static const struct choice none = {.text = ""};
    const struct choice *choice = &field->choices[take(in, field->at, field->width)];
    if (choice->text && (!choice->on || choice->on & in->on))
        return choice;
    in->misfit = true;
    return &none;
}

static void add_modifier(struct sass_instruction *instruction, enum sass_modifier modifier)
{
    if (modifier == MOD_NONE)
        return;
    instruction->modifiers[modifier / 64] |= UINT64_C(1) << modifier % 64;
    if (modifier < MOD_F)
        *(instruction->type ? &instruction->source_type : &instruction->type) = modifier;
    else if (modifier <= MOD_T)
        instruction->comparison = modifier;
    else if (modifier < MOD_RN)
        instruction->combination = modifier;
    else if (modifier <= MOD_RZ)
        instruction->rounding = modifier;
}

static void read_modifier(struct reader *in, const struct field *field)
{
    const struct choice *choice = take_choice(in, field);
    add_modifier(in->instruction, choice->modifier);
    add_modifier(in->instruction, choice->also);
    if (choice->size)
        in->size = field->style & TIMES ? in->size * choice->size : choice->size;
    if (*choice->text)
        in->spelling->modifiers[in->spelling->modifier_count++] = choice->text;
}

static void read_register(struct reader *in, unsigned at, bool uniform)
{
    in->operand->kind = uniform ? SASS_UNIFORM : SASS_REGISTER;
    in->operand->number = uniform ? take_uniform(in, at) : (uint8_t)take(in, at, 8);
}

static void read_predicate(struct reader *in, unsigned at, unsigned style, bool uniform)
{
    in->operand->kind = uniform ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE;
    in->operand->number = (uint8_t)(take(in, at, 3) ^ (style & FLIPPED ? SASS_TRUE : 0));
    in->operand->inverted = style & TILDE && take(in, at + 3, 1);
}

static void read_immediate(struct reader *in, unsigned at, unsigned width, unsigned style)
{
    const uint64_t value = take_number(in, at, width, style);
    in->operand->kind = SASS_IMMEDIATE;
    /* An immediate double is encoded as its high word alone. */
    in->operand->value = in->operand->words == 1 ? (uint32_t)value
                         : style & REAL          ? value << 32
                                                 : value;
}

static void begin_address(struct reader *in, enum sass_kind kind)
{
    in->operand->kind = kind;
    in->operand->number = in->operand->uniform = SASS_ZERO;
    in->operand->scale = in->operand->uniform_words = 1;
}

/* The bits for a source's sign and absolute value depend on where it lies. */
static void read_signs(struct reader *in, unsigned at, unsigned style)
{
    const unsigned minus = at == 24 ? 72 : at == 32 ? 63 : 75;
    const unsigned bars = at == 24 ? 73 : at == 32 ? 62 : 74;
    const bool inverts = style & TILDE || sass_has(in->instruction, MOD_X);
    if (style & (MINUS | TILDE))
        *(inverts ? &in->operand->inverted : &in->operand->negated) = take(in, minus, 1);
    in->operand->absolute = style & BARS && take(in, bars, 1);
}

/* `which` is 0, 1 or 2, for A, B or C. */
static void read_reuse(struct reader *in, unsigned which)
{
    if (in->operand->kind == SASS_REGISTER && take(in, 0, FORM_AT) < FIRST_UNPIPED)
        in->spelled->reused = take(in, REUSE_AT + which, 1) && is_set(in, KEEPS_TURN_AT);
}

/* The source at bit 32, whose kind the form gives. */
static void read_varying_source(struct reader *in, unsigned form, unsigned style)
{
    const bool uniform = in->instruction->uniform;
    in->misfit |= take(in, HAS_UNIFORM_AT, 1) != (uniform || form >= 6);
    if (form == 2 || form == 4) {
        read_immediate(in, 32, 32, style);
        return;
    }
    if (form == 3 || form == 5) {
        begin_address(in, SASS_CONSTANT);
        in->operand->bank = (uint8_t)take(in, 54, 5);
        in->operand->value = take_number(in, 40, 14, SIGNED) * 4;
        in->misfit |= in->on >= SM100;
    } else {
        read_register(in, 32, uniform || form >= 6);
    }
    in->misfit |= uniform && form != 1;
    read_signs(in, 32, style);
}

static void read_source(struct reader *in, const struct field *field)
{
    const unsigned form = (unsigned)take(in, FORM_AT, 3);
    const enum field_kind varying = form == 2 || form == 3 || form == 7 ? FIELD_C : FIELD_B;
    if (field->kind == varying || field->kind == FIELD_SOLE) {
        read_varying_source(in, form, field->style);
    } else {
        const unsigned at = field->kind == FIELD_A ? 24 : 64;
        read_register(in, at, in->instruction->uniform);
        read_signs(in, at, field->style);
    }
    read_reuse(in, (unsigned)min_u64(field->kind, FIELD_C) - FIELD_A);
}

static void add_access(struct reader *in, const struct field *field)
{
    struct sass_instruction *instruction = in->instruction;
    const struct sass_access access = {field->access, field->space, (uint8_t)(field->slot - IN0),
                                       0};
    if (!access.kind)
        return;
    instruction->changes_memory |= access.kind == SASS_STORE || access.kind == SASS_ATOMIC;
    if (instruction->access.kind && access.space == SASS_SHARED) {
        instruction->second_access = access;
    } else {
        instruction->second_access = instruction->access;
        instruction->access = access;
    }
}

static void read_operand(struct reader *in, const struct field *field)
{
    struct sass_operand *operand = in->operand;
    const bool uniform = in->instruction->uniform;
    switch (field->kind) {
    case FIELD_REGISTER:
    case FIELD_VECTOR:
    case FIELD_UNIFORM:
        read_register(in, field->at,
                      field->kind == FIELD_REGISTER ? uniform : field->kind == FIELD_UNIFORM);
        operand->inverted = field->tilde && take(in, field->tilde, 1);
        if (field->style & REUSED)
            read_reuse(in, 1);
        break;
    case FIELD_PREDICATE:
    case FIELD_UNIFORM_PREDICATE:
        read_predicate(in, field->at, field->style, uniform || field->kind != FIELD_PREDICATE);
        break;
    case FIELD_PREDICATES:
        operand->kind = uniform ? SASS_UNIFORM_PREDICATES : SASS_PREDICATES;
        break;
    case FIELD_SPECIAL:
        in->spelled->suffix = take_choice(in, field)->text;
        /* fall through */
    case FIELD_BARRIER:
        operand->kind = field->kind == FIELD_SPECIAL ? SASS_SPECIAL : SASS_BARRIER;
        operand->number = (uint8_t)take(in, field->at, field->width);
        break;
    case FIELD_IMMEDIATE:
        read_immediate(in, field->at, field->width, field->style);
        break;
    case FIELD_CONSTANT:
    case FIELD_ADDRESS:
        begin_address(in, field->kind == FIELD_ADDRESS ? SASS_ADDRESS : SASS_CONSTANT);
        operand->bank = (uint8_t)take(in, field->at, field->width);
        add_access(in, field);
        break;
    case FIELD_TARGET:
        operand->kind = SASS_TARGET;
        operand->words = 2;
        if (field->style & (RELATIVE | HERE))
            operand->value = in->instruction->address + (field->style & HERE ? 0 : SASS_SIZE);
        break;
    default:
        read_source(in, field);
    }
}

static void begin_operand(struct reader *in, const struct field *field)
{
    struct sass_instruction *instruction = in->instruction;
    in->spelled = &in->spelling->operands[in->spelling->operand_count++];
    *in->spelled = (struct spelled_operand){
        .style = field->style,
        .suffix = "",
        .quiet = field->quiet & in->on,
        .usual = field->value,
        .hidden = field->style & HERE || (field->shown && !is_set(in, field->shown)) ||
                  (field->hidden && is_set(in, field->hidden)),
    };
    if (field->kind == FIELD_WORD) {
        in->spelled->suffix = take_choice(in, field)->text;
        return;
    }
    const bool output = field->slot < IN0;
    const unsigned index = (unsigned)(field->slot - (output ? OUT0 : IN0));
    uint8_t *count = output ? &instruction->output_count : &instruction->input_count;
    *count = (uint8_t)max_u64(*count, index + 1U);
    in->spelled->operand = in->operand =
        (output ? instruction->outputs : instruction->inputs) + index;
    in->operand->words = field->style & SIZED ? (uint8_t)min_u64((in->size + 3) / 4, UINT8_MAX)
                                              : field->words ?: 1;
    read_operand(in, field);
}

/* nvdisasm rejects many address modifiers if the base register is RZ. */
static bool lacks_base(const struct sass_operand *operand)
{
    return operand->kind == SASS_ADDRESS && operand->number == SASS_ZERO;
}

static void read_suffix(struct reader *in, const struct field *field)
{
    struct sass_operand *operand = in->operand;
    const struct choice *choice = take_choice(in, field);
    if (!lacks_base(operand) || in->on >= SM90)
        in->spelled->suffix = choice->text;
    if (field->kind == FIELD_SCALE) {
        operand->scale = (uint8_t)choice->size;
        in->misfit |= lacks_base(operand) && operand->scale != 1;
    } else if (field->kind == FIELD_WIDTH) {
        operand->words = (uint8_t)(choice->size / 4);
        in->misfit |= lacks_base(operand) && in->on >= SM90 && is_set(in, field->at);
    } else {
        operand->part = choice->modifier;
    }
}

static void extend_operand(struct reader *in, const struct field *field)
{
    struct sass_operand *operand = in->operand;
    const bool no_base = lacks_base(operand);
    switch (field->kind) {
    case FIELD_BASE:
        operand->number = (uint8_t)take(in, field->at, 8);
        operand->words = field->words ?: operand->words;
        in->spelled->has_base = true;
        break;
    case FIELD_ADDEND:
        operand->uniform = take_uniform(in, field->at);
        operand->uniform_words = field->words ?: 1;
        in->spelled->has_uniform = true;
        in->spelled->names_uniform = !field->quiet;
        break;
    case FIELD_OFFSET:
        operand->value += take_number(in, field->at, field->width, field->style) << field->shift;
        in->spelled->offset_bits = (uint8_t)(field->width + field->shift);
        in->misfit |= field->style & BASED && no_base && (int64_t)operand->value < 0;
        break;
    case FIELD_DESCRIPTOR:
        in->spelled->descriptor = (uint8_t)(take_uniform(in, field->at) + field->value);
        in->spelled->shows_descriptor = in->on >= SM90 || take(in, SHOWS_DESCRIPTOR_AT, 1);
        in->misfit |= !is_set(in, HAS_UNIFORM_AT) || operand->words != 2 || no_base ||
                      (field->value && !in->spelled->descriptor);
        break;
    default:
        read_suffix(in, field);
    }
}

static bool field_exists(struct reader *in, const struct field *field)
{
    if ((field->on && !(field->on & in->on)) || (field->when && !is_set(in, field->when)) ||
        (field->unless && is_set(in, field->unless)))
        return false;
    take(in, field->when, 1);
    return true;
}

static void read_field(struct reader *in, const struct field *field)
{
    if (field->kind == FIELD_FIXED)
        in->misfit |= take(in, field->at, field->width) != field->value;
    else if (field->kind == FIELD_UNUSED)
        take(in, field->at, field->width);
    else if (field->kind == FIELD_MODIFIER)
        read_modifier(in, field);
    else if (field->kind == FIELD_SIZE)
        in->size = field->value;
    else if (field->kind == FIELD_COUNT)
        in->size *= (unsigned)take(in, field->at, field->width) + 1;
    else if (field->kind < FIELD_BASE)
        begin_operand(in, field);
    else
        extend_operand(in, field);
}

/* An offset that stands alone is the whole address, and has no sign. */
static void drop_signs_of_addresses(struct sass_instruction *instruction,
                                    const struct spelling *spelling)
{
    for (unsigned i = 0; i < spelling->operand_count; i++) {
        const struct spelled_operand *spelled = &spelling->operands[i];
        const struct sass_operand *operand = spelled->operand;
        if (operand && operand->kind == SASS_ADDRESS && operand->number == SASS_ZERO &&
            operand->uniform == SASS_ZERO && !spelled->names_uniform)
            instruction->inputs[operand - instruction->inputs].value &=
                (UINT64_C(1) << spelled->offset_bits) - 1;
    }
}

bool fields_read(const struct field *fields, unsigned on, struct sass_instruction *instruction,
                 struct spelling *spelling)
{
    struct reader in = {
        .bits = (word128)instruction->bits[1] << 64 | instruction->bits[0],
        .on = on,
        .size = 4,
        .instruction = instruction,
        .spelling = spelling,
        .operand = &instruction->guard,
        .spelled = spelling->operands,
    };
    spelling->modifier_count = spelling->operand_count = 0;
    take(&in, 0, GUARD_AT);
    take(&in, SCHEDULE_AT, SCHEDULE_BITS);
    if (take(&in, 0, FORM_AT) >= FIRST_UNPIPED)
        take(&in, REUSE_AT, 3);
    read_predicate(&in, GUARD_AT, TILDE, instruction->uniform);
    for (const struct field *field = fields; field->kind != FIELD_END && !in.misfit; field++)
        if (field_exists(&in, field))
            read_field(&in, field);
    drop_signs_of_addresses(instruction, spelling);
    if (instruction->access.kind)
        instruction->access.size = (uint8_t)in.size;
    if (instruction->second_access.kind)
        instruction->second_access.size = (uint8_t)in.size;
    return !in.misfit && (instruction->operation == OP_OTHER || !(in.bits & ~in.accounted));
}
