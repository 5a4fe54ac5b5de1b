#include "triage/names.h"

#include "base/emit.h"

bool names_have(const name_list *names, const char *name)
{
    VECTOR_EACH (other, names)
        if (strcmp(*other, name) == 0)
            return true;
    return false;
}

struct error *names_add(name_list *names, const char *name, size_t most, struct string_pool *pool)
{
    if (!name || !*name || names_have(names, name))
        return NULL;
    TRY(string_pool_adopt(pool, &name));
    TRY(VECTOR_PUSH(names, name));
    if (names->count > most)
        memmove(names->items, names->items + 1, --names->count * sizeof *names->items);
    return NULL;
}

struct error *names_add_all(name_list *names, const name_list *from, size_t most,
                            struct string_pool *pool)
{
    VECTOR_EACH (name, from)
        TRY(names_add(names, *name, most, pool));
    return NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void names_sort(name_list *names)
{
    VECTOR_SORT(names, compare_names);
}

void names_print(struct buffer *out, const name_list *names)
{
    VECTOR_EACH (name, names)
        buffer_printf(out, "%s%s", name == names->items ? "" : ", ", *name);
}

void names_emit(struct buffer *out, const char *key, const name_list *names)
{
    emit_array(out, key);
    VECTOR_EACH (name, names)
        emit_string(out, NULL, *name);
    emit_array_end(out);
}
