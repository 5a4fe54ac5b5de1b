#include "export/counterparts.h"

#include "dump/walk.h"

static struct error *mark_section(struct word_filter *filter, const struct row *owner,
                                  enum kind kind, uint64_t pc)
{
    struct section section;
    TRY(row_child(owner->dump, owner, kind, &section));
    if (!section.bytes.size)
        return NULL;
    for (size_t i = VECTOR_RANK(&filter->parts, bytes.offset, section.bytes.offset - 1);
         i < filter->parts.count && filter->parts.items[i].bytes.offset < extent_end(section.bytes);
         i++) {
        struct removable_part *part = &filter->parts.items[i];
        part->role = (struct part_role){true, part->bytes.offset - section.bytes.offset, pc};
    }
    return NULL;
}

static struct error *mark_lane(void *filter, struct place *place)
{
    const uint64_t pc = row_get(&place->lane, LANE_PC);
    TRY(mark_section(filter, &place->lane, KIND_REGISTERS, pc));
    TRY(mark_section(filter, &place->lane, KIND_PREDICATES, pc));
    TRY(mark_section(filter, &place->lane, KIND_LOCAL, pc));
    if (place->lane.number)
        return NULL;
    TRY(mark_section(filter, &place->warp, KIND_UNIFORM_REGISTERS, pc));
    TRY(mark_section(filter, &place->warp, KIND_UNIFORM_PREDICATES, pc));
    return place->warp.number ? NULL : mark_section(filter, &place->block, KIND_SHARED, 0);
}

struct error *counterparts_find(const struct dump *dump, struct word_filter *filter)
{
    return dump_walk(dump, KIND_LANES, mark_lane, filter);
}

int counterparts_compare(const struct removable_part *a, const struct removable_part *b)
{
    const int order = compare_u64(excerpt_kind_of(a->bytes), excerpt_kind_of(b->bytes))
                          ?: compare_u64(a->role.offset, b->role.offset);
    return order ?: compare_u64(a->role.pc, b->role.pc);
}
