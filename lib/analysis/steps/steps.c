#include "analysis/steps/steps.h"

#include "analysis/steps/outline.h"
#include "analysis/steps/root.h"
#include "analysis/steps/spell.h"

/* The search for a step's instructions ends after this many nodes. */
#define MOST_SEARCHED_NODES 64

struct writer {
    struct lifter *lifter;
    const struct fault *fault;
    const struct trail *trail;
    struct steps *steps;
};

static void spell_place(const struct term *access, struct buffer *out)
{
    if (access->name.text[0])
        buffer_printf(out, "%s at ", access->name.text);
    else if (access->space && access->space != SPACE_GLOBAL)
        buffer_printf(out, "%s memory at ", address_space_name(access->space));
    term_spell_use(access->operands[0].term, out);
}

static void spell_step(const struct term *term, struct buffer *out)
{
    const struct short_text value = term_spell_value(term);
    const struct term *first = term->operands[0].term;
    if (term->kind == TERM_LOAD) {
        buffer_text(out, "loads ");
        spell_place(term, out);
        buffer_printf(out, ": %s%s", value.text, term->known ? "" : ", which is not known");
    } else if (term->kind == TERM_WRAP && first->kind <= TERM_LOAD && !first->wide) {
        /* Nothing overflowed: a word that was read is only taken with or without its sign. */
        term_spell_use(first, out);
        buffer_printf(out, " is %s as %s", value.text, term->value < 0 ? "signed" : "unsigned");
    } else if (term->kind == TERM_WRAP) {
        term_spell_use(first, out);
        if (first->kind > TERM_LOAD && !first->is_step)
            buffer_printf(out, " = %" PRId64 ", which", first->value);
        buffer_printf(out, " wraps to %s in 32 bits", value.text);
    } else if (term->kind >= TERM_CHOICE) {
        buffer_printf(out, term->kind == TERM_CHOICE ? "chooses %s by " : "computes %s from ",
                      value.text);
        term_spell_operands(term, out);
    } else {
        term_spell(term, out);
        buffer_printf(out, " = %s", value.text);
    }
    if (term->pass)
        buffer_printf(out, " (pass %" PRIu32 ")", term->pass);
}

/* How often the lane had come to the instruction, this time included. */
static size_t count_passes(const struct trail *trail)
{
    size_t count = 0;
    for (size_t pass = 0; pass <= trail->pass; pass++)
        count += trail->replay->passes.items[pass].lanes >> trail->lane & 1;
    return count;
}

static void spell_root(const struct writer *writer, const struct term *root, struct buffer *out)
{
    static const char *const verbs[] = {[ACTION_LOAD] = "loads",
                                        [ACTION_STORE] = "stores to",
                                        [ACTION_ATOMIC] = "updates",
                                        [ACTION_JUMP] = "jumps to",
                                        [ACTION_CHECK] = "the check fails"};
    buffer_printf(out, "%s ", verbs[writer->fault->diagnosis.cause.action]);
    if (root->kind == TERM_CHOICE) {
        bool are_facts = true;
        EACH_OPERAND (reason, root)
            are_facts &= reason->term->kind == TERM_COMPARISON && reason->term->known;
        buffer_text(out, are_facts ? "because " : "on ");
        term_spell_operands(root, out);
        return;
    }
    const struct term *address = root->operands[0].term;
    spell_place(root, out);
    if (root->known && !(address->is_step && address->known))
        buffer_printf(out, " = 0x%" PRIx64, (uint64_t)root->value);
    if (count_passes(writer->trail) > 1)
        buffer_printf(out, " (pass %zu)", count_passes(writer->trail));
}

static struct error *offset_in_function(const struct writer *writer, uint64_t pc, uint64_t *offset)
{
    const struct thread_view *view = &writer->lifter->replay->view;
    const struct location *location;
    TRY(program_locate(view->program, &view->place, pc, &location));
    *offset = location_offset(location, pc);
    return NULL;
}

