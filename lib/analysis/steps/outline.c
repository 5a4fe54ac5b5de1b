#include "analysis/steps/outline.h"

#include "analysis/steps/spell.h"

/* A formula this wide fills a line of a report, together with a line number, verb and result. */
#define WIDEST_FORMULA 92
#define WIDEST_REPEATED 24

/* The share of a step's interest, its score for ranking, that passes to an operand. */
#define SHARE_OF_MAIN 0.9
#define SHARE_OF_MINOR 0.4
#define SHARE_OF_ZERO 0.05

#define EACH_TERM_BACKWARDS(term, terms)                                       \
    for (struct term **at_ = (terms)->list.items + (terms)->list.count, *term; \
         at_ > (terms)->list.items && ((term) = *--at_);)

static void count_uses(const struct terms *terms, struct term *root)
{
    root->uses = 1;
    EACH_TERM_BACKWARDS (term, terms) {
        EACH_OPERAND (operand, term) {
            if (!term->uses || !operand->term)
                continue;
            operand->term->uses++;
            /* A floating-point value that integer arithmetic uses is shown as an integer. */
            operand->term->is_real &= term->kind >= TERM_CHOICE;
        }
    }
}

static bool may_be_step(const struct term *term)
{
    return term && term->kind >= TERM_LOAD && term->kind != TERM_COMPARISON && !term->is_step &&
           !(term->thread_only && term->known);
}

/*
 * The compiler often adds a thread's offset to a pointer early, and attributes it to an unrelated
 * line.
 */
static bool is_pointer_of_thread(const struct term *term)
{
    bool holds = term->is_address && term->kind == TERM_SUM;
    EACH_OPERAND (operand, term) {
        const struct term *part = operand->term;
        holds &= !part || part->is_address || part->thread_only || term_is_negligible(part);
    }
    return holds;
}

static bool must_be_step(const struct term *term, const struct term *user)
{
    if (term->kind == TERM_LOAD || term->kind >= TERM_WRAP)
        return true;
    return (sites_differ(term->site, user->site) && !is_pointer_of_thread(term)) ||
           (term->uses > 1 && term->width > WIDEST_REPEATED);
}

/* The widest operand that can become a step. A comparison cannot, but its sides can. */
static struct term *widest_part(const struct term *term)
{
    struct term *widest = NULL;
    EACH_OPERAND (operand, term) {
        struct term *part = operand->term;
        if (part && part->kind == TERM_COMPARISON)
            part = widest_part(part);
        if (may_be_step(part) && (!widest || part->width > widest->width))
            widest = part;
    }
    return widest;
}

static size_t width_of(const struct term *term, struct buffer *scratch)
{
    scratch->size = 0;
    if (term->kind == TERM_LOAD || (term->kind >= TERM_WRAP && term->kind != TERM_COMPARISON))
        term_spell_operands(term, scratch);
    else
        term_spell_use(term, scratch);
    return scratch->size;
}

/*
 * Additions within an address operand have no site, so their operands are compared with the source
 * line of `user`.
 */
static void cut_operands(const struct term *term, const struct term *user)
{
    EACH_OPERAND (operand, term) {
        struct term *part = operand->term;
        if (may_be_step(part) && must_be_step(part, user))
            part->is_step = true;
        else if (part && !part->is_step && !part->site.pc && term == user)
            cut_operands(part, user);
    }
}

/* How hard a term is to read. People divide their thread's index, but seldom mask it. */
static uint32_t count_operators(const struct term *term)
{
    const bool works_on_bits = term->kind >= TERM_AND && term->kind <= TERM_XOR;
    uint64_t count = works_on_bits ? 3 : term->kind > TERM_SUM || term->count > 2;
    EACH_OPERAND (operand, term)
        if (operand->term)
            count += operand->term->operators +
                     (term->kind == TERM_SUM && operand->term->kind == TERM_SUM);
    return (uint32_t)min_u64(count, UINT16_MAX);
}

static struct error *cut_into_steps(const struct terms *terms)
{
    SCOPED(buffer_release) struct buffer scratch = {0};
    VECTOR_EACH (entry, &terms->list) {
        struct term *term = *entry;
        if (!term->uses)
            continue;
        term->operators = count_operators(term);
        if (!(term->thread_only && term->known))
            cut_operands(term, term);
        while (width_of(term, &scratch) > WIDEST_FORMULA && widest_part(term))
            widest_part(term)->is_step = true;
        term->width = (uint32_t)scratch.size;
        EACH_OPERAND (operand, term)
            term->has_negligible_part |= term_is_negligible(operand->term);
    }
    return buffer_check(&scratch);
}

