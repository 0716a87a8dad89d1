#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
intptr_t bytes_in_use(void) { return mallinfo2().uordblks; }
#else
/* musl's malloc keeps no figures, but maps what it needs: this is the size of the process. */
intptr_t bytes_in_use(void)
{
    long pages = 0;
    FILE *figures = fopen("/proc/self/statm", "r");
    if (!figures || fscanf(figures, "%ld", &pages) != 1)
        abort();
    fclose(figures);
    return pages * 4096;
}
#endif

/* Lends a large string, in an array or a struct of one field, and frees whichever is there afterwards. */
int lend_text(void (*replace)(char **texts))
{
    char *text = memset(calloc(10000, 1), 'x', 9999);
    replace(&text);
    int first = text[0];
    free(text);
    return first;
}

int open_and_fail(intptr_t *handle)
{
    *handle = 5;
    return (int)0x80004005;
}

void open_with_bad_date(double *date, intptr_t *handle)
{
    *date = 1e300;
    *handle = 6;
}

void replace_block(uint32_t **guid)
{
    free(*guid);
    *guid = calloc(4, sizeof(uint32_t));
    **guid = 7;
}

void fill_in_place(uint32_t **guid) { **guid = 8; }

int exchange_first(int *items)
{
    int old = items[0];
    items[0] = 9;
    return old;
}
