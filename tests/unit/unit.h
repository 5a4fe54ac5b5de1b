/* A test file defines its tests with TEST, and they register themselves with CUnit. */
#pragma once

#include "base/error.h"

#include <CUnit/CUnit.h>

void unit_register(const char *file, const char *name, CU_TestFunc test);

#define TEST(name)                                                 \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        unit_register(__FILE__, #name, name);                      \
    }                                                              \
    static void name(void)

/* Free the error, and say whether it was none, or of this kind. */
bool unit_succeeded(struct error *error);
bool unit_failed_with(struct error *error, enum error_kind kind);

#define ASSERT_OK(call) CU_ASSERT_FATAL(unit_succeeded(call))
#define ASSERT_FAILS(call, kind) CU_ASSERT(unit_failed_with(call, kind))