/* The key includes the lane, because the same instruction in another lane is not another pass. */
static struct hash128 key_of_instruction(const struct term *term)
{
    return map_key(term->site.pc, (uint64_t)term->kind << 8 | term->node->lane);
}

/* Of the steps that one instruction took in a loop, only the last is shown, with its number. */
static struct error *fold_loops(const struct terms *terms)
{
    SCOPED(map_release) struct map passes = {0};
    VECTOR_EACH (entry, &terms->list) {
        struct term *term = *entry;
        size_t before = 0;
        if (!term->is_step || !term->site.pc || !term->node)
            continue;
        const struct hash128 key = key_of_instruction(term);
        map_get(&passes, key, &before);
        term->pass = (uint32_t)before + 1;
        TRY(map_put(&passes, key, term->pass));
    }
    VECTOR_EACH (entry, &terms->list) {
        struct term *term = *entry;
        size_t all = 0;
        if (!term->pass || !term->node)
            continue;
        map_get(&passes, key_of_instruction(term), &all);
        term->is_folded = all >= LEAST_LOOP_PASSES && term->pass < all;
        term->pass = all >= LEAST_LOOP_PASSES ? term->pass : 0;
    }
    return NULL;
}

/* How much an operand contributes to its sum. A pointer counts least, and an unknown value most. */
static uint64_t weight_of(const struct operand *operand)
{
    if (!operand->term || operand->term->is_address)
        return 0;
    return operand->term->known ? magnitude((uint64_t)operand_value(operand)) : UINT64_MAX;
}

static double share_of(const struct term *term, const struct operand *operand)
{
    uint64_t heaviest = 0;
    if (term->kind != TERM_SUM || operand->term->is_address)
        return 1;
    if (term_is_negligible(operand->term))
        return 0;
    EACH_OPERAND (other, term)
        heaviest = max_u64(heaviest, weight_of(other));
    return !weight_of(operand)              ? SHARE_OF_ZERO
           : weight_of(operand) == heaviest ? 1
                                            : SHARE_OF_MINOR;
}

/* Interest flows from the root to what moved it most. Loads and wraps gain some on the way. */
static void spread_interest(const struct terms *terms, struct term *root)
{
    root->interest = 1;
    EACH_TERM_BACKWARDS (term, terms) {
        EACH_OPERAND (operand, term) {
            struct term *part = operand->term;
            if (!term->uses || !part)
                continue;
            double interest = term->interest * share_of(term, operand);
            if (interest > 0 && (part->kind == TERM_LOAD || part->kind == TERM_WRAP))
                interest = (interest + 1) / 2;
            else if (part->is_step && !part->is_folded)
                interest *= SHARE_OF_MAIN;
            part->interest = interest > part->interest ? interest : part->interest;
        }
    }
}

/*
 * Adds a step. If the outline is full, the least interesting step is dropped, which may be `term`.
 */
static void offer(struct outline *outline, struct term *term)
{
    if (outline->count == MOST_STEPS) {
        size_t least = 0;
        for (size_t i = 1; i < outline->count; i++)
            least = outline->steps[i]->interest < outline->steps[least]->interest ? i : least;
        if (term->interest < outline->steps[least]->interest)
            return;
        outline->count--;
        for (size_t i = least; i < outline->count; i++)
            outline->steps[i] = outline->steps[i + 1];
    }
    outline->steps[outline->count++] = term;
}

struct error *outline_make(const struct terms *terms, struct term *root, struct outline *outline)
{
    count_uses(terms, root);
    TRY(cut_into_steps(terms) ?: fold_loops(terms));
    spread_interest(terms, root);
    *outline = (struct outline){0};
    VECTOR_EACH (term, &terms->list)
        if ((*term)->is_step && !(*term)->is_folded && (*term)->interest > 0)
            offer(outline, *term);
    offer(outline, root);
    char letter = 'a';
    for (size_t i = 0; i + 1 < outline->count; i++)
        if (!outline->steps[i]->known)
            outline->steps[i]->letter = letter++;
    return NULL;
}
