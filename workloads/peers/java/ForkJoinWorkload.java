package stealbench;

import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;

/** A problem for a ForkJoinPool with default settings. Subclasses keep no state of their own. */
abstract class ForkJoinWorkload implements Peer.Workload {
    static final long WORK_STEPS = Peer.integer("work_steps");

    private final int threads = (int)Peer.integer("threads");
    private final long size = Peer.integer("size"), expected = Peer.integer("expected");
    private final AtomicInteger started = new AtomicInteger();
    private final ForkJoinPool pool = new ForkJoinPool(threads, Worker::new, null, false);

    private final class Worker extends ForkJoinWorkerThread {
        Worker(ForkJoinPool owner) {
            super(owner);
        }

        /** A spare stands in for any blocked worker, so no one CPU is right for it. */
        @Override
        protected void onStart() {
            int index = started.getAndIncrement();
            Peer.place(index < threads ? index : -1);
        }
    }

    /** Runs on a worker. */
    abstract long solve(long problemSize);

    ForkJoinWorkload() throws Exception {
        long end = System.nanoTime() + Peer.integer("warm_up_ns");
        while (System.nanoTime() < end)
            solveInPool();
    }

    /** Not pool.invoke, whose caller may help as one more thread. */
    private long solveInPool() throws Exception {
        FutureTask<Long> root = new FutureTask<>(() -> solve(size));
        pool.execute(root);
        return root.get();
    }

    @Override
    public void run(long iterations) throws Exception {
        long answer = expected, start = System.nanoTime();
        for (long i = 0; i < iterations && answer == expected; i++)
            answer = solveInPool();
        long elapsed = System.nanoTime() - start;
        Peer.send("wall_ns", elapsed);
        Peer.send("result", answer);
        Peer.send("metric", "peak_threads", started.get());
    }
}
