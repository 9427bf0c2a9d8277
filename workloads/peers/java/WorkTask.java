package stealbench;

import java.util.concurrent.RecursiveAction;

/** One piece of simulated work, for Flat and Chain. */
final class WorkTask extends RecursiveAction {
    private long value;

    WorkTask(long input) {
        value = input;
    }

    static long term(long input) {
        return Peer.work(input, ForkJoinWorkload.WORK_STEPS) >>> 40;
    }

    @Override
    protected void compute() {
        value = term(value);
    }

    long finish() {
        if (tryUnfork())
            compute();
        else
            join();
        return value;
    }
}
