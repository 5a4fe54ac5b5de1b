/*
 * The layout gives the offset and type of each field in a dump's tables. It is loaded from the
 * built-in schemas/layout.json, or from the user's copy of that file.
 */
#pragma once

#include "base/alloc.h"
#include "base/jsonfile.h"
#include "dump/kind.h"

/* Every field ends within this many bytes of the start of its row. */
#define LAYOUT_ROW_SIZE 512

enum field_type {
    TYPE_UNSIGNED,
    TYPE_SIGNED,
    TYPE_BOOL,
    TYPE_ADDRESS,
    TYPE_STRING, /* an offset into .strtab */
    TYPE_TRIPLE,
};

struct field {
    const char *name, *about;
    uint32_t offset, size;
    enum field_type type;
    const json_t *names; /* of an enumeration: its names by number */
    /* A flag in the same row; if it is clear, this field is invalid. */
    const struct field *valid_if;
};

struct table_layout {
    VECTOR(struct field) fields;
    uint32_t size; /* of the longest row that is understood */
};

/* The fields that the code itself relies on: identifier, table and name. */
#define KNOWN_FIELDS(X)                                                  \
    X(DEVICE_ID, DEVICES, "device")                                      \
    X(DEVICE_NAME, DEVICES, "name")                                      \
    X(DEVICE_PCI_BUS, DEVICES, "pci_bus")                                \
    X(DEVICE_PCI_DEVICE, DEVICES, "pci_device")                          \
    X(DEVICE_SM_MAJOR, DEVICES, "sm_major")                              \
    X(DEVICE_SM_MINOR, DEVICES, "sm_minor")                              \
    X(DEVICE_SMS, DEVICES, "sm_count")                                   \
    X(DEVICE_ARCH, DEVICES, "arch")                                      \
    X(DEVICE_WARPS, DEVICES, "warps_per_sm")                             \
    X(DEVICE_PREDICATES, DEVICES, "predicates_per_lane")                 \
    X(DEVICE_UNIFORM_REGISTERS, DEVICES, "uniform_registers_per_warp")   \
    X(DEVICE_UNIFORM_PREDICATES, DEVICES, "uniform_predicates_per_warp") \
    X(DEVICE_CONVERGENCE_BARRIERS, DEVICES, "barriers_per_warp")         \
    X(CONTEXT_ID, CONTEXTS, "context")                                   \
    X(CONTEXT_DEVICE_ROW, CONTEXTS, "device_row")                        \
    X(CONTEXT_HOST_THREAD, CONTEXTS, "host_thread")                      \
    X(CONTEXT_SHARED_WINDOW, CONTEXTS, "shared_window")                  \
    X(CONTEXT_LOCAL_WINDOW, CONTEXTS, "local_window")                    \
    X(MODULE_ID, MODULES, "module")                                      \
    X(GRID_ID, GRIDS, "grid")                                            \
    X(GRID_CONTEXT, GRIDS, "context")                                    \
    X(GRID_ENTRY, GRIDS, "entry")                                        \
    X(GRID_MODULE, GRIDS, "module")                                      \
    X(GRID_PARAMS_OFFSET, GRIDS, "params_offset")                        \
    X(GRID_STATUS, GRIDS, "grid_status")                                 \
    X(GRID_REGISTERS, GRIDS, "register_count")                           \
    X(GRID_CLUSTER_DIM, GRIDS, "cluster_dim")                            \
    X(GRID_DIM, GRIDS, "grid_dim")                                       \
    X(GRID_BLOCK_DIM, GRIDS, "block_dim")                                \
    X(BANK_ID, BANKS, "bank")                                            \
    X(BANK_ADDRESS, BANKS, "address")                                    \
    X(BANK_SIZE, BANKS, "size")                                          \
    X(SM_ID, SMS, "sm")                                                  \
    X(SM_EXCEPTION, SMS, "exception")                                    \
    X(SM_ERROR_PC, SMS, "error_pc")                                      \
    X(SM_ERROR_PC_VALID, SMS, "error_pc_valid")                          \
    X(SM_MESSAGE, SMS, "exception_message")                              \
    X(BLOCK_GRID, BLOCKS, "grid")                                        \
    X(BLOCK_INDEX, BLOCKS, "block")                                      \
    X(BLOCK_CLUSTER, BLOCKS, "cluster")                                  \
    X(BLOCK_CLUSTER_DIM, BLOCKS, "cluster_dim")                          \
    X(WARP_ID, WARPS, "warp")                                            \
    X(WARP_ERROR_PC, WARPS, "error_pc")                                  \
    X(WARP_ERROR_PC_VALID, WARPS, "error_pc_valid")                      \
    X(WARP_REGISTERS, WARPS, "register_count")                           \
    X(WARP_SHARED_SIZE, WARPS, "shared_size")                            \
    X(WARP_VALID_LANES, WARPS, "valid_lanes")                            \
    X(WARP_ACTIVE_LANES, WARPS, "active_lanes")                          \
    X(WARP_SYSCALL_LANES, WARPS, "syscall_lanes")                        \
    X(WARP_BROKEN, WARPS, "broken")                                      \
    X(WARP_BARRIER_SCOPE, WARPS, "barrier_scope")                        \
    X(WARP_BARRIER_INFO, WARPS, "barrier_info")                          \
    X(LANE_ID, LANES, "lane")                                            \
    X(LANE_PC, LANES, "pc")                                              \
    X(LANE_PHYSICAL_PC, LANES, "physical_pc")                            \
    X(LANE_THREAD, LANES, "thread")                                      \
    X(LANE_EXCEPTION, LANES, "exception")                                \
    X(LANE_CALL_DEPTH, LANES, "call_depth")                              \
    X(CALL_RETURN_ADDRESS, BACKTRACE, "return_address")                  \
    X(CALL_LEVEL, BACKTRACE, "level")                                    \
    X(META_DRIVER_MAJOR, METADATA, "driver_major")                       \
    X(META_DRIVER_MINOR, METADATA, "driver_minor")                       \
    X(META_FLAGS, METADATA, "flags")                                     \
    X(META_TIMESTAMP, METADATA, "timestamp")

#define DECLARE_FIELD(id, kind, name) id,
enum field_id {
    KNOWN_FIELDS(DECLARE_FIELD) FIELD_COUNT
};

struct layout {
    struct table_layout tables[KIND_COUNT];
    const struct field *known[FIELD_COUNT];
    json_t *document;
};

/*
 * Loads the layout file at `path`, or the built-in layout if `path` is NULL. The caller frees the
 * result with layout_free.
 */
struct error *layout_load(const char *path, struct layout **loaded);
void layout_free(struct layout *layout);
DEFINE_OWNED(layout_free, struct layout)
