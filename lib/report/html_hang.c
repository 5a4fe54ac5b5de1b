/* A snapshot's groups of waiting threads, and a map of its blocks, for templates/hang.html. */
#include "report/hang.h"
#include "report/html_report.h"

#define MOST_GROUPS 8 /* each has a letter and a colour; the rest share one */

/* Past this many tiles, only tiles with the likeliest cause are drawn, up to twice the limit. */
#define MOST_TILES 48

/* The entries of the map that belong to one block. */
struct mapped_block {
    const struct mapped_warp *first, *end;
};

static void add_group_mark(struct view *view, size_t group)
{
    view_printf(view, "letter", "%c", group < MOST_GROUPS ? (char)('A' + group) : '*');
    view_printf(view, "colour", "%" PRIu64, min_u64(group, MOST_GROUPS));
}

static bool same_grid(const struct mapped_warp *a, const struct mapped_warp *b)
{
    return a->block.device == b->block.device && a->grid == b->grid;
}

/* The block whose entries start at `first`. It is empty at the end of the map. */
static struct mapped_block block_at(const struct hang *hang, const struct mapped_warp *first)
{
    const struct mapped_warp *end = first, *last = hang->map.items + hang->map.count;
    while (end < last && same_grid(first, end) &&
           memcmp(first->block.index, end->block.index, sizeof end->block.index) == 0)
        end++;
    return (struct mapped_block){first, end};
}

static bool look_alike(struct mapped_block a, struct mapped_block b)
{
    if (a.end - a.first != b.end - b.first || !same_grid(a.first, b.first))
        return false;
    for (; a.first < a.end; a.first++, b.first++)
        if (a.first->warp != b.first->warp || a.first->lanes != b.first->lanes ||
            a.first->group != b.first->group)
            return false;
    return true;
}

static bool has_likeliest_cause(struct mapped_block block)
{
    while (block.first < block.end && block.first->group)
        block.first++;
    return block.first < block.end;
}

static void add_warps(struct view *view, struct mapped_block block, uint64_t launched)
{
    const struct mapped_warp *part = block.first;
    for (uint32_t warp = 0; warp < BLOCK_WARPS && (warp < launched || part < block.end); warp++) {
        uint32_t gone = UINT32_MAX;
        view_open(view, "warp");
        view_printf(view, "number", "%" PRIu32, warp);
        for (; part < block.end && part->warp == warp; part++) {
            view_open(view, "part");
            add_group_mark(view, part->group);
            view_printf(view, "lanes", "%d", __builtin_popcount(part->lanes));
            view_close(view);
            gone &= ~part->lanes;
        }
        view_count(view, "gone", (uint64_t)__builtin_popcount(gone));
        view_close(view);
    }
}

/* A tile stands for blocks that follow each other in the dump, and look alike. */
static void add_tile(struct view *view, const struct report *report, struct mapped_block first,
                     struct mapped_block last, uint64_t count)
{
    const struct hang *hang = &report->hang;
    const uint32_t *size = report->launch.block;
    const bool sized = report->launch.has_block && !hang->several_grids;
    view_open(view, "tile");
    view_text(view, "first", format_triple(first.first->block.index).text);
    if (count > 1) {
        view_text(view, "last", format_triple(last.first->block.index).text);
        view_amount(view, "blocks", count, "block");
    }
    if (hang->several_devices)
        view_printf(view, "device", "%" PRIu32, first.first->block.device);
    if (hang->several_grids)
        view_printf(view, "grid", "%" PRId64, first.first->grid);
    view_flag(view, "apart", hang->groups.items->stands_apart && has_likeliest_cause(first));
    add_warps(view, first, sized ? ((uint64_t)size[0] * size[1] * size[2] + 31) / 32 : 0);
    view_close(view);
}

static void add_map(struct view *view, const struct report *report)
{
    const struct hang *hang = &report->hang;
    uint64_t tiles = 0, drawn = 0;
    for (struct mapped_block next = block_at(hang, hang->map.items); next.first < next.end;) {
        const struct mapped_block first = next;
        struct mapped_block last = first;
        uint64_t count = 0;
        for (; look_alike(first, next); next = block_at(hang, next.end), count++)
            last = next;
        if (tiles < MOST_TILES || (tiles < 2 * MOST_TILES && has_likeliest_cause(first))) {
            add_tile(view, report, first, last, count);
            tiles++;
            drawn += count;
        }
    }
    view_count(view, "more_blocks", hang->blocks - drawn);
}

void view_hang(struct view *view, const struct report *report)
{
    const struct hang *hang = &report->hang;
    view_flag(view, "too_many_waits", hang->too_many_groups);
    if (!hang->groups.count)
        return;
    view_open(view, "hang");
    view_amount(view, "threads", hang->threads, "thread");
    view_amount(view, "blocks", hang->blocks, "block");
    const size_t shown = min_u64(hang->groups.count, MOST_GROUPS);
    for (size_t i = 0; i < shown; i++) {
        const struct wait_group *group = &hang->groups.items[i];
        view_open(view, "group");
        add_group_mark(view, i);
        wait_group_print(view_add(view, "text"), hang, group);
        view_text(view, "driver", group->driver);
        view_frame(view, wait_group_frame(group));
        view_stack(view, &group->frames);
        view_close(view);
    }
    view_count(view, "more_groups", hang->groups.count - shown);
    if (hang->map.count)
        add_map(view, report);
    view_close(view);
}
