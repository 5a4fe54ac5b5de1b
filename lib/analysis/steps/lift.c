#include "analysis/steps/lift.h"

void lifter_release(struct lifter *lifter)
{
    cone_release(&lifter->cone);
    terms_release(&lifter->terms);
    free(lifter->sites.items);
    map_release(&lifter->site_by_pc);
}

static struct error *add_site(struct lifter *lifter, uint64_t pc)
{
    const struct thread_view *view = &lifter->replay->view;
    const struct location *location;
    TRY(program_locate(view->program, &view->place, pc, &location));
    const struct source_frame *frame = location->frames.items;
    VECTOR_EACH (caller, &location->frames) {
        if (caller->line && !lifter->judge.is_library(lifter->judge.rules, caller->file)) {
            frame = caller;
            break;
        }
    }
    TRY(VECTOR_PUSH(&lifter->sites, (struct site){pc, frame->file, frame->line}));
    return map_put(&lifter->site_by_pc, map_key(pc, 0), lifter->sites.count - 1);
}

struct error *lift_move_to(struct lifter *lifter, uint64_t pc)
{
    size_t index = lifter->sites.count;
    if (pc && !map_get(&lifter->site_by_pc, map_key(pc, 0), &index))
        TRY(add_site(lifter, pc));
    lifter->terms.site = pc ? lifter->sites.items[index] : (struct site){0};
    return NULL;
}

static void take_value(struct term *term, struct value value)
{
    term->known = value_is_known(value);
    term->value = sign_extend(value.bits, 32);
}

static void take_high_word(struct term *term, const struct node *low, const struct node *high)
{
    term->wide = true;
    term->known &= value_is_known(high->value);
    term->value = (int64_t)pair_bits((struct value_pair){low->value, high->value});
}

struct term *lifted(struct lifter *lifter, struct value value)
{
    const struct cone_node *entry = cone_find(&lifter->cone, value);
    if (entry && entry->term)
        return entry->term;
    value = graph_current(lifter->cone.graph, value);
    if (!value.origin && value_is_known(value))
        return term_number(&lifter->terms, sign_extend(value.bits, 32));
    struct term *term = term_new(&lifter->terms, TERM_UNTRACED);
    take_value(term, value);
    return term;
}

/* Whether a term is known to be a pointer, or a sum that adds one. */
static bool holds_pointer(const struct term *term)
{
    bool holds = term->is_pointer;
    EACH_OPERAND (operand, term)
        holds |= term->kind == TERM_SUM && operand->term && operand->factor == 1 &&
                 operand->term->is_pointer;
    return holds;
}

/*
 * The pointer of a sum is a 64-bit part that has no factor. Unless one is known to be a pointer,
 * the largest is taken.
 */
static struct term *pointer_within(const struct term *sum)
{
    struct term *best = NULL;
    EACH_OPERAND (operand, sum) {
        struct term *term = operand->term;
        if (term && term->wide && operand->factor == 1 &&
            (term->kind <= TERM_SUM || term->kind == TERM_OTHER) &&
            (!best || (holds_pointer(term) == holds_pointer(best) ? term->value > best->value
                                                                  : holds_pointer(term))))
            best = term;
    }
    return best;
}

/*
 * Makes a term for `value` when `formula` explains only its low word. If the formula adds a
 * pointer, the pointer stays a separate addend.
 */
static struct term *without_formula(struct terms *terms, struct term *formula, int64_t value)
{
    struct term *pointer =
        formula->kind == TERM_SUM && formula->count > 1 ? pointer_within(formula) : NULL;
    struct term *other =
        term_new(terms, formula->kind == TERM_UNTRACED ? TERM_UNTRACED : TERM_OTHER);
    other->known = other->wide = true;
    other->value = (int64_t)((uint64_t)value - (pointer ? (uint64_t)pointer->value : 0));
    EACH_OPERAND (operand, formula)
        if (pointer && operand->term && operand->term != pointer)
            term_attach(other, operand->term);
    if (!other->count && other->kind == TERM_OTHER)
        term_attach(other, formula);
    return pointer ? term_add(terms, pointer, other) : other;
}

/* Whether the high word adds this constant, as it does for the address of a variable. */
static bool adds_constant(const struct graph *graph, struct value high, uint32_t constant)
{
    const struct node *node = graph_node(graph, high);
    for (size_t i = 0; node && node->kind == NODE_COMPUTED && i < node->operand_count; i++) {
        const struct value operand = node_operand(graph, node, i);
        /* The constant's low word was sign-extended, so its high word may be off by one. */
        if (!operand.origin && operand.bits > 1 && constant - operand.bits <= 1)
            return true;
    }
    return false;
}

struct term *lifted_pair(struct lifter *lifter, struct value_pair pair)
{
    pair = graph_current_pair(lifter->cone.graph, pair);
    struct term *low = lifted(lifter, pair.low);
    const int64_t value = (int64_t)pair_bits(pair);
    if (!pair_is_known(pair) || !low->known || low->value == value)
        return low;
    if (low->kind == TERM_NUMBER)
        return term_number(&lifter->terms, value);
    if (value >= INT32_MIN && value <= UINT32_MAX)
        return term_in_32_bits(&lifter->terms, low, value < 0);
    const uint64_t rest = (uint64_t)value - (uint64_t)low->value;
    if (adds_constant(lifter->cone.graph, pair.high, (uint32_t)(rest >> 32)))
        return term_add(&lifter->terms, low, term_number(&lifter->terms, (int64_t)rest));
    return without_formula(&lifter->terms, low, value);
}

struct term *lifted_address(struct lifter *lifter, struct value_pair pair, enum address_space space)
{
    struct term *address = lifted_pair(lifter, pair);
    if (space != SPACE_GLOBAL)
        return address;
    for (struct term *term = address; term && !term->is_address;) {
        term->is_address = true;
        term = term->kind == TERM_SUM ? pointer_within(term) : NULL;
    }
    return address;
}

