/* A synchronizer of your own: a one-lane bridge that any number may cross in the same direction. */
#include <stealbench/sync.h>

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

/* The state is the direction in its lowest bit, and the number of cars above that. */
enum { DIRECTION = 1, CAR = 2 };

static int enter(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t direction) {
    (void)sync, (void)mode;
    if (*state < CAR)
        *state = direction;
    if ((*state & DIRECTION) != direction)
        return -EAGAIN;
    *state += CAR;
    return 0;
}

static int leave(const sb_sync *sync, sb_sync_mode mode, uint32_t *state, uint32_t direction) {
    (void)sync, (void)mode;
    if (*state < CAR || (*state & DIRECTION) != direction)
        return -EPERM;
    *state -= CAR;
    return *state < CAR ? SB_SYNC_WAKE : 0;
}

static const sb_sync_rules rules = {.try_acquire = enter, .try_release = leave};
static sb_sync bridge;
static atomic_int on_bridge[2], crossings, collisions;

static void *drive(void *first_direction) {
    uint32_t direction = *(const uint32_t *)first_direction;
    for (int trip = 0; trip < 1000; trip++, direction ^= DIRECTION) {
        sb_sync_acquire(&bridge, SB_SYNC_SHARED, direction);
        on_bridge[direction]++;
        collisions += on_bridge[direction ^ DIRECTION];
        crossings++;
        on_bridge[direction]--;
        sb_sync_release(&bridge, SB_SYNC_SHARED, direction);
    }
    return NULL;
}

int main(void) {
    /* Fair, or a stream of cars in one direction would starve the other. */
    if (sb_sync_init(&bridge, &rules, 0, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE) != 0)
        return 1;
    static uint32_t directions[] = {0, 1, 0, 1};
    pthread_t cars[4];
    for (int i = 0; i < 4; i++)
        if (pthread_create(&cars[i], NULL, drive, &directions[i]) != 0)
            return 1;
    for (int i = 0; i < 4; i++)
        pthread_join(cars[i], NULL);
    printf("%d crossings, %d collisions\n", crossings, collisions);
    return sb_sync_destroy(&bridge) != 0;
}

/* Prints: 4000 crossings, 0 collisions */
