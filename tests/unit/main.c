#include "unit.h"

#include "base/file.h"

#include <CUnit/Basic.h>
#include <stdio.h>

void unit_register(const char *file, const char *name, CU_TestFunc test)
{
    if (!CU_registry_initialized())
        CU_initialize_registry();
    CU_pSuite suite = CU_get_suite(path_base(file)) ?: CU_add_suite(path_base(file), NULL, NULL);
    if (!CU_add_test(suite, name, test))
        abort();
}

bool unit_succeeded(struct error *error)
{
    const bool succeeded = !error;
    if (error)
        fprintf(stderr, "unexpected error: %s\n", error->message);
    error_free(error);
    return succeeded;
}

bool unit_failed_with(struct error *error, enum error_kind kind)
{
    return error && unit_succeeded(error_ignore(error, kind));
}

int main(void)
{
    CU_basic_set_mode(CU_BRM_NORMAL);
    const bool ran = CU_basic_run_tests() == CUE_SUCCESS;
    const bool passed = ran && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
