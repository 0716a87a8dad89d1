#include "cmd/arguments.h"

#include "vm/base/error.h"
#include "vm/base/log_file.h"
#include "vm/base/options.h"
#include "vm/base/os.h"
#include "vm/diag/inspect/inspect.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>

#define SPACES " \t\r\n" /* what separates the words of CLIVM_OPTIONS */

/* A value that starts with a bracket may be left out. The words between bars are numbered in their order. */
/* clang-format off */
#define OPTIONS(X) \
    X(CLASS_LIBRARY,  "class-library",  "=DIR",                      "use this .NET installation, or folder of CoreLib") \
    X(TIER,           "tier",           "=auto|baseline|optimized",  "when methods are optimized: once hot, never, or at once") \
    X(GC,             "gc",             "=background|blocking",      "whether the collector marks while the program runs") \
    X(GC_WORKERS,     "gc-workers",     "=N",                        "how many threads share a collection's work") \
    X(HEAP_LIMIT,     "heap-limit",     "=SIZE",                     "hard limit of the heap") \
    X(CODE_LIMIT,     "code-limit",     "=SIZE",                     "size at which compiled code is pitched") \
    X(JIT_STATS,      "jit-stats",      "[=text|json]",              "at exit, report what was compiled") \
    X(GC_STATS,       "gc-stats",       "[=text|json]",              "at exit, report collections and memory") \
    X(DUMP,           "dump",           "=il,ir,asm",                "show methods as they are compiled") \
    X(METHOD,         "method",         "=GLOB",                     "dump only the methods that match") \
    X(REPORT,         "report",         "=FILE",                     "write reports and dumps here, not to standard error") \
    X(PERF_MAP,       "perf-map",       "",                          "write /tmp/perf-PID.map, for perf") \
    X(PROFILE,        "profile",        "=cpu|alloc",                "at exit, report where the time or the memory went") \
    X(DEBUG,          "debug",          "",                          "keep APP's methods ready for a debugger, or for gdb") \
    X(VERIFY,         "verify",         "",                          "load and compile all of APP, list its faults, run nothing") \
    X(STRESS,         "stress",         "=gc,tier,pitch,deopt",      "collect, optimize, pitch or deoptimize far more often") \
    X(DISABLE_PASS,   "disable-pass",   "=LIST",                     "leave out these passes of the optimizer") \
    X(OPTIMIZE_FIRST, "optimize-first", "=N",                        "optimize only the first N methods") \
    X(MAKE_IMAGE,     "make-image",     "[=program|library]",        "run APP, and keep its code as a native image") \
    X(CACHE_LIMIT,    "cache-limit",    "=SIZE",                     "size to which the cache is trimmed; 512m by default") \
    X(NO_IMAGES,      "no-images",      "",                          "use no native image, and neither read nor fill the cache") \
    X(IMAGE,          "image",          "=FILE",                     "where --make-image writes, or a run reads, APP's image") \
    X(FILL_CACHE,     "fill-cache",     "[=now|background]",         "wait until the cache has what earlier runs left for it") \
    X(CLEAR_CACHE,    "clear-cache",    "",                          "delete what clivm keeps in the user's cache") \
    X(INSPECT,        "inspect",        "=heap|stacks|cpu",          "look into the running process PID, or a saved report") \
    X(SINCE,          "since",          "=FILE",                     "show how the heap has changed from that report's") \
    X(SECONDS,        "seconds",        "=N",                        "how long --inspect=cpu samples; otherwise 5") \
    X(SERVE,          "serve",          "=SOCKET",                   "be a launcher, which keeps a process ready") \
    X(CONNECT,        "connect",        "=SOCKET",                   "start APP through that launcher") \
    X(NO_CONNECT,     "no-connect",     "",                          "start APP here, whatever CLIVM_OPTIONS says") \
    X(DEBUG_ADAPTER,  "debug-adapter",  "",                          "be an editor's debugger, on standard input and output") \
    X(DEBUG_CLIENT,   "debug-client",   "=FD",                       "--debug, and wait for the adapter on this descriptor") \
    X(PACK,           "pack",           "=OUT",                      "write one executable with APP and all that it needs") \
    X(PACK_WITH,      "pack-with",      "=LIST",                     "also pack these assemblies and native libraries") \
    X(PACK_EXTRACT,   "pack-extract",   "",                          "make OUT run from files in the user's cache") \
    X(COPY_LIBRARY,   "copy-library",   "=DIR",                      "copy the class library, without ReadyToRun code") \
    X(CHECK_LIBRARY,  "check-library",  "=DIR",                      "list how that class library differs from what clivm knows") \
    X(WITH,           "with",           "",                          "run COMMAND, and every .NET process below it on clivm") \
    X(MAKE_ROOT,      "make-root",      "=DIR",                      "write a .NET root in which everything runs on clivm") \
    X(RUNTIME_CONFIG, "runtimeconfig",  "=FILE",                     "use this in place of APP.runtimeconfig.json") \
    X(DEPS_FILE,      "depsfile",       "=FILE",                     "use this in place of APP.deps.json") \
    X(MORE_DEPS,      "additional-deps", "=PATHS",                   "also read these deps.json files") \
    X(PROBING_PATH,   "additionalprobingpath", "=DIR",               "also look for packages here") \
    X(ROLL_FORWARD,   "roll-forward",   "=POLICY",                   "which later framework may serve, such as Major") \
    X(FX_VERSION,     "fx-version",     "=VERSION",                  "use exactly this version of the framework") \
    X(HELP,           "help",           "",                          "show this text") \
    X(VERSION,        "version",        "",                          "show the version, the target and the class library")
