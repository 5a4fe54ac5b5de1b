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
}

/* Adding a parameter is ordinary work, so parameters count only where the files cannot. */
enum trait traits_difference(const struct traits *a, const struct traits *b)
{
    const bool have_files = a->of[TRAIT_FILE] && b->of[TRAIT_FILE];
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (a->of[trait] && b->of[trait] && strcmp(a->of[trait], b->of[trait]) != 0 &&
            !(trait == TRAIT_PARAMETERS && have_files))
            return trait;
    return TRAIT_COUNT;
}

static bool overlap(const name_list *a, const name_list *b)
{
    VECTOR_EACH (name, a)
        if (names_have(b, *name))
            return true;
    return false;
}

/*
 * A report of release 1.0 or 1.1 shows no waits. Its launch is then all that can tell its hang from
 * another hang of the same kernel.
 */
static bool may_be_another_hang(const struct traits *a, const struct traits *b)
{
    return !a->of[TRAIT_WAITS] != !b->of[TRAIT_WAITS] && a->launch.text[0] && b->launch.text[0] &&
           !traits_launch_alike(a, b);
}

bool traits_agree(const struct traits *a, const struct traits *b)
{
    return a->is_unidentified == b->is_unidentified && traits_difference(a, b) == TRAIT_COUNT &&
           !may_be_another_hang(a, b) &&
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
    emit_nonempty(out, "launch", traits->launch.text);
    emit_object_end(out);
}
