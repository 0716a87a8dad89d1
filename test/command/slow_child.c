/* Preloaded, this stops the child of a fork before any of clivm's handlers runs in it. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>

static void stop(void)
{
    (void)raise(SIGSTOP);
}

__attribute__((constructor)) static void install(void)
{
    pthread_atfork(NULL, NULL, stop);
}