static struct error *lift_load(struct lifter *lifter, const struct node *node, struct term **made)
{
    struct terms *terms = &lifter->terms;
    const struct value_pair place = node_address_operands(lifter->cone.graph, node);
    const bool is_table = node->kind == NODE_CONSTANT;
    struct term *address = lifted_address(lifter, place, is_table ? SPACE_NONE : node->space);
    address = term_add(terms, address, term_number(terms, is_table ? 0 : node->skipped));
    const struct node *high = cone_high_word(&lifter->cone, node);
    struct term *load = *made = term_new(terms, TERM_LOAD);
    term_attach(load, address);
    take_value(load, node->value);
    if (is_table)
        load->name = short_printf("constant bank %u", node->bank);
    else
        load->space = node->space;
    if (high)
        take_high_word(load, node, high);
    TRY(lift_type(load, high ? 8 : node->size));
    lift_apply_sign(load);
    return NULL;
}

/*
 * Consecutive instructions that have no formula become one term, whose operands are their inputs.
 */
static struct term *lift_other(struct lifter *lifter, const struct node *node)
{
    struct term *inputs[SASS_MOST_INPUTS];
    size_t count = 0;
    for (size_t i = 0; node->kind == NODE_COMPUTED && i < node->instruction->input_count; i++) {
        const struct cone_node *input =
            cone_find(&lifter->cone, node_input(lifter->cone.graph, node, i, 0));
        if (input && input->term && input->term->kind != TERM_NUMBER)
            inputs[count++] = input->term;
    }
    struct term *other = term_new(&lifter->terms, count ? TERM_OTHER : TERM_UNTRACED);
    take_value(other, node->value);
    /* The two words of a result are neighbours in the graph. */
    const struct graph *graph = lifter->cone.graph;
    if (node->kind == NODE_COMPUTED && !node->output && !node->word &&
        node->instruction->outputs[0].words == 2 && node->value.origin < graph->nodes.count)
        take_high_word(other, node, node + 1);
    other->thread_only = count;
    for (size_t i = 0; i < count; i++) {
        const bool continues =
            inputs[i]->kind == TERM_OTHER && !sites_differ(inputs[i]->site, other->site);
        for (size_t j = 0; j < (continues ? inputs[i]->count : 1); j++)
            term_attach(other, continues ? inputs[i]->operands[j].term : inputs[i]);
        other->thread_only &= inputs[i]->thread_only;
    }
    return other;
}

/* Marks a load or a parameter as floating-point if an instruction uses it that way. */
static void mark_reals(const struct lifter *lifter, const struct node *node)
{
    const struct sass_instruction *in = node->instruction;
    const bool takes_reals = arithmetic_is_real(in) && in->operation != OP_I2F &&
                             in->operation != OP_FSEL && in->source_type != MOD_F16;
    for (size_t i = 0; takes_reals && i < in->input_count; i++) {
        const struct cone_node *input =
            cone_find(&lifter->cone, node_input(lifter->cone.graph, node, i, 0));
        struct term *term = input ? input->term : NULL;
        if (term && (term->kind == TERM_LOAD || term->kind == TERM_NAMED))
            term->is_real = term->wide == (in->inputs[i].words == 2);
    }
}

/*
 * A formula is used only if it gives the value that the replay computed, so a wrong one is
 * harmless.
 */
static struct term *lift_computed(struct lifter *lifter, struct cone_node *entry)
{
    const struct node *node = entry->node;
    mark_reals(lifter, node);
    struct term *term = lift_division(lifter, entry) ?: lift_condition(lifter, node);
    term = term ?: lift_arithmetic(lifter, node);
    if (!term || !value_is_known(node->value))
        return term ?: lift_other(lifter, node);
    if (term->known)
        return (uint32_t)term->value == node->value.bits ? term : lift_other(lifter, node);
    /* A register may have kept a result whose inputs are lost. */
    if (!term->wide && !term->node)
        take_value(term, node->value);
    return term;
}

static struct error *lift_node(struct lifter *lifter, struct cone_node *entry)
{
    const struct node *node = entry->node;
    struct terms *terms = &lifter->terms;
    const bool has_site = node->kind == NODE_COMPUTED || node->kind == NODE_LOADED;
    struct term *term;
    TRY(lift_move_to(lifter, has_site ? node->instruction->address : 0));
    if (node->kind == NODE_LOADED || node_reads_table(lifter->cone.graph, node))
        TRY(lift_load(lifter, node, &term));
    else if (node->kind == NODE_SPECIAL || node->kind == NODE_CONSTANT)
        TRY(lift_name(lifter, node, &term));
    else
        term =
            node->kind == NODE_COMPUTED ? lift_computed(lifter, entry) : lift_other(lifter, node);
    term->node = term->node ?: node;
    if (term->wide && term->kind <= TERM_LOAD)
        term->is_pointer = scalar_is_pointer(term->type.scalar) ||
                           (term->known && lifter->base && (uint64_t)term->value == lifter->base);
    const bool fits = term->wide || (term->value >= INT32_MIN && term->value <= UINT32_MAX);
    entry->term = fits && !entry->sign_extended ? term : term_in_32_bits(terms, term, true);
    return terms->failed ? error_no_memory() : NULL;
}

struct error *lift_all(struct lifter *lifter, const struct value_pair *roots, size_t count)
{
    TRY(cone_gather(&lifter->replay->warp.graph, roots, count, &lifter->cone));
    VECTOR_EACH (entry, &lifter->cone.nodes)
        if (entry->followed)
            TRY(lift_node(lifter, entry));
    return NULL;
}
