#include "analysis/result/roles.h"

#include "analysis/result/library.h"
#include "base/embedded.h"

static int64_t integer_of(const json_t *rule, const char *key)
{
    return json_integer_value(json_object_get(rule, key));
}

/* A list fits if it has an entry for each parameter, and names a role for exactly the pointers. */
static bool list_fits(const json_t *list, const struct params *params)
{
    if (json_array_size(list) != params->list.count)
        return false;
    VECTOR_EACH (param, &params->list)
        if (!param->type || scalar_is_pointer(param->scalar) !=
                                json_is_string(json_array_get(list, param->ordinal)))
            return false;
    return true;
}

static bool struct_fits(const json_t *rule, const struct params *params)
{
    const struct param *param = params_find(params, NULL, (uint64_t)integer_of(rule, "param"));
    const json_t *size = json_object_get(rule, "size");
    if (!param || (size && (param->size < json_integer_value(json_array_get(size, 0)) ||
                            param->size > json_integer_value(json_array_get(size, 1)))))
        return false;
    return !json_object_get(rule, "types") ||
           (param->type && library_rules_match(rule, "types", param->type));
}

struct error *roles_find(const char *kernel, const struct params *params, struct roles *roles)
{
    *roles = (struct roles){.params = params};
    if (!kernel)
        return NULL;
    TRY(json_parse(embedded_file("roles.json"), &roles->file));
    const json_t *rules = json_object_get(roles->file, "rules");
    for (size_t i = 0; i < json_array_size(rules) && !roles->rule; i++) {
        const json_t *rule = json_array_get(rules, i), *list = json_object_get(rule, "params");
        if (library_rules_match(rule, "kernels", kernel) &&
            !library_rules_match(rule, "except", kernel) &&
            (list ? list_fits(list, params) : struct_fits(rule, params)))
            roles->rule = rule;
    }
    return NULL;
}

void roles_release(struct roles *roles)
{
    json_decref(roles->file);
}

static const char *role_in_struct(const json_t *rule, const struct param *param, int64_t position)
{
    const json_t *places = json_object_get(rule, "at");
    const int64_t span = integer_of(rule, "span") ?: (int64_t)sizeof(uint64_t);
    if (param->ordinal != integer_of(rule, "param") || position % (int64_t)sizeof(uint64_t))
        return NULL;
    return json_member_string(places, short_printf("%" PRId64, position - position % span).text)
               ?: json_member_string(places, short_printf("%" PRId64, position - param->size).text);
}

const char *role_at(const struct roles *roles, uint64_t offset, bool starts_map)
{
    const json_t *rule = roles->rule;
    if (!rule || (json_is_true(json_object_get(rule, "tensor_maps")) && !starts_map))
        return NULL;
    const json_t *list = json_object_get(rule, "params");
    VECTOR_EACH (param, &roles->params->list)
        if (offset - param->offset < param->size)
            return list ? json_string_value(json_array_get(list, param->ordinal))
                        : role_in_struct(rule, param, (int64_t)(offset - param->offset));
    return NULL;
}

bool roles_rule_out(const struct roles *roles, uint64_t offset)
{
    const char *role = role_at(roles, offset, false);
    const char *before = role_at(roles, offset - sizeof(uint64_t), false);
    return integer_of(roles->rule, "span") && (!role || role == before);
}