/* clang-format on */

#define AS_OPTION_ID(id, name, value, help) OPTION_##id,
typedef enum { OPTIONS(AS_OPTION_ID) OPTION_COUNT } OptionId;

#define AS_OPTION_TEXT(id, name, value, help) {name, value, help},
static const struct {
    const char *name, *value, *help;
} option_texts[OPTION_COUNT] = {OPTIONS(AS_OPTION_TEXT)};

/* getopt_long takes a prefix that several options share for the first of them, unless their codes differ. */
enum { FIRST_CODE = 256 };

void arguments_print_help(void)
{
    enum { VALUE_END_COLUMN = 31 };
    (void)puts("Usage: clivm [exec] [OPTION]... APP [ARG]...\n"
               "       clivm [OPTION]... --with COMMAND [ARG]...\n"
               "       clivm --inspect=heap|stacks|cpu [OPTION]... PID|FILE\n"
               "Runs a .NET program. APP is its .dll, its apphost, a tool's shim or a single-file program.\n");
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        (void)printf("  --%s%-*s%s\n", option_texts[id].name, VALUE_END_COLUMN - (int)strlen(option_texts[id].name),
                     option_texts[id].value, option_texts[id].help);
    (void)puts("\nA SIZE may end in k, m or g. CLIVM_OPTIONS holds options that come before these.\n"
               "The exit status is the program's; 134 for an unhandled exception; 125 for a wrong option or no usable\n"
               "class library; 126 if APP is not a runnable assembly; 127 if it does not exist. See clivm(1).");
}

/* The position of a word among those that the option's text lists, or -1 after printing the fault. */
static int32_t choose(OptionId id, const char *word, size_t length)
{
    const char *choices = strchr(option_texts[id].value, '=') + 1;
    int32_t position = 0;
    for (const char *next = choices; isalpha((uint8_t)*next); position++) {
        size_t choice_length = strcspn(next, "|,]");
        if (choice_length == length && strncmp(next, word, length) == 0)
            return position;
        next += choice_length + (next[choice_length] != '\0');
    }
    print_error("--%s cannot be '%.*s'; choose from %.*s", option_texts[id].name, (int)length, word,
                (int)strcspn(choices, "]"), choices);
    return -1;
}

