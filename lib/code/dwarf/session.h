/*
 * Starts libdwarf on one unit of .debug_info in memory. This is the only module that depends on the
 * version of libdwarf.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a dwarf_interface;
#else
typedef Dwarf_Obj_Access_Interface dwarf_interface;
#endif

struct dwarf_sections {
    struct bytes info, abbreviations, strings;
};

/* A session must not be moved while it is open, because libdwarf points into it. */
struct dwarf_session {
    struct dwarf_sections sections; /* `info` is the one unit */
    uint64_t unit_offset;           /* of the unit, in the whole .debug_info */
    dwarf_interface interface;
    Dwarf_Debug debug;
    Dwarf_Error failure; /* where calls to libdwarf store their error */
};

/* Set `session->sections` first. They must come from cubin_load, which pads them with zeros. */
struct error *dwarf_session_open(struct dwarf_session *session);
void dwarf_session_close(struct dwarf_session *session);

/* Whether bytes that libdwarf points to lie within the unit. */
static inline bool dwarf_session_holds(const struct dwarf_session *session, struct bytes bytes)
{
    const struct bytes unit = session->sections.info;
    return range_fits((uintptr_t)bytes.data - (uintptr_t)unit.data, bytes.size, unit.size);
}

/* Converts the result of a call to libdwarf into an error, or NULL. */
struct error *dwarf_session_error(struct dwarf_session *session, int result);

struct error *dwarf_malformed(void);
