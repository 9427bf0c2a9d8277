package stealbench;

import java.util.concurrent.RecursiveAction;

final class Skynet extends ForkJoinWorkload {
    Skynet() throws Exception {
    }

    private static final class Task extends RecursiveAction {
        final long first, leaves;
        final Task older;
        long sum;

        Task(long first, long leaves, Task older) {
            this.first = first;
            this.leaves = leaves;
            this.older = older;
        }

        @Override
        protected void compute() {
            sum = sum(first, leaves);
        }
    }

    private static long sum(long first, long leaves) {
        if (leaves == 1)
            return first;
        long share = leaves / 10, sum = 0;
        Task child = null;
        for (int i = 0; i < 10; i++) {
            child = new Task(first + i * share, share, child);
            child.fork();
        }
        for (; child != null; child = child.older) {
            if (child.tryUnfork())
                child.compute();
            else
                child.join();
            sum += child.sum;
        }
        return sum;
    }

    @Override
    long solve(long leaves) {
        return sum(0, leaves);
    }
}