/* Adds a bit for each word of a list. */
static bool choose_several(OptionId id, const char *list, uint32_t *bits)
{
    for (;;) {
        size_t length = strcspn(list, ",");
        int32_t position = choose(id, list, length);
        if (position < 0)
            return false;
        *bits |= 1u << position;
        if (!list[length])
            return true;
        list += length + 1;
    }
}

static bool read_number(const char *text, const char **end, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, (char **)end, 10);
    return isdigit((uint8_t)*text) && errno == 0;
}

static bool read_size(OptionId id, const char *text, uint64_t *size_bytes)
{
    static const char units[] = "kmg";
    const char *end;
    uint64_t number;
    bool is_number = read_number(text, &end, &number);
    const char *unit = *end ? strchr(units, tolower((uint8_t)*end)) : NULL;
    uint32_t shift = unit ? 10 * (uint32_t)(unit - units + 1) : 0;
    *size_bytes = number << shift;
    if (is_number && !end[unit != NULL] && number > 0 && *size_bytes >> shift == number)
        return true;
    print_error("--%s cannot be '%s'; give a size above zero, such as 65536, 512k, 64m or 2g", option_texts[id].name,
                text);
    return false;
}

static bool read_count(OptionId id, const char *text, uint32_t *count)
{
    const char *end;
    uint64_t number;
    if (read_number(text, &end, &number) && !*end && number <= UINT32_MAX) {
        *count = (uint32_t)number;
        return true;
    }
    print_error("--%s cannot be '%s'; give a whole number", option_texts[id].name, text);
    return false;
}

static bool read_seconds(const char *text, uint32_t *seconds)
{
    if (!read_count(OPTION_SECONDS, text, seconds))
        return false;
    if (*seconds == 0 || *seconds > MAX_PROFILE_SECONDS)
        print_error("--seconds cannot be '%s'; give 1 to %d", text, MAX_PROFILE_SECONDS);
    return *seconds > 0 && *seconds <= MAX_PROFILE_SECONDS;
}

static bool set_action(Command *command, Action action, const char *target)
{
    bool is_question = command->action == ACTION_HELP || command->action == ACTION_VERSION;
    if (target && command->target && command->action != action && !is_question) {
        print_error("--with, --inspect, --make-root, --serve, --pack, --copy-library, --check-library and "
                    "--debug-adapter exclude each other; give one of them");
        return false;
    }
    command->action = is_question ? command->action : action;
    command->target = target;
    return true;
}

static bool affects_code(OptionId id)
{
    static const OptionId harmless[] = {OPTION_CLASS_LIBRARY, OPTION_GC,       OPTION_GC_WORKERS, OPTION_HEAP_LIMIT,
                                        OPTION_JIT_STATS,     OPTION_GC_STATS, OPTION_REPORT,     OPTION_CONNECT};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (harmless[i] == id)
            return false;
    return id < OPTION_RUNTIME_CONFIG || id > OPTION_FX_VERSION; /* the host's only choose files */
}

void arguments_append(Text *variable, const char *name, const char *value)
{
    text_format(variable, "%s--%s%s", variable->length ? " " : "", name, *value ? "=" : "");
    for (; *value; value++)
        text_format(variable, "%s%c", strchr(SPACES, *value) ? "\\" : "", *value);
}

/* --report is passed on by itself, since its path must be made absolute. */
static void note_for_other_processes(Command *command, OptionId id, const char *value)
{
    if (id == OPTION_REPORT || id == OPTION_WITH || id == OPTION_MAKE_ROOT)
        return;
    if (id < OPTION_TIER || id > OPTION_NO_IMAGES || id == OPTION_VERIFY) {
        command->own_option = option_texts[id].name;
        return;
    }
    arguments_append(&command->vm_options, option_texts[id].name, value);
}

