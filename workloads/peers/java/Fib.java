package stealbench;

import java.util.concurrent.RecursiveAction;

final class Fib extends ForkJoinWorkload {
    Fib() throws Exception {
    }

    private static final class Task extends RecursiveAction {
        long value; // n going in, the answer coming out

        Task(long n) {
            value = n;
        }

        @Override
        protected void compute() {
            value = fib(value);
        }
    }

    private static long fib(long n) {
        if (n < 2)
            return n;
        Task larger = new Task(n - 1);
        larger.fork();
        long smaller = fib(n - 2);
        if (larger.tryUnfork())
            return smaller + fib(n - 1);
        larger.join();
        return smaller + larger.value;
    }

    @Override
    long solve(long n) {
        return fib(n);
    }
}
