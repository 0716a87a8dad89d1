void lend(void (*use)(char *buffer, int size), char *buffer, int size) { use(buffer, size); }