static void add_probing_path(const char *path)
{
    HostOptions *host = &options.host;
    host->probing_paths = checked_realloc(host->probing_paths, (host->probing_count + 1) * sizeof path);
    host->probing_paths[host->probing_count++] = path;
}

static bool apply(Command *command, OptionId id, const char *value)
{
    int32_t choice = strchr(option_texts[id].value, '|') && *value ? choose(id, value, strlen(value)) : 0;
    command->affects_code |= affects_code(id);
    note_for_other_processes(command, id, value);
    switch (id) {
    case OPTION_CLASS_LIBRARY: options.class_library = value; break;
    case OPTION_TIER: options.tier = TIER_AUTO + choice; break;
    case OPTION_GC: options.gc = GC_MODE_BACKGROUND + choice; break;
    case OPTION_GC_WORKERS: return read_count(id, value, &options.gc_workers);
    case OPTION_HEAP_LIMIT: return read_size(id, value, &options.heap_limit_bytes);
    case OPTION_CODE_LIMIT: return read_size(id, value, &options.code_limit_bytes);
    case OPTION_JIT_STATS: options.jit_stats = REPORT_TEXT + choice; break;
    case OPTION_GC_STATS: options.gc_stats = REPORT_TEXT + choice; break;
    case OPTION_DUMP: return choose_several(id, value, &options.dump);
    case OPTION_METHOD: options.method_glob = value; break;
    case OPTION_REPORT: command->report_path = value; break;
    case OPTION_PERF_MAP: options.perf_map = true; break;
    case OPTION_PROFILE: options.profile = PROFILE_CPU + choice; break;
    case OPTION_DEBUG: options.debug = true; break;
    case OPTION_DEBUG_ADAPTER: return set_action(command, ACTION_DEBUG_ADAPTER, "");
    case OPTION_DEBUG_CLIENT: options.debug = true; return read_count(id, value, &options.debug_client);
    case OPTION_VERIFY: options.verify = true; break;
    case OPTION_STRESS: return choose_several(id, value, &options.stress);
    case OPTION_DISABLE_PASS: options.disabled_passes = value; break;
    case OPTION_OPTIMIZE_FIRST: return read_count(id, value, &options.optimize_limit);
    case OPTION_MAKE_IMAGE: options.make_image = MAKE_PROGRAM_IMAGE + choice; break;
    case OPTION_CACHE_LIMIT: return read_size(id, value, &options.cache_limit_bytes);
    case OPTION_IMAGE: options.image = value; break;
    case OPTION_FILL_CACHE:
        command->fills_in_background = choice == 1;
        return choice >= 0 && set_action(command, ACTION_FILL_CACHE, "");
    case OPTION_CLEAR_CACHE: return set_action(command, ACTION_CLEAR_CACHE, "");
    case OPTION_NO_IMAGES: options.no_images = true; break;
    case OPTION_INSPECT:
        command->inspected = INSPECT_HEAP + choice;
        return choice >= 0 && set_action(command, ACTION_INSPECT, "");
    case OPTION_SINCE: command->since = value; break;
    case OPTION_SECONDS: return read_seconds(value, &command->seconds);
    case OPTION_SERVE: return set_action(command, ACTION_SERVE, value);
    case OPTION_CONNECT: command->launcher = value; break;
    case OPTION_NO_CONNECT: command->stays_local = true; break;
    case OPTION_PACK: return set_action(command, ACTION_PACK, value);
    case OPTION_PACK_WITH: command->pack_with = value; break;
    case OPTION_PACK_EXTRACT: command->pack_extract = true; break;
    case OPTION_COPY_LIBRARY: return set_action(command, ACTION_COPY_LIBRARY, value);
    case OPTION_CHECK_LIBRARY: return set_action(command, ACTION_CHECK_LIBRARY, value);
    case OPTION_WITH: return set_action(command, ACTION_WITH, "");
    case OPTION_MAKE_ROOT: return set_action(command, ACTION_MAKE_ROOT, value);
    case OPTION_RUNTIME_CONFIG: options.host.runtime_config = value; break;
    case OPTION_DEPS_FILE: options.host.deps_file = value; break;
    case OPTION_MORE_DEPS: options.host.additional_deps = value; break;
    case OPTION_PROBING_PATH: add_probing_path(value); break;
    case OPTION_ROLL_FORWARD: options.host.roll_forward = value; break;
    case OPTION_FX_VERSION: options.host.fx_version = value; break;
    case OPTION_HELP: return set_action(command, ACTION_HELP, NULL);
    case OPTION_VERSION: return set_action(command, ACTION_VERSION, NULL);
    case OPTION_COUNT: UNREACHABLE();
    }
    return choice >= 0;
}

