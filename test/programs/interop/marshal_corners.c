/* Native side of marshal_corners.cs. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct { int32_t flag; float x; double y; } Mixed;
typedef struct { float v[3]; } Triple;
typedef struct { char *name; int32_t (*step)(int32_t); uint16_t wide[4]; double when; int32_t flags[2]; } Record;

intptr_t same(intptr_t value) { return value; }
int32_t first_int(const int32_t *values) { return values[0]; }
void bump(int32_t *values, int32_t count) { while (count--) values[count]++; }
void leave_alone(void *pointer) { (void)pointer; }
int32_t fail_with(int32_t error) { errno = error; return -1; }
double mixed_sum(Mixed m) { return m.flag + m.x + m.y; }
Mixed mixed_make(float x) { return (Mixed){ 7, x, 2 * x }; }
Triple triple_turn(Triple t) { return (Triple){ { t.v[1], t.v[2], t.v[0] } }; }
double add_days(double date, double days) { return date + days; }
int32_t bstr_bytes(const int32_t *text) { return text[-1]; }
void upper_wide(uint16_t *text) { for (; *text; text++) *text &= ~0x20; }
void upper_all(char **words, int32_t count) { while (count--) words[count][0] &= ~0x20; }
void make_text(char **text) { *text = strdup("made"); }

int32_t record_use(Record *r)
{
    r->wide[0] = 'W';
    r->when += 1;
    r->flags[1] = 5;
    return r->step((int32_t)strlen(r->name));
}

int32_t call_with_text(char *(*callback)(const char *, char **))
{
    char *changed = strdup("old"), *result = callback("in", &changed);
    int32_t lengths = (int32_t)(100 * strlen(result) + strlen(changed));
    free(result);
    free(changed);
    return lengths;
}

double call_with_struct(Mixed (*callback)(Mixed, int32_t *, int32_t))
{
    int32_t cells[2] = { 1, 2 };
    return mixed_sum(callback((Mixed){ 3, 0.5f, 4 }, cells, 2)) + 1000 * cells[1];
}
