#include <pthread.h>

/* The thread has the C library's default size of stack. */
void call_on_new_thread(void *(*function)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}
