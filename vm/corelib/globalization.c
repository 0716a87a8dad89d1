/* vm/corelib/globalization.c - chooses invariant mode where ICU is missing. The class library would abort. */
#include "vm/corelib/imports.h"
#include "vm/runtime/icu.h"

#define SETTING(name) \
    CORELIB_STATIC(bool, "System.Globalization", "GlobalizationMode+Settings", "<" name ">k__BackingField")
#define LITERAL(units) ((uintptr_t)string_literal(units, COUNT_OF(units) - 1))

/* Called last in the static constructor of the settings, so no other thread has read them yet. */
static int32_t load_icu(void)
{
    if (icu_request() || exception_is_pending())
        return true;
    SETTING("Invariant") = true;
    uintptr_t predefined_only;
    const uintptr_t args[] = {LITERAL(u"System.Globalization.PredefinedCulturesOnly"),
                              LITERAL(u"DOTNET_SYSTEM_GLOBALIZATION_PREDEFINED_CULTURES_ONLY"), true};
    if (call_words(CORELIB_METHOD("System", "AppContextConfigHelper", "GetBooleanConfig", 3), &predefined_only, args))
        SETTING("PredefinedCulturesOnly") = (uint8_t)predefined_only;
    return true;
}

REPLACEMENTS(globalization, {"GlobalizationMode::LoadICU", load_icu, 0, 0});
