/* Loads a plug-in, and calls its `consume` here and on a thread that is older than the load. That
 * thread ends after the dlclose, which runs the library's destructors. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static pthread_barrier_t step;
static int (*consume)(void);
static int failures;

static void *older_thread(void *unused) {
    pthread_barrier_wait(&step);
    failures += consume();
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_barrier_init(&step, NULL, 2);
    if (argc != 2 || pthread_create(&thread, NULL, older_thread, NULL) != 0)
        return 2;
    void *plugin = dlopen(argv[1], RTLD_NOW);
    if (!plugin || !(consume = (int (*)(void))dlsym(plugin, "consume"))) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    failures += consume();
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    dlclose(plugin);
    pthread_barrier_wait(&step);
    pthread_join(thread, NULL);
    return failures;
}