/* Instructions are found from the last to the first, so each goes to the front. */
static struct error *prepend_instruction(const struct writer *writer,
                                         const struct sass_instruction *in,
                                         struct traced_step *step)
{
    SCOPED(buffer_release) struct buffer text = {0};
    struct step_instruction found;
    if (!in || !in->address || step->instruction_count == MOST_STEP_INSTRUCTIONS ||
        !sass_print(in, &text))
        return NULL;
    found.text = buffer_string(&text);
    TRY(buffer_check(&text) ?: string_pool_adopt(&writer->steps->strings, &found.text));
    TRY(offset_in_function(writer, in->address, &found.pc_offset));
    for (size_t i = 0; i < step->instruction_count; i++)
        if (step->instructions[i].pc_offset == found.pc_offset &&
            step->instructions[i].text == found.text)
            return NULL;
    memmove(step->instructions + 1, step->instructions, step->instruction_count++ * sizeof found);
    step->instructions[0] = found;
    return NULL;
}

static const struct node *take_newest(const struct node **nodes, size_t *count)
{
    size_t newest = 0;
    for (size_t i = 1; i < *count; i++)
        newest = nodes[i]->value.origin > nodes[newest]->value.origin ? i : newest;
    const struct node *node = nodes[newest];
    nodes[newest] = nodes[--*count];
    return node;
}

/* Adds a step's instructions, by walking back from `last` until the results of other steps. */
static struct error *add_instructions(const struct writer *writer, const struct term *term,
                                      const struct node *last, struct traced_step *step)
{
    const struct cone *cone = &writer->lifter->cone;
    const struct node *pending[MOST_SEARCHED_NODES] = {last};
    size_t count = last != NULL;
    for (size_t seen = count; count;) {
        const struct node *node = take_newest(pending, &count);
        const struct cone_node *entry = cone_find(cone, node->value);
        if ((node->kind != NODE_COMPUTED && node->kind != NODE_LOADED) || !entry || !entry->term ||
            (entry->term->is_step && entry->term != term && node != term->node))
            continue;
        TRY(prepend_instruction(writer, node->instruction, step));
        for (size_t i = 0; i < (node->kind == NODE_LOADED ? 1U : node->operand_count); i++) {
            const struct node *operand =
                graph_node(cone->graph, node_operand(cone->graph, node, i));
            if (operand && seen++ < MOST_SEARCHED_NODES)
                pending[count++] = operand;
        }
    }
    return NULL;
}

static struct error *add_step(const struct writer *writer, const struct outline *outline,
                              size_t number)
{
    SCOPED(buffer_release) struct buffer text = {0};
    struct replay *replay = writer->lifter->replay;
    const struct term *term = outline->steps[number];
    const bool is_root = number + 1 == outline->count;
    const struct site site = term->site.pc ? term->site : outline->steps[outline->count - 1]->site;
    struct traced_step step = {.file = site.file, .line = site.line};
    const struct node *last = term->node;
    if (is_root) {
        const struct sass_instruction *in;
        TRY(disassembly_instruction(&replay->code, replay->target, &in));
        TRY(prepend_instruction(writer, in, &step));
        last = graph_node(&replay->warp.graph, writer->trail->root.low);
        spell_root(writer, term, &text);
    } else {
        spell_step(term, &text);
    }
    if (term->known)
        step.value = is_root || term->is_address
                         ? short_printf("0x%016" PRIx64, (uint64_t)term->value)
                         : term_spell_value(term);
    for (size_t i = 0; i < outline->count; i++) {
        const double other = outline->steps[i]->interest;
        step.rank += other > term->interest || (other >= term->interest && i > number);
    }
    step.text = buffer_string(&text);
    TRY(buffer_check(&text) ?: string_pool_adopt(&writer->steps->strings, &step.text));
    TRY(string_pool_adopt(&writer->steps->strings, &step.file));
    TRY(offset_in_function(writer, site.pc, &step.pc_offset));
    TRY(add_instructions(writer, term, last, &step));
    return VECTOR_PUSH(&writer->steps->list, step);
}

struct error *steps_trace(const struct fault *fault, const struct trail *trail,
                          struct file_judge judge, struct steps *steps)
{
    SCOPED(lifter_release)
    struct lifter lifter = {trail->replay, trail->lane, judge, fault->diagnosis.cause.base.value};
    const struct writer writer = {&lifter, fault, trail, steps};
    struct term *root = NULL;
    struct outline outline = {0};
    if (trail->has_root)
        TRY(root_lift(&lifter, fault, trail, &root));
    if (root)
        TRY(outline_make(&lifter.terms, root, &outline));
    for (size_t i = 0; i < outline.count; i++)
        TRY(add_step(&writer, &outline, i));
    return NULL;
}

void steps_release(struct steps *steps)
{
    free(steps->list.items);
    string_pool_release(&steps->strings);
}
