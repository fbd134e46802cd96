/* For LD_PRELOAD: the wall clock is off by the number of seconds in the file $FAKE_CLOCK, read at every call. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = ((int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
    FILE *file = clock == CLOCK_REALTIME ? fopen(getenv("FAKE_CLOCK"), "r") : NULL;
    long offset_s;
    if (file && fscanf(file, "%ld", &offset_s) == 1) now->tv_sec += offset_s;
    if (file) fclose(file);
    return status;
}
