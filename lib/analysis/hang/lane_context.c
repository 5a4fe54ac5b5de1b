#include "analysis/hang/lane_context.h"

/* Enough for 8 GPUs, which each run at most 128 grids. Further launches count as unknown. */
#define MOST_LAUNCHES 1024

void lane_context_release(struct lane_context *context)
{
    thread_view_release(&context->view);
    disassembly_release(&context->code);
    constants_release(&context->constants);
    free(context->launches.items);
}

static struct error *find_launch(struct lane_context *context, const struct place *place,
                                 struct launch_size *size)
{
    VECTOR_EACH (known, &context->launches) {
        if (known->grid_offset == place->grid.extent.offset) {
            *size = known->size;
            return NULL;
        }
    }
    if (context->launches.count == MOST_LAUNCHES)
        return NULL;
    TRY(launch_size_read(context->view.dump, place, size));
    return VECTOR_PUSH(&context->launches, (struct known_launch){place->grid.extent.offset, *size});
}

static struct error *open_constants(struct lane_context *context, const struct place *place)
{
    const struct location *entry;
    TRY(program_locate_kernel(context->program, place, &entry));
    constants_release(&context->constants);
    context->constants = (struct constants){&context->view, context->code.module, entry->function};
    return find_launch(context, place, &context->constants.launch);
}

struct error *lane_context_focus(struct lane_context *context, const struct place *place)
{
    struct thread_view *view = &context->view;
    const bool new_grid = !view->dump || view->place.device.number != place->device.number ||
                          view->place.grid.extent.offset != place->grid.extent.offset;
    if (new_grid) {
        thread_view_release(view);
        TRY(thread_view_open(context->program, place, view));
    }
    view->place.block = place->block;
    view->place.warp = place->warp;
    view->place.lane = place->lane;

    const struct location *at;
    TRY(program_locate(context->program, place, row_get(&place->lane, LANE_PC), &at));
    const bool new_module = at->module != context->code.module;
    if (new_module) {
        disassembly_release(&context->code);
        context->code = (struct disassembly){
            at->module, sass_architecture(row_get(&place->device, DEVICE_SM_MAJOR),
                                          row_get(&place->device, DEVICE_SM_MINOR))};
    }
    return new_grid || new_module ? open_constants(context, place) : NULL;
}
