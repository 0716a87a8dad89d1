/* vm/corelib/system/globalization.c - chooses invariant mode where ICU is missing. The class library would abort.
 * It also spares ICU the two questions that nearly every program asks, where their answers are fixed. */
#include "vm/corelib/qcall.h"
#include "vm/interop/icu.h"
#include "vm/interop/library.h"
#include "vm/runtime/literals.h"
#include "vm/types/known.h"

#include <locale.h>
#include <stdlib.h>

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

/* Loads ICU. NULL with an exception pending. */
static void *shim_function(const char *name)
{
    void *shim = library_find(corelib, ICU_SHIM_NAME, (SearchPath){0}, true);
    void *function = shim && icu_complete(shim) ? library_symbol(shim, name) : NULL;
    if (!function && !exception_is_pending())
        throw_kind(ERR_ENTRY_POINT_NOT_FOUND, "The class library's " ICU_SHIM_NAME " has no function '%s'.", name);
    return function;
}

static int32_t answer(uint16_t *buffer, int32_t capacity, const char *text)
{
    bool fits = strlen(text) < (size_t)capacity;
    if (fits)
        utf16_from_utf8(buffer, text, strlen(text) + 1);
    return fits;
}

/* As ICU finds it out. This locale stands for the invariant culture. */
static bool is_locale_posix(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_MESSAGES", "LANG"};
    if (!string_equals(setlocale(LC_MESSAGES, NULL), "C"))
        return false;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name)
            return string_equals(name, "C") || string_equals(name, "POSIX") ||
                   (strncmp(name, "C.", 2) == 0 && !strchr(name, '@'));
    }
    return true;
}

static int32_t get_default_locale_name(uint16_t *buffer, int32_t capacity)
{
    if (is_locale_posix())
        return answer(buffer, capacity, "");
    int32_t (*ask)(uint16_t *, int32_t) = CACHED(void *, shim_function("GlobalizationNative_GetDefaultLocaleName"));
    return ask && ask(buffer, capacity);
}

/* The language of the class library's own messages, whose culture is made for the first exception. */
static bool is_message_language(const String *name)
{
    static const uint16_t usual[] = u"en-US", lowered[] = u"en-us";
    return name && name->length == COUNT_OF(usual) - 1 &&
           (memcmp(name->chars, usual, sizeof usual) == 0 || memcmp(name->chars, lowered, sizeof lowered) == 0);
}

static int32_t get_locale_name(String *name, uint16_t *buffer, int32_t capacity)
{
    if (is_message_language(name))
        return answer(buffer, capacity, "en-US");
    ROOT(name);
    int32_t (*ask)(const uint16_t *, uint16_t *, int32_t) =
        CACHED(void *, shim_function("GlobalizationNative_GetLocaleName"));
    return ask && ask(name ? name->chars : NULL, buffer, capacity);
}

static int32_t get_locale_text(String *name, uint32_t subject, uint16_t *buffer, int32_t capacity, String *language)
{
    enum { TWO_LETTER_COUNTRY = 0x5A };
    if (is_message_language(name) && subject == TWO_LETTER_COUNTRY)
        return answer(buffer, capacity, "US");
    ROOT(name);
    ROOT(language);
    int32_t (*ask)(const uint16_t *, uint32_t, uint16_t *, int32_t, const uint16_t *) =
        CACHED(void *, shim_function("GlobalizationNative_GetLocaleInfoString"));
    return ask && ask(name ? name->chars : NULL, subject, buffer, capacity, language ? language->chars : NULL);
}

/* clang-format off */
ICALLS(globalization,
    {"GlobalizationMode::LoadICU", load_icu, "int ()", ICALL_REPLACES_IL},
    {"Globalization::GetDefaultLocaleName", get_default_locale_name, "bool (char*, int)", ICALL_REPLACES_IL},
    {"Globalization::GetLocaleName", get_locale_name, "bool (string, char*, int)", ICALL_REPLACES_IL},
    {"Globalization::GetLocaleInfoString", get_locale_text,
     "bool (string, uint, char*, int, string)", ICALL_REPLACES_IL});
/* clang-format on */
