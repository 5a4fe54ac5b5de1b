#include "run/ci.h"

#include "base/limits.h"

/* Jenkins comes last, because other systems' scripts use its plain names too. */
static const struct {
    const char *commit, *run;
} systems[] = {
    {"GITHUB_SHA", "GITHUB_RUN_ID"},
    {"CI_COMMIT_SHA", "CI_PIPELINE_ID"}, /* GitLab */
    {"BUILDKITE_COMMIT", "BUILDKITE_BUILD_NUMBER"},
    {"CIRCLE_SHA1", "CIRCLE_BUILD_NUM"},
    {"BUILD_SOURCEVERSION", "BUILD_BUILDID"}, /* Azure Pipelines */
    {"GIT_COMMIT", "BUILD_NUMBER"},           /* Jenkins */
};

/* Buildkite gives "HEAD" for a scheduled build, which names no commit. */
static struct error *add_unless_set(label_list *labels, const char *key, const char *variable)
{
    const char *value = getenv(variable);
    if (!value || labels_get(labels, key) || strlen(value) > LIMIT_LABEL_VALUE ||
        strcmp(value, "HEAD") == 0)
        return NULL;
    return labels_set(labels, key, value);
}

struct error *ci_add_labels(label_list *labels)
{
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        TRY(add_unless_set(labels, "commit", systems[i].commit));
        TRY(add_unless_set(labels, "run", systems[i].run));
    }
    return NULL;
}
