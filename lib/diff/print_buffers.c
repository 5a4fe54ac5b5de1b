#include "diff/print_buffers.h"

#include "base/emit.h"
#include "buffers/print.h"
#include "memory/element_text.h"

static double largest_of(const struct diff_buffer *changed)
{
    return changed->type->class == ELEMENT_HEX ? 0 : changed->changes.largest;
}

int diff_buffer_compare(const void *left, const void *right)
{
    const struct diff_buffer *a = left, *b = right;
    int order = compare_u64(b->changes.new_nans, a->changes.new_nans);
    order = order ?: compare_u64(b->changes.new_infinities, a->changes.new_infinities);
    order = order ?: (largest_of(b) > largest_of(a)) - (largest_of(b) < largest_of(a));
    return order ?: compare_u64(b->changes.changed, a->changes.changed) ?: (a->a > b->a) - (a->a < b->a);
}

static struct tensor_index index_of(const struct diff_buffer *changed, uint64_t number)
{
    const struct tensor tensor = gpu_buffer_tensor(changed->a, changed->type);
    return tensor_index_of(&tensor, number);
}

static void add_index(struct buffer *out, const struct diff_buffer *changed, uint64_t number)
{
    const struct tensor_index index = index_of(changed, number);
    index_to_text(out, &index);
}

void diff_buffer_to_text(struct buffer *out, const struct diff_buffer *changed)
{
    const struct changes *changes = &changed->changes;
    gpu_buffer_escaped(out, gpu_buffer_name, changed->a);
    buffer_text(out, " (");
    gpu_buffer_escaped(out, gpu_buffer_form, changed->a);
    buffer_printf(out, "): %" PRIu64 " of %" PRIu64 " changed", changes->changed,
                  changes->compared);
    if (largest_of(changed) > 0)
        buffer_printf(out, ", largest difference %.4g", changes->largest);
    if (changes->new_infinities)
        buffer_printf(out, ", %" PRIu64 " new infinit%s", changes->new_infinities,
                      changes->new_infinities == 1 ? "y" : "ies");
    if (changes->new_nans) {
        buffer_printf(out, ", %" PRIu64 " new NaN%s ", changes->new_nans,
                      changes->new_nans == 1 ? " at" : "s from");
        add_index(out, changed, changed->first_nan);
    }
    buffer_text(out, "; first ");
    add_index(out, changed, changes->first);
    buffer_printf(out, ": %s -> %s", format_element_briefly(changed->type, changed->first_a).text,
                  format_element_briefly(changed->type, changed->first_b).text);
    if (diff_buffer_pairing_guessed(changed))
        buffer_text(out, "; paired by order");
}

static void emit_cells(struct buffer *out, const char *key, const struct change_map *map,
                       bool not_finite)
{
    emit_array(out, key);
    for (size_t row = 0; row < map->rows; row++) {
        emit_array(out, NULL);
        for (const struct map_cell *cell = map->cells[row]; cell < map->cells[row] + map->columns;
             cell++)
            emit_uint(out, NULL, not_finite ? cell->not_finite : cell->changed);
        emit_array_end(out);
    }
    emit_array_end(out);
}

static void emit_map(struct buffer *out, const char *key, const struct change_map *map)
{
    emit_object(out, key);
    emit_uint(out, "cell_height", map->cell_height);
    emit_uint(out, "cell_width", map->cell_width);
    emit_cells(out, "changed_by_cell", map, false);
    emit_cells(out, "not_finite_by_cell", map, true);
    emit_object_end(out);
}

void diff_buffer_emit_members(struct buffer *out, const struct diff_buffer *changed,
                              const struct change_map *map)
{
    const struct changes *changes = &changed->changes;
    const struct tensor tensor = gpu_buffer_tensor(changed->a, changed->type);
    struct tensor_index shape = {tensor.rank};
    memcpy(shape.at, tensor.shape, sizeof shape.at);
    const struct tensor_index first = index_of(changed, changes->first);
    const struct tensor_index first_nan = index_of(changed, changed->first_nan);
    SCOPED(buffer_release) struct buffer name = {0};
    gpu_buffer_name(&name, changed->a);
    emit_string(out, "name", buffer_string(&name));
    out->failed |= name.failed;
    emit_address(out, "address_a", changed->a->address);
    emit_address(out, "address_b", changed->b->address);
    emit_string(out, "type", changed->type->name);
    emit_index(out, "shape", &shape);
    emit_uint(out, "changed", changes->changed);
    emit_index(out, "first_index", &first);
    /* Bytes of no known type may hold NaNs that nobody counted. */
    const bool numbers = changed->type->class != ELEMENT_HEX;
    if (numbers && changes->finite)
        emit_real(out, "largest_difference", changes->largest, false);
    else
        emit_null(out, "largest_difference");
    EMIT_IF(numbers, emit_uint, out, "new_nans", changes->new_nans);
    EMIT_IF(numbers, emit_uint, out, "new_infinities", changes->new_infinities);
    EMIT_IF(changes->new_nans, emit_index, out, "first_nan", &first_nan);
    emit_bool(out, "pairing_guessed", diff_buffer_pairing_guessed(changed));
    EMIT_IF(map, emit_map, out, "map", map);
}
