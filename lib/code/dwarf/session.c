#include "code/dwarf/session.h"

#include <elf.h>
#include <errno.h>

#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Obj_Access_Section_a section_description;
#else
typedef Dwarf_Half section_number;
typedef Dwarf_Obj_Access_Section section_description;
#endif

static const char *const section_names[] = {"", ".debug_info", ".debug_abbrev", ".debug_str"};

static struct bytes section_bytes(const struct dwarf_sections *sections, section_number number)
{
    const struct bytes all[] = {{0}, sections->info, sections->abbreviations, sections->strings};
    return all[number];
}

/* NOLINTBEGIN(readability-non-const-parameter): libdwarf sets these signatures */
static int describe_section(void *object, section_number number, section_description *description,
                            int *error)
{
    (void)error;
    if (number >= COUNT_OF(section_names))
        return DW_DLV_NO_ENTRY;
    const char *name = section_names[number];
    const size_t size = section_bytes(object, number).size;
#ifdef DW_LIBDWARF_VERSION_MAJOR
    *description = (section_description){.as_name = name, .as_type = SHT_PROGBITS, .as_size = size};
#else
    *description = (section_description){.name = name, .type = SHT_PROGBITS, .size = size};
#endif
    return DW_DLV_OK;
}

static int load_section(void *object, section_number number, Dwarf_Small **data, int *error)
{
    (void)error;
    if (number >= COUNT_OF(section_names))
        return DW_DLV_NO_ENTRY;
    *data = (Dwarf_Small *)section_bytes(object, number).data;
    return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}
/* NOLINTEND(readability-non-const-parameter) */

#define CONSTANT_METHOD(type, name, value) \
    static type name(void *object)         \
    {                                      \
        (void)object;                      \
        return value;                      \
    }

CONSTANT_METHOD(Dwarf_Small, length_size, 4)
CONSTANT_METHOD(Dwarf_Small, pointer_size, 8)
CONSTANT_METHOD(Dwarf_Unsigned, section_count, COUNT_OF(section_names))

/* There is no method to relocate, because the driver has done that. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
CONSTANT_METHOD(Dwarf_Small, byte_order, DW_END_little)
CONSTANT_METHOD(Dwarf_Unsigned, file_size, UINT32_MAX)
static const Dwarf_Obj_Access_Methods_a methods = {
    describe_section,
    byte_order,
    length_size,
    pointer_size,
    file_size,
    section_count,
    .om_load_section = load_section,
};
#else
CONSTANT_METHOD(Dwarf_Endianness, byte_order, DW_OBJECT_LSB)
static const Dwarf_Obj_Access_Methods methods = {
    describe_section, byte_order, length_size, pointer_size, section_count, load_section, NULL,
};
#endif

struct error *dwarf_session_open(struct dwarf_session *session)
{
    session->interface = (dwarf_interface){&session->sections, &methods};
    errno = 0;
    const int result = dwarf_object_init_b(&session->interface, NULL, NULL, DW_GROUPNUMBER_ANY,
                                           &session->debug, &session->failure);
    return dwarf_session_error(session, result == DW_DLV_OK ? result : DW_DLV_ERROR);
}

void dwarf_session_close(struct dwarf_session *session)
{
    if (!session->debug)
        return;
#ifdef DW_LIBDWARF_VERSION_MAJOR
    dwarf_object_finish(session->debug);
#else
    dwarf_object_finish(session->debug, &session->failure);
#endif
}

struct error *dwarf_session_error(struct dwarf_session *session, int result)
{
    /* Check errno: libdwarf has dozens of codes for a failed allocation, and ignores some. */
    const bool no_memory = errno == ENOMEM;
    if (result == DW_DLV_ERROR && session->failure)
        dwarf_dealloc_error(session->debug, TAKE(session->failure));
    if (no_memory)
        return error_no_memory();
    return result == DW_DLV_ERROR ? dwarf_malformed() : NULL;
}

struct error *dwarf_malformed(void)
{
    return error_new(ERROR_CORRUPT, "its debugging information is malformed");
}
