#include "unit.h"

#include "base/buffer.h"
#include "code/demangle.h"

static void check(const char *symbol, const char *expected)
{
    OWNED(free) char *name = NULL;
    ASSERT_OK(demangle(symbol, &name));
    CU_ASSERT_STRING_EQUAL(name, expected);
}

TEST(names_lose_return_type_and_parameters)
{
    check("_ZN6solver5blendILi8EEEfPKfi", "solver::blend<8>");
    check("_Z5applyIZ2govEUlPiE_EvT_S0_", "apply<go()::{lambda(int*)#1}>");
    check("triton_poi_fused_add_0", "triton_poi_fused_add_0");
    check("_Znonsense", "_Znonsense");
}

TEST(names_lose_what_changes_between_builds)
{
    check("_ZN34_INTERNAL_b2952f11_4_k_cu_d7ab9c6a4leafEPi", "leaf");
    check("_Z1fIN34_INTERNAL_b2952f11_4_k_cu_d7ab9c6a1SEEvv", "f<S>");
    check("_ZN36_GLOBAL__N__b2952f11_4_k_cu_d7ab9c6a6hiddenEv", "(anonymous namespace)::hidden");
    check("__nv_static_25__b2952f11_4_k_cu_d7ab9c6a__Z6statikPi", "statik");
    check("_ZN8__main__6kernelB2v1B4cw51Ei", "__main__::kernel");
    check("_Z4leafPi$12", "leaf");
    check("_ZN13MY_INTERNAL_X1fEv", "MY_INTERNAL_X::f");
}

TEST(long_template_names_are_demangled)
{
    SCOPED(buffer_release) struct buffer symbol = {0}, name = {0};
    buffer_text(&symbol, "_Z1fI");
    buffer_text(&name, "f<");
    for (int i = 0; i < 300; i++) {
        buffer_printf(&symbol, "7Type%03d", i);
        buffer_printf(&name, "%sType%03d", i ? ", " : "", i);
    }
    buffer_text(&symbol, "Evv");
    buffer_text(&name, ">");
    check(buffer_string(&symbol), buffer_string(&name));
}

TEST(a_name_that_doubles_at_each_level_stays_mangled)
{
    SCOPED(buffer_release) struct buffer symbol = {0};
    buffer_text(&symbol, "_Z1fI1PIiiE");
    for (const char *level = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *level; level++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *level, *level);
    buffer_text(&symbol, "Evv");
    check(buffer_string(&symbol), buffer_string(&symbol));
}
