/* Names a kernel's initial values as its author would: threadIdx.x, blockDim.y, param:2. */
#include "analysis/steps/lift.h"
#include "state/banks.h"
#include "state/launch.h"
#include "state/param_path.h"

#define TRIPLE_BYTES 12

/* Empty for a register that only the compiler uses. */
static struct short_text name_of_special(unsigned special)
{
    if (special >= SR_TID_X && special <= SR_TID_Z)
        return short_printf("threadIdx.%c", "xyz"[special - SR_TID_X]);
    if (special >= SR_CTAID_X && special <= SR_CTAID_Z)
        return short_printf("blockIdx.%c", "xyz"[special - SR_CTAID_X]);
    return short_printf("%s", special == SR_LANEID      ? "laneid"
                              : special == SR_CGA_CTAID ? "cluster_ctarank"
                                                        : "");
}

static bool is_of_other_lane(const struct lifter *lifter, const struct node *node)
{
    uint32_t thread[3];
    if (node->special == SR_LANEID)
        return node->value.bits != lifter->lane;
    return node->special >= SR_TID_X && node->special <= SR_TID_Z &&
           warp_thread_index(&lifter->replay->warp, lifter->lane, thread) &&
           node->value.bits != thread[node->special - SR_TID_X];
}

/* A parameter of one or two bytes is read with the padding after it, which is then cut off. */
static struct error *name_param(const struct thread_view *view, uint64_t offset, struct term *term)
{
    unsigned size = term->wide ? 8 : 4;
    VECTOR_EACH (param, &view->params.list) {
        if (param->offset > offset && param->offset < offset + 4)
            return NULL;
        if (param->offset == offset && param->size && param->size < 4 && !term->wide)
            size = param->size;
    }
    if (size < 4)
        term->value &= (INT64_C(1) << 8 * size) - 1;
    TRY(value_type_in_params(view, offset, size, &term->type));
    lift_apply_sign(term);
    return param_name_at(view, offset, size, &term->name);
}

/* The name stays empty for the driver's other words of bank 0, such as the start of the stack. */
static struct error *name_constant(struct replay *replay, const struct node *node,
                                   struct term *term)
{
    const struct place *place = &replay->view.place;
    const struct bank0_layout layout = bank0_layout_of(&place->device);
    const uint64_t params = row_get(&place->grid, GRID_PARAMS_OFFSET), offset = node->offset;
    if (node->bank && term->wide) {
        struct cause_base base = {.value = (uint64_t)term->value};
        TRY(source_of_constant(replay, node->bank, offset, &base));
        term->name = base.location;
    } else if (node->bank) {
        term->name = short_printf("const:%u:0x%" PRIx64, node->bank, offset);
    } else if (offset >= params) {
        return name_param(&replay->view, offset - params, term);
    } else if (offset - layout.block_dim < TRIPLE_BYTES) {
        term->name = short_printf("blockDim.%c", "xyz"[(offset - layout.block_dim) / 4]);
    } else if (offset - layout.grid_dim < TRIPLE_BYTES) {
        term->name = short_printf("gridDim.%c", "xyz"[(offset - layout.grid_dim) / 4]);
    }
    return NULL;
}

/* Since sm_90 each shared address adds the block's rank in its cluster, even if it has none. */
static struct error *unname_without_clusters(const struct thread_view *view, struct term *rank)
{
    struct launch_size size;
    TRY(launch_size_read(view->dump, &view->place, &size));
    if (size.cluster[0] <= 1 && size.cluster[1] <= 1 && size.cluster[2] <= 1)
        rank->name = (struct short_text){0};
    return NULL;
}

struct error *lift_name(struct lifter *lifter, const struct node *node, struct term **made)
{
    struct term *term = *made = term_new(&lifter->terms, TERM_NAMED);
    const struct node *high =
        node->kind == NODE_CONSTANT ? cone_high_word(&lifter->cone, node) : NULL;
    term->wide = high;
    term->known = value_is_known(node->value) && (!high || value_is_known(high->value));
    term->value = high ? (int64_t)pair_bits((struct value_pair){node->value, high->value})
                       : sign_extend(node->value.bits, 32);
    if (node->kind == NODE_CONSTANT) {
        TRY(name_constant(lifter->replay, node, term));
    } else {
        term->name = name_of_special(node->special);
        term->of_other_lane = is_of_other_lane(lifter, node);
        term->thread_only = node->special <= SR_TID_Z && !term->of_other_lane;
    }
    if (node->kind == NODE_SPECIAL && node->special == SR_CGA_CTAID && !term->value)
        TRY(unname_without_clusters(&lifter->replay->view, term));
    if (!term->name.text[0] || text_after(term->name.text, "0x"))
        term->kind = term->known ? TERM_NUMBER : TERM_UNTRACED;
    return NULL;
}
