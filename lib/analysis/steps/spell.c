#include "analysis/steps/spell.h"

#include "base/element.h"

/*
 * A longer formula of threadIdx alone is shown as its value: the layout of a tile is seldom the
 * bug, and would take several lines.
 */
#define MOST_THREAD_OPERATORS 2

/* A larger constant in a sum is taken for an address, and written in hexadecimal. */
#define LOWEST_ADDRESS (UINT64_C(1) << 40)

/* Operator precedence, lowest first. A term of lower precedence than its context needs brackets. */
enum binding {
    BINDING_BITS,
    BINDING_SUM,
    BINDING_PRODUCT,
    BINDING_ATOM,
};

static bool is_summarised(const struct term *term)
{
    return term->thread_only && term->known && term->kind != TERM_COMPARISON &&
           (term->operators > MOST_THREAD_OPERATORS || term->kind >= TERM_CHOICE);
}

struct short_text term_spell_value(const struct term *term)
{
    if (!term->known)
        return short_printf("%c", term->letter ?: '?');
    if (term->is_real) {
        const struct element_type *type = element_type_named(term->wide ? "f64" : "f32");
        return format_real(
            element_value(type, term->wide ? (uint64_t)term->value : (uint32_t)term->value),
            !term->wide);
    }
    return term->is_address ? short_printf("0x%" PRIx64, (uint64_t)term->value)
                            : short_printf("%" PRId64, term->value);
}

bool term_is_negligible(const struct term *term)
{
    return term && term->known && !term->value && term->kind > TERM_LOAD &&
           term->kind != TERM_WRAP && (term->is_step || term->has_negligible_part);
}

static enum binding binding_of(const struct term *term)
{
    if (term->is_step || is_summarised(term))
        return BINDING_ATOM;
    if (term->kind == TERM_SUM) {
        size_t parts = 0;
        EACH_OPERAND (operand, term)
            parts += term_is_negligible(operand->term) ? 0 : operand->factor > 0 ? 1 : 2;
        return parts <= 1 ? BINDING_PRODUCT : BINDING_SUM;
    }
    if (term->kind >= TERM_PRODUCT && term->kind <= TERM_REMAINDER)
        return BINDING_PRODUCT;
    return term->kind >= TERM_SHIFT_LEFT && term->kind <= TERM_XOR ? BINDING_BITS : BINDING_ATOM;
}

void term_spell_use(const struct term *term, struct buffer *out)
{
    if (term->is_step)
        buffer_text(out, term_spell_value(term).text);
    else if (is_summarised(term))
        buffer_printf(out, "%" PRId64 " (from threadIdx)", term->value);
    else
        term_spell(term, out);
}

static void spell_bound(const struct term *term, enum binding least, struct buffer *out)
{
    const bool needs_brackets = binding_of(term) < least;
    buffer_text(out, needs_brackets ? "(" : "");
    term_spell_use(term, out);
    buffer_text(out, needs_brackets ? ")" : "");
}

static void spell_sign(int64_t value, bool is_first, struct buffer *out)
{
    buffer_text(out, is_first ? (value < 0 ? "-" : "") : value < 0 ? " - " : " + ");
}

