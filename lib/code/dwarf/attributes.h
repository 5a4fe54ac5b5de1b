/* Copies an entry's attributes out of libdwarf. */
#pragma once

#include "code/dwarf/entry.h"
#include "code/dwarf/session.h"

/*
 * Fills in every member but `descendants`, and returns a DW_DLV_* code. The strings point into the
 * cubin's loaded sections.
 */
int debug_entry_read(struct dwarf_session *session, Dwarf_Die die, struct debug_entry *entry);
