/* The address that each lane of the faulting warp gave, for templates/lanes.html. */
#include "report/html_report.h"

#define ADDRESS_DIGITS 16

/* How many leading digits all the addresses share. The page stresses the others. */
static int common_digits(const struct warp_accesses *warp)
{
    uint64_t differing = 0;
    EACH_ACCESS (a, warp)
        EACH_ACCESS (b, warp)
            if (a->lane != b->lane && a->knowledge == KNOW_ADDRESS && b->knowledge == KNOW_ADDRESS)
                differing |= a->address ^ b->address;
    return differing ? __builtin_clzll(differing) / 4 : 0;
}

static void add_address(struct view *view, const struct lane_access *lane, int common)
{
    struct short_text digits = short_printf("%0*" PRIx64, ADDRESS_DIGITS, lane->address);
    if (lane->knowledge == KNOW_NOTHING || lane->knowledge == KNOW_LOW_WORD)
        memset(digits.text, '?', ADDRESS_DIGITS / 2);
    if (lane->knowledge == KNOW_NOTHING || lane->knowledge == KNOW_HIGH_WORD)
        memset(digits.text + ADDRESS_DIGITS / 2, '?', ADDRESS_DIGITS / 2);
    /* An offset into shared or local memory is shown with the space's name as its high word. */
    const bool is_offset = lane->space && lane->space != SPACE_GLOBAL && !(lane->address >> 32);
    const int first = is_offset ? ADDRESS_DIGITS / 2 : 0, own = common > first ? common : first;
    view_text(view, "space", is_offset ? address_space_name(lane->space) : NULL);
    view_flag(view, "rough", lane_uncertainty(lane));
    view_printf(view, "common", "%.*s", own - first, digits.text + first);
    view_text(view, "own", digits.text + own);
}

void view_lanes(struct view *view, const struct report *report)
{
    const struct warp_accesses *warp = &report->diagnosis.lanes;
    const struct report_thread *thread = &report->thread;
    if (!warp->count)
        return;
    const int common = common_digits(warp);
    view_open(view, "lanes");
    view_text(view, "instruction", report->diagnosis.instruction);
    for (unsigned number = 0; number < WARP_LANES; number++) {
        const struct lane_access *lane = warp_access_of_lane(warp, number);
        view_open(view, "lane");
        view_printf(view, "number", "%u", number);
        if (lane) {
            add_address(view, lane, common);
            view_flag(view, "bad", lane->validity == ADDRESS_BAD);
            view_flag(view, "good", lane->validity == ADDRESS_GOOD);
            view_flag(view, "doubtful", !lane->certain);
            view_flag(view, "blamed",
                      thread->basis > BASIS_WARP && thread->lane.known &&
                          thread->lane.value == number);
        }
        view_close(view);
    }
    view_close(view);
}
