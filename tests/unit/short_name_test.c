#include "unit.h"

#include "analysis/result/library.h"
#include "analysis/result/short_name.h"

static void check_short(const char *name, const char *expected)
{
    OWNED(json_decref) json_t *rules = NULL;
    SCOPED(buffer_release) struct buffer text = {0};
    CU_ASSERT_FATAL(unit_succeeded(library_rules_load(&rules)));
    name_append_short(&text, name, rules);
    CU_ASSERT_STRING_EQUAL(buffer_string(&text), expected);
}

static void check_bare(const char *name, const char *expected)
{
    SCOPED(buffer_release) struct buffer text = {0};
    name_append_bare(&text, name);
    CU_ASSERT_STRING_EQUAL(buffer_string(&text), expected);
}

TEST(a_name_that_is_short_stays_whole)
{
    check_short("solver::blend<8>", "solver::blend<8>");
    check_short("a_long::and_deeply::nested::scope::gather<16, long>", "gather<16, long>");
    check_short("", "");
}

TEST(the_type_of_an_index_is_not_taken_for_that_of_the_elements)
{
    check_short(
        "ns::(anonymous namespace)::scatter_elements<128, 8, ns::Adder<ns::OpaqueType<4>, long> >",
        "scatter_elements<Adder>");
    check_short(
        "ns::(anonymous namespace)::transform_all<ns::SomeLongerName<ns::tuple<int> >, unsigned int, 4>",
        "transform_all<SomeLongerName>");
    check_short(
        "ns::(anonymous namespace)::map<4, ns::CUDAFunctor_add<long>, std::array<char*, 3ul> >",
        "map<add, long>");
}

TEST(template_arguments_shrink_to_the_words_that_tell)
{
    check_short(
        "ns::(anonymous namespace)::map<4, ns::CUDAFunctor_add<float>, std::array<char*, 3ul> >",
        "map<add, float>");
    check_short("ns::map<int, ns::erf_kernel_cuda(ns::Iterator&)::{lambda()#2}::operator()() "
                "const::{lambda(float)#1}, c10::Half>",
                "map<erf, Half>");
    check_short("ns::Pipeline<ns::First<1>, ns::Second<2> >::run<ns::Loader, 128ul>",
                "run<Loader>");
    check_short("ns::tiles<ns::Copy>(int)::{lambda(auto:1)#1}::operator()<ns::cursor<float*> >",
                "tiles<Copy, cursor, float>");
}

TEST(a_long_name_is_cut_between_characters)
{
    SCOPED(buffer_release) struct buffer name = {0}, expected = {0};
    for (int i = 0; i < 40; i++) {
        buffer_text(&name, "é");
        buffer_text(&expected, i < 28 ? "é" : i == 28 ? "..." : "");
    }
    check_short(buffer_string(&name), buffer_string(&expected));
}

TEST(a_bare_name_keeps_scopes_and_operators)
{
    check_bare("a::(anonymous namespace)::Box<b::C<1>, (d::E)2>::run<int>", "a::Box::run");
    check_bare("a::Less<int>::operator<", "a::Less::operator<");
    check_bare("a::F<int>::operator()", "a::F::operator()");
    check_bare("open<(((", "open");
}
