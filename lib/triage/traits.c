#include "triage/traits.h"

#include "base/emit.h"

const char *const trait_names[TRAIT_COUNT] = {
    [TRAIT_FILE] = "file",
    [TRAIT_PARAMETERS] = "parameters",
    [TRAIT_ASSERT] = "assert",
    [TRAIT_VERDICT] = "verdict",
    [TRAIT_POINTER] = "pointer",
    [TRAIT_WAITS] = "waits",
    [TRAIT_WAITS_IN] = "waits_in",
    [TRAIT_MBARRIER] = "mbarrier",
    [TRAIT_COLLECTIVE] = "collective",
};

void traits_release(struct traits *traits)
{
    free(traits->signatures.items);
    free(traits->if_inlined.items);
    free(traits->alternatives.items);
    free(traits->circumstances.items);
}

static bool overlap(const name_list *a, const name_list *b)
{
    VECTOR_EACH (name, a)
        if (names_have(b, *name))
            return true;
    return false;
}

static name_list possible_verdicts(const struct traits *traits)
{
    return traits->of[TRAIT_VERDICT]
               ? (name_list){.items = (const char **)&traits->of[TRAIT_VERDICT], .count = 1}
               : traits->alternatives;
}

static bool exclude_each_other(name_list a, name_list b)
{
    return a.count && b.count && !overlap(&a, &b);
}

bool traits_may_share_verdict(const struct traits *a, const struct traits *b)
{
    return !exclude_each_other(possible_verdicts(a), possible_verdicts(b));
}

static bool only_one_shows(enum trait trait, const struct traits *a, const struct traits *b)
{
    return !a->of[trait] != !b->of[trait];
}

/*
 * A report of release 1.0 or 1.1 shows no waits. Its launch is then all that can tell its hang from
 * another hang of the same kernel.
 */
static bool may_be_another_hang(const struct traits *a, const struct traits *b)
{
    return only_one_shows(TRAIT_WAITS, a, b) && a->launch.text[0] && b->launch.text[0] &&
           !traits_launch_alike(a, b);
}

/* Adding a parameter is ordinary work, so parameters count only where the files cannot. */
static const char *differing_trait(const struct traits *a, const struct traits *b)
{
    static const char *const words[TRAIT_COUNT] = {
        [TRAIT_FILE] = "source file",
        [TRAIT_PARAMETERS] = "parameters",
        [TRAIT_ASSERT] = "assert",
        [TRAIT_VERDICT] = "cause",
        [TRAIT_POINTER] = "pointer",
        [TRAIT_WAITS] = "kinds of wait",
        [TRAIT_WAITS_IN] = "waiting functions",
        [TRAIT_MBARRIER] = "mbarrier's state",
        [TRAIT_COLLECTIVE] = "collective",
    };
    const bool have_files = a->of[TRAIT_FILE] && b->of[TRAIT_FILE];
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (a->of[trait] && b->of[trait] && strcmp(a->of[trait], b->of[trait]) != 0 &&
            !(trait == TRAIT_PARAMETERS && have_files))
            return words[trait];
    return NULL;
}

static const char *difference_without_cause(const struct traits *a, const struct traits *b)
{
    if (!traits_may_share_verdict(a, b))
        return "cause";
    if (may_be_another_hang(a, b))
        return "launch size";
    if (!exclude_each_other(a->circumstances, b->circumstances))
        return NULL;
    if (only_one_shows(TRAIT_MBARRIER, a, b))
        return "block size";
    return only_one_shows(TRAIT_VERDICT, a, b) ? "kind of access" : NULL;
}

const char *traits_difference(const struct traits *a, const struct traits *b)
{
    return differing_trait(a, b) ?: difference_without_cause(a, b);
}

bool traits_agree(const struct traits *a, const struct traits *b)
{
    return a->is_unidentified == b->is_unidentified && !traits_difference(a, b) &&
           (overlap(&a->signatures, &b->signatures) || overlap(&a->signatures, &b->if_inlined) ||
            overlap(&a->if_inlined, &b->signatures));
}

unsigned traits_shared(const struct traits *a, const struct traits *b)
{
    unsigned count = 0;
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        count += a->of[trait] && b->of[trait];
    return count;
}

struct error *traits_learn(struct traits *traits, const struct traits *other,
                           struct string_pool *pool)
{
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++) {
        traits->of[trait] = traits->of[trait] ?: other->of[trait];
        TRY(string_pool_adopt(pool, &traits->of[trait]));
    }
    if (other->launch.text[0])
        traits->launch = other->launch;
    traits->is_unidentified = other->is_unidentified;
    TRY(names_add_all(&traits->alternatives, &other->alternatives, SIZE_MAX, pool));
    TRY(names_add_all(&traits->circumstances, &other->circumstances, SIZE_MAX, pool));
    TRY(names_add_all(&traits->signatures, &other->signatures, SIZE_MAX, pool));
    return names_add_all(&traits->if_inlined, &other->if_inlined, SIZE_MAX, pool);
}

void traits_emit(struct buffer *out, const struct traits *traits)
{
    emit_object(out, "traits");
    names_emit(out, "signatures", &traits->signatures);
    names_emit(out, "if_inlined", &traits->if_inlined);
    emit_bool(out, "identified", !traits->is_unidentified);
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        emit_string(out, trait_names[trait], traits->of[trait]);
    names_emit(out, "alternatives", &traits->alternatives);
    names_emit(out, "circumstances", &traits->circumstances);
    emit_nonempty(out, "launch", traits->launch.text);
    emit_object_end(out);
}
