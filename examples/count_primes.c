/* A parallel reduction in the common pool. */
#include <stealbench/parallel.h>

#include <stdio.h>

static bool is_prime(size_t number) {
    for (size_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

static int count_in(void *context, size_t begin, size_t end, void *count) {
    (void)context;
    for (size_t number = begin; number < end; number++)
        *(long *)count += is_prime(number);
    return 0;
}

static void add(void *context, void *left, const void *right) {
    (void)context;
    *(long *)left += *(const long *)right;
}

int main(void) {
    long primes = 0;
    if (sb_parallel_reduce(NULL, 0, 100000, 0, count_in, add, NULL, &primes, sizeof primes) != 0)
        return 1;
    printf("%ld primes below 100000\n", primes);
    return 0;
}

/* Prints: 9592 primes below 100000 */