static uint64_t size_of(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static void spell_addend(const struct operand *operand, bool is_first, struct buffer *out)
{
    const uint32_t passes = operand->passes < LEAST_LOOP_PASSES ? 1 : operand->passes;
    const uint64_t factor = size_of(operand->factor) / passes;
    spell_sign(operand->factor, is_first, out);
    if (passes > 1)
        buffer_printf(out, "%" PRIu32 " passes × ", passes);
    if (!operand->term && factor >= LOWEST_ADDRESS)
        buffer_printf(out, "0x%" PRIx64, factor);
    else if (!operand->term || factor != 1)
        buffer_printf(out, "%" PRIu64 "%s", factor, operand->term ? " × " : "");
    if (!operand->term)
        return;
    const bool is_scaled = factor != 1 || passes > 1;
    const bool is_product = operand->term->kind == TERM_PRODUCT || operand->term->kind == TERM_SUM;
    spell_bound(operand->term,
                is_scaled && !is_product           ? BINDING_ATOM
                : is_scaled || operand->factor < 0 ? BINDING_PRODUCT
                                                   : BINDING_SUM,
                out);
}

static bool is_thread_part(const struct operand *operand)
{
    return operand->term && operand->term->thread_only && operand->term->known &&
           operand->passes == 1;
}

/* The pointer comes first, and constants come last. */
static unsigned turn_of(const struct operand *operand)
{
    return !operand->term ? 3 : operand->term->is_address ? 0 : is_thread_part(operand) ? 2 : 1;
}

static void spell_sum(const struct term *sum, struct buffer *out)
{
    uint64_t thread_value = 0, thread_operators = 0;
    EACH_OPERAND (operand, sum) {
        if (turn_of(operand) == 2) {
            thread_value += (uint64_t)operand_value(operand);
            thread_operators += operand->term->operators +
                                (is_summarised(operand->term) ? MOST_THREAD_OPERATORS + 1 : 0);
        }
    }
    const size_t start = out->size;
    for (unsigned turn = 0; turn < 4; turn++) {
        if (turn == 2 && thread_operators > MOST_THREAD_OPERATORS) {
            spell_sign((int64_t)thread_value, out->size == start, out);
            buffer_printf(out, "%" PRIu64 " (from threadIdx)", size_of((int64_t)thread_value));
            continue;
        }
        EACH_OPERAND (operand, sum)
            if (turn_of(operand) == turn && !term_is_negligible(operand->term))
                spell_addend(operand, out->size == start, out);
    }
    buffer_text(out, out->size == start ? "0" : "");
}

static void spell_compared(const struct term *comparison, size_t side, struct buffer *out)
{
    const struct term *term = comparison->operands[side].term;
    const bool is_reread = comparison->is_unsigned && term->known && term->value < 0 &&
                           comparison->relation != RELATION_EQUAL &&
                           comparison->relation != (RELATION_LESS | RELATION_GREATER);
    buffer_text(out, is_reread ? "unsigned(" : "");
    spell_bound(term, BINDING_SUM, out);
    buffer_text(out, is_reread ? ")" : "");
}

static void spell_comparison(const struct term *term, struct buffer *out)
{
    static const char *const signs[] = {NULL, "<", "==", "<=", ">", "!=", ">=", NULL};
    spell_compared(term, 0, out);
    buffer_printf(out, " %s ", (term->known ? signs[term->relation] : NULL) ?: "compared with");
    spell_compared(term, 1, out);
}

void term_spell_operands(const struct term *term, struct buffer *out)
{
    for (size_t i = 0; i < term->count; i++) {
        buffer_text(out, !i ? "" : i + 1 < term->count ? ", " : " and ");
        term_spell_use(term->operands[i].term, out);
    }
}

static void spell_operation(const struct term *term, struct buffer *out)
{
    static const char *const signs[] = {
        [TERM_PRODUCT] = "×",     [TERM_QUOTIENT] = "/",     [TERM_REMAINDER] = "%",
        [TERM_SHIFT_LEFT] = "<<", [TERM_SHIFT_RIGHT] = ">>", [TERM_AND] = "&",
        [TERM_OR] = "|",          [TERM_XOR] = "^",          [TERM_MIN] = "min",
        [TERM_MAX] = "max",       [TERM_ABS] = "abs"};
    if (term->kind < TERM_MIN) {
        const struct term *left = term->operands[0].term;
        const bool chains = term->kind == TERM_PRODUCT && left->kind == TERM_PRODUCT;
        spell_bound(left, chains ? BINDING_PRODUCT : BINDING_ATOM, out);
        buffer_printf(out, " %s ", signs[term->kind]);
        spell_bound(term->operands[1].term, BINDING_ATOM, out);
        return;
    }
    for (size_t i = 0; i < term->count; i++) {
        buffer_printf(out, "%s%s", i ? "" : signs[term->kind], i ? ", " : "(");
        term_spell_use(term->operands[i].term, out);
    }
    buffer_u8(out, ')');
}

void term_spell(const struct term *term, struct buffer *out)
{
    const struct short_text value = term_spell_value(term);
    if (term->kind == TERM_NAMED && term->of_other_lane)
        buffer_printf(out, "%s (%" PRId64 ", another thread's)", term->name.text, term->value);
    else if (term->kind == TERM_NAMED && (term->known && (!term->is_address || !term->value)))
        buffer_printf(out, "%s (%s)", term->name.text, term->value ? value.text : "0");
    else if (term->kind == TERM_NAMED)
        buffer_text(out, term->name.text);
    else if (term->kind == TERM_UNTRACED && term->known)
        buffer_printf(out, "%s (not traced)", value.text);
    else if (term->kind == TERM_SUM)
        spell_sum(term, out);
    else if (term->kind == TERM_COMPARISON)
        spell_comparison(term, out);
    else if (term->kind >= TERM_PRODUCT && term->kind <= TERM_ABS)
        spell_operation(term, out);
    else
        buffer_text(out, value.text);
}
