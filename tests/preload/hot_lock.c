/*
 * usage: hot_lock [THREADS [ENTRIES]]
 *
 * A program with one planted hot lock, for `contention` to name and for `tune` to speed up. Its
 * threads share out the entries and post each to one ledger. Each thread also has a tray, whose
 * lock is acquired twice as often and is never contended. The output depends on ENTRIES alone.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 256, ACCOUNTS = 64, POSTINGS = 8 };

typedef struct {
    _Alignas(128) pthread_mutex_t lock;
    uint64_t next, end;
    pthread_t thread;
} tray;

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t ledger[ACCOUNTS];
static pthread_barrier_t start;

__attribute__((noinline)) static void post_entry(uint64_t entry) {
    pthread_mutex_lock(&ledger_lock); /* the hot call site */
    for (int i = 0; i < POSTINGS; i++) {
        entry = entry * UINT64_C(6364136223846793005) + 1;
        ledger[(entry >> 32) % ACCOUNTS] += entry;
    }
    pthread_mutex_unlock(&ledger_lock);
}

static uint64_t advance(tray *own, uint64_t step) {
    pthread_mutex_lock(&own->lock);
    uint64_t entry = own->next;
    own->next += step;
    pthread_mutex_unlock(&own->lock);
    return entry;
}

static void *work(void *argument) {
    tray *own = argument;
    pthread_barrier_wait(&start);
    while (advance(own, 0) < own->end)
        post_entry(advance(own, 1));
    return NULL;
}

int main(int argc, char **argv) {
    static tray trays[MAX_THREADS];
    uint64_t threads = argc > 1 ? strtoull(argv[1], NULL, 10) : 4;
    uint64_t entries = argc > 2 ? strtoull(argv[2], NULL, 10) : 1000000;
    if (threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "usage: hot_lock [THREADS [ENTRIES]], with 1 to %d threads\n", MAX_THREADS);
        return 2;
    }
    pthread_barrier_init(&start, NULL, (unsigned)threads);
    for (uint64_t i = 0; i < threads; i++) {
        trays[i] = (tray){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .next = entries * i / threads,
                          .end = entries * (i + 1) / threads};
        if (pthread_create(&trays[i].thread, NULL, work, &trays[i]) != 0)
            return 1;
    }
    for (uint64_t i = 0; i < threads; i++)
        pthread_join(trays[i].thread, NULL);
    uint64_t checksum = 0;
    for (int i = 0; i < ACCOUNTS; i++)
        checksum = checksum * 31 + ledger[i];
    printf("%" PRIu64 " entries, checksum %016" PRIx64 "\n", entries, checksum);
    return 0;
}
