#include "loader/config.h"

#include "loader/json.h"
#include "vm/base/path.h"

#include <float.h>
#include <stdlib.h>
#include <strings.h>

static bool read_number(const char **text, uint32_t *number)
{
    size_t digits = strspn(*text, "0123456789");
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        *number = *number * 10 + (uint32_t)(**text - '0');
    return digits > 0 && digits < 10;
}

bool framework_version_parse(const char *text, FrameworkVersion *version)
{
    if (!read_number(&text, &version->major) || *text++ != '.' || !read_number(&text, &version->minor) ||
        *text++ != '.' || !read_number(&text, &version->patch))
        return false;
    version->is_preview = *text == '-';
    return *text == '\0' || *text == '-' || *text == '+';
}

int32_t framework_version_compare(FrameworkVersion a, FrameworkVersion b)
{
    if (a.major != b.major)
        return a.major < b.major ? -1 : 1;
    if (a.minor != b.minor)
        return a.minor < b.minor ? -1 : 1;
    if (a.patch != b.patch)
        return a.patch < b.patch ? -1 : 1;
    return b.is_preview - a.is_preview;
}

/* .NET has had no minor versions since 3.1, so Minor and LatestMinor choose the same framework. */
RollForward roll_forward_parse(const char *text)
{
    static const struct {
        char name[12];
        RollForward policy;
    } policies[] = {{"Disable", ROLL_DISABLE},   {"LatestPatch", ROLL_PATCH}, {"Minor", ROLL_MINOR},
                    {"LatestMinor", ROLL_MINOR}, {"Major", ROLL_MAJOR},       {"LatestMajor", ROLL_LATEST_MAJOR}};
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        if (strcasecmp(text, policies[i].name) == 0)
            return policies[i].policy;
    return ROLL_UNSTATED;
}

const char *config_property(const RuntimeConfig *config, const char *name)
{
    for (uint32_t i = 0; i < config->properties.count; i++)
        if (string_equals(config->properties.items[i].name, name))
            return config->properties.items[i].value;
    return NULL;
}

bool config_is_true(const RuntimeConfig *config, const char *name)
{
    const char *value = config_property(config, name);
    return value && strcasecmp(value, "true") == 0;
}

/* Leaves alone what the object does not state. */
static bool read_roll_forward(const json_t *object, FrameworkRequest *request, Error *err)
{
    const json_t *older_form = json_object_get(object, "rollForwardOnNoCandidateFx");
    if (json_is_integer(older_form)) {
        json_int_t reach = json_integer_value(older_form);
        request->roll_forward = reach == 0 ? ROLL_PATCH : reach == 1 ? ROLL_MINOR : ROLL_MAJOR;
    }
    const json_t *patches = json_object_get(object, "applyPatches");
    if (json_is_boolean(patches))
        request->shuns_patches = json_is_false(patches);
    const json_t *stated = json_object_get(object, "rollForward");
    if (!stated)
        return true;
    if (patches)
        return error_set(err, ERR_FILE_LOAD, "%s: \"rollForward\" and \"applyPatches\" exclude each other; keep one",
                         request->source);
    request->roll_forward = json_is_string(stated) ? roll_forward_parse(json_string_value(stated)) : ROLL_UNSTATED;
    return request->roll_forward != ROLL_UNSTATED ||
           error_set(err, ERR_FILE_LOAD, "%s: \"rollForward\" must be " ROLL_FORWARD_CHOICES, request->source);
}

static bool read_framework(RuntimeConfig *config, const json_t *framework, FrameworkRequest request, Error *err)
{
    const char *name = json_member_string(framework, "name"), *version = json_member_string(framework, "version");
    if (!name || !*name || strchr(name, '/'))
        return error_set(err, ERR_FILE_LOAD, "%s: a framework needs a \"name\", such as \"Microsoft.NETCore.App\"",
                         request.source);
    if (!version || !framework_version_parse(version, &request.version))
        return error_set(err, ERR_FILE_LOAD,
                         "%s: the framework %s needs a \"version\" of three numbers, such as \"10.0.0\"",
                         request.source, name);
    if (!read_roll_forward(framework, &request, err))
        return false;
    request.name = arena_string(config->arena, name);
    VECTOR_PUSH(config->arena, config->frameworks, request);
    return true;
}

/* As JSON, and a real number with the fewest digits that give it back. The result is malloc'ed. */
static char *print_value(const json_t *value)
{
    for (uint32_t digits = DBL_DIG;; digits++) {
        char *printed = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(digits));
        if (!printed || !json_is_real(value) || digits == DBL_DECIMAL_DIG ||
            strtod(printed, NULL) == json_real_value(value))
            return printed;
        free(printed);
    }
}

static void read_properties(RuntimeConfig *config, json_t *properties)
{
    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        if (config_property(config, name))
            continue;
        char *printed = json_is_string(value) ? NULL : print_value(value);
        const char *text = printed ? printed : json_string_value(value);
        Property property = {arena_string(config->arena, name), arena_string(config->arena, text ? text : "")};
        VECTOR_PUSH(config->arena, config->properties, property);
        free(printed);
    }
}

static void add_probing_folder(RuntimeConfig *config, const json_t *folder)
{
    if (json_is_string(folder))
        VECTOR_PUSH(config->arena, config->probing_folders, arena_string(config->arena, json_string_value(folder)));
}

static bool read_options(RuntimeConfig *config, const json_t *root, const char *path, Error *err)
{
    const json_t *options = json_object_get(root, "runtimeOptions");
    json_t *properties = json_object_get(options, "configProperties");
    const json_t *framework = json_object_get(options, "framework");
    const json_t *frameworks = json_object_get(options, "frameworks");
    const json_t *probing = json_object_get(options, "additionalProbingPaths");
    if (options && !json_is_object(options) && !json_is_null(options))
        return error_set(err, ERR_FILE_LOAD, "%s: \"runtimeOptions\" must be an object", path);
    if (properties && !json_is_object(properties) && !json_is_null(properties))
        return error_set(err, ERR_FILE_LOAD, "%s: \"configProperties\" must be an object", path);
    if (frameworks && !json_is_array(frameworks))
        return error_set(err, ERR_FILE_LOAD, "%s: \"frameworks\" must be an array", path);

    const char *target_framework = json_member_string(options, "tfm");
    if (target_framework && !config->target_framework)
        config->target_framework = arena_string(config->arena, target_framework);
    read_properties(config, properties);
    add_probing_folder(config, probing);
    for (size_t i = 0; i < json_array_size(probing); i++)
        add_probing_folder(config, json_array_get(probing, i));

    FrameworkRequest request = {.source = arena_string(config->arena, path)};
    if (!read_roll_forward(options, &request, err))
        return false;
    if (framework && !read_framework(config, framework, request, err))
        return false;
    for (size_t i = 0; i < json_array_size(frameworks); i++)
        if (!read_framework(config, json_array_get(frameworks, i), request, err))
            return false;
    return true;
}

bool config_read(RuntimeConfig *config, const char *path, Error *err)
{
    json_t *root;
    bool ok = json_read_file(path, &root, err) && (!root || read_options(config, root, path, err));
    json_decref(root);
    return ok;
}