static void list_options(struct option *known)
{
    for (int count = 0; count < OPTION_COUNT; count++) {
        char first = option_texts[count].value[0];
        int has_value = first == '=' ? required_argument : first == '[' ? optional_argument : no_argument;
        known[count] = (struct option){option_texts[count].name, has_value, NULL, FIRST_CODE + count};
    }
}

/* Returns the index of the first word that is no option, or -1 after printing the fault. */
static int parse_words(Command *command, int argc, char **argv, const char *where)
{
    struct option known[OPTION_COUNT + 1] = {0};
    list_options(known);
    opterr = 0;
    optind = 0; /* starts afresh */
    for (int at = 1, code; (code = getopt_long(argc, argv, "+:h", known, NULL)) != -1; at = optind) {
        bool is_refused = code == ':' || code == '?';
        int id = code == 'h' ? OPTION_HELP : (is_refused ? optopt : code) - FIRST_CODE;
        if (id < 0)
            print_error("unknown option '%s'%s; see clivm --help", argv[at], where);
        else if (code == '?')
            print_error("--%s takes no value; leave out the '=' and what follows", known[id].name);
        else if (code == ':' || (optarg && !*optarg))
            print_error("--%s needs a value; write --%s%s", known[id].name, known[id].name, option_texts[id].value);
        else if (apply(command, (OptionId)id, optarg ? optarg : ""))
            continue;
        return -1;
    }
    return optind;
}

/* Cuts the next word out of `*rest`, or returns NULL. White space ends a word, unless a backslash comes before it. */
static char *cut_word(char **rest)
{
    char *word = *rest + strspn(*rest, SPACES), *from = word, *to = word;
    for (; *from && !strchr(SPACES, *from); from++) {
        from += from[0] == '\\' && from[1] && strchr(SPACES, from[1]);
        *to++ = *from;
    }
    *rest = from + (*from != '\0');
    *to = '\0';
    return to == word ? NULL : word;
}

/* Its words stay allocated, because `options` points into them. */
bool arguments_parse_text(Command *command, const char *variable)
{
    *command = (Command){.action = ACTION_RUN};
    options_reset();
    static char *text;
    if (!variable)
        return true;
    free(text);
    text = checked_strdup(variable);
    char **words = checked_calloc(strlen(text) + 2, sizeof *words), *rest = text;
    int count = 0;
    words[count++] = "clivm";
    for (char *word; (word = cut_word(&rest));)
        words[count++] = word;
    int end = parse_words(command, count, words, " in CLIVM_OPTIONS");
    if (end >= 0 && end < count)
        print_error("CLIVM_OPTIONS holds '%s', which is no option; keep only options there", words[end]);
    free(words);
    command->own_option = NULL;
    return end == count;
}

bool arguments_parse_environment(Command *command)
{
    return arguments_parse_text(command, getenv("CLIVM_OPTIONS"));
}

/* `exec` means nothing, and options may stand on either side of it. The result is as parse_words'. */
static int parse_command_line(Command *command, int argc, char **argv)
{
    int end = parse_words(command, argc, argv, "");
    if (end < 0 || end >= argc || command->action == ACTION_WITH || !string_equals(argv[end], "exec"))
        return end;
    int more = parse_words(command, argc - end, argv + end, "");
    return more < 0 ? more : end + more;
}

