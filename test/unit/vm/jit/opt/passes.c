/* Runs passes on the IR in cases/NAME.ir, and compares what comes out. A file is a series of cases, each of them
 *
 *     # What it shows.
 *     run: PASS PASS...
 *     the IR
 *
 *     gives:
 *     the IR after those passes, or the word "same"
 *
 * The cases are written for 64-bit words. Those for one back end are in a folder with its name. */
#include <glob.h>
#include <stdio.h>

#include "test/unit/harness.h"
#include "test/unit/vm/jit/opt/ir_text.h"

#define AS_ENTRY(name) {#name, name},
static const struct {
    const char *name;
    bool (*run)(Jit *);
} passes[] = {OPTIMIZER_PASSES(AS_ENTRY)};

static glob_t files;

static char *read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    char *text = NULL;
    size_t size = 0;
    ck_assert_int_gt(getdelim(&text, &size, '\0', file), 0);
    (void)fclose(file);
    return text;
}

static bool names_pass(const char *names, const char *pass)
{
    return strcspn(names, " \n") == strlen(pass) && strncmp(names, pass, strlen(pass)) == 0;
}

static void run_passes(Jit *jit, const char *names)
{
    for (; *names == ' '; names += strcspn(names, " \n")) {
        names++;
        if (names_pass(names, "lay_out_blocks")) {
            lay_out_blocks(jit);
            continue;
        }
        if (names_pass(names, "spill_across_handlers")) {
            spill_across_handlers(jit);
            verify_graph(jit, "spill_across_handlers");
            continue;
        }
        uint32_t i = 0;
        while (i < COUNT_OF(passes) && !names_pass(names, passes[i].name))
            i++;
        ck_assert_msg(i < COUNT_OF(passes), "no such pass: %.30s", names);
        passes[i].run(jit);
        verify_graph(jit, passes[i].name);
    }
}

static void check_case(const char *path, const char *text, const char *run)
{
    const char *input = strchr(run, '\n') + 1, *expected = strstr(input, "\ngives:\n");
    ck_assert_ptr_nonnull(expected);
    expected += strlen("\ngives:\n");
    const char *end = strstr(expected, "\n\n");
    size_t length = end ? (size_t)(end + 1 - expected) : strlen(expected);

    Jit jit = {.optimizing = true, .is_osr = true}, untouched = jit;
    Text actual = {0}, wanted = {0};
    ir_parse(&jit, input);
    if (!names_pass(run + strlen("run: "), "spill_across_handlers")) /* whose input breaks an invariant */
        verify_graph(&jit, "parsing");
    run_passes(&jit, run + strlen("run:"));
    ir_print_plainly(&actual, &jit);
    if (strncmp(expected, "same\n", strlen("same\n")) == 0) {
        ir_parse(&untouched, input);
        graph_order(&untouched);
        ir_print_plainly(&wanted, &untouched);
    } else {
        text_add_bytes(&wanted, expected, length);
    }
    uint32_t line = 1;
    for (; text < run; text++)
        line += *text == '\n';
    EXPECT(string_equals(text_string(&actual), text_string(&wanted)), "%s:%u gives:\n%s", path, line,
           text_string(&actual));
    text_free(&actual);
    text_free(&wanted);
    arena_free(&jit.arena);
    arena_free(&untouched.arena);
}

START_TEST(cases_give_what_they_say)
{
    char *text = read_file(files.gl_pathv[_i]);
    uint32_t count = 0;
    for (const char *run = text; (run = strstr(run, "\nrun:")); count++)
        check_case(files.gl_pathv[_i], text, ++run);
    ck_assert_uint_gt(count, 0);
    free(text);
}
END_TEST

int main(void)
{
    if (glob("test/unit/vm/jit/opt/cases/*.ir", 0, NULL, &files) != 0)
        fatal("no cases: run this from the top of the source tree");
    (void)glob("test/unit/vm/jit/opt/cases/" TARGET_NAME "/*.ir", GLOB_APPEND, NULL, &files);
    TCase *tests = tcase_create("passes");
    tcase_add_loop_test(tests, cases_give_what_they_say, 0, POINTER_SIZE == 8 ? (int)files.gl_pathc : 0);
    int status = run_case("optimizer passes", tests);
    globfree(&files);
    return status;
}