bool arguments_is_host_word(const char *word)
{
    if (strncmp(word, "--", 2) != 0)
        return string_equals(word, "exec");
    size_t length = strcspn(word + 2, "=");
    for (OptionId id = 0; id < OPTION_COUNT; id++)
        if (strlen(option_texts[id].name) == length && strncmp(option_texts[id].name, word + 2, length) == 0)
            return true;
    return false;
}

/* No program takes the words after the subject, so options may stand there too. A report that CLIVM_OPTIONS names is
 * that of programs, and must not be overwritten. */
static bool parse_inspection(Command *command, int argc, char **argv, const char *programs_report)
{
    int subject = command->program_index;
    int more = subject < argc ? parse_words(command, argc - subject, argv + subject, "") : 0;
    command->report_path = command->report_path == programs_report ? NULL : command->report_path;
    if (more < 0)
        return false;
    if (subject >= argc)
        print_error("no process given; write clivm --inspect=KIND PID");
    else if (subject + more < argc)
        print_error("'%s' has no meaning here; give one process or file, and an earlier report with --since",
                    argv[subject + more]);
    else
        return true;
    return false;
}

bool arguments_parse(int argc, char **argv, Command *command)
{
    if (!arguments_parse_environment(command))
        return false;
    const char *programs_report = command->report_path;
    command->program_index = parse_command_line(command, argc, argv);
    if (command->program_index < 0 ||
        (command->action == ACTION_INSPECT && !parse_inspection(command, argc, argv, programs_report)))
        return false;
    Action action = command->action;
    if (action == ACTION_HELP || action == ACTION_VERSION)
        return true;
    /* A program that is packed gets its arguments when it runs. */
    int first_unused = action == ACTION_RUN || action == ACTION_WITH || action == ACTION_INSPECT
                           ? argc
                           : command->program_index + (action == ACTION_PACK);
    if (command->program_index >= argc && (action == ACTION_RUN || action == ACTION_PACK))
        print_error("no program given; write clivm [OPTION]... APP.dll [ARG]..., or see clivm --help");
    else if (command->program_index >= argc && action == ACTION_WITH)
        print_error("no command given; write clivm --with COMMAND [ARG]..., such as clivm --with dotnet test");
    else if (command->own_option && (action == ACTION_WITH || (action == ACTION_MAKE_ROOT &&
                                                               !string_equals(command->own_option, "class-library"))))
        print_error("--%s cannot be passed on to other processes; leave it out", command->own_option);
    else if (command->since && (action != ACTION_INSPECT || command->inspected != INSPECT_HEAP))
        print_error("--since compares two heaps; give --inspect=heap too");
    else if (command->seconds && (action != ACTION_INSPECT || command->inspected != INSPECT_CPU))
        print_error("--seconds is the length of a profile; give --inspect=cpu too");
    else if (first_unused < argc)
        print_error("'%s' has no meaning here, since no program runs; leave it out", argv[first_unused]);
    else if ((command->pack_with || command->pack_extract) && action != ACTION_PACK)
        print_error("--pack-%s changes what --pack writes; give --pack=OUT too",
                    command->pack_with ? "with" : "extract");
    else if (options.make_image && (!options_allow_images() || options.debug))
        print_error(
            "--make-image keeps the code of an ordinary run; leave out --tier, and the options that inspect code");
    else
        return true;
    return false;
}

bool arguments_open_report(const Command *command)
{
    options.report_path = command->report_path;
    int flags = command->shares_report ? O_APPEND : O_TRUNC | O_APPEND;
    options.report = command->report_path ? log_file_open(command->report_path, flags, 0666) : stderr;
    if (!options.report) {
        print_error("%s: %s; give --report a file that can be written", command->report_path, strerror(errno));
        return false;
    }
    return true;
}
