package stealbench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/** The bullies and victims of latency/starve.c, as virtual threads. */
final class Starve implements Peer.Workload {
    private static final int BULLIES = (int)Peer.integer("threads");
    private static final int VICTIMS = (int)Peer.integer("victims");
    private static final long TURN_STEPS = Peer.integer("turn_steps");
    private static final boolean LOCAL = Peer.text("victim").equals("local");
    private static final long WARM_UP_WINDOW_NS = 10_000_000, POLL_NS = 1_000_000;

    private static final class Victim {
        Thread thread;
        volatile long released, ran;
    }

    private static final class Bully {
        final Thread[] sides = new Thread[2];
        volatile long turns;
        long kept; // so that the work is done
    }

    private static final class Window {
        final Victim[] victims = new Victim[VICTIMS];
        final Bully[] bullies = new Bully[BULLIES];
        final List<Thread> threads = new ArrayList<>();
        final CountDownLatch ready = new CountDownLatch(VICTIMS + 2 * BULLIES);
        final CountDownLatch gate = new CountDownLatch(1);
        final AtomicInteger runs = new AtomicInteger();
        long start, end, duration;
        volatile int releasedCount;
        volatile long turnsAtRelease;
        volatile boolean over;

        Window() throws InterruptedException {
            for (int i = 0; i < VICTIMS; i++) {
                Victim victim = victims[i] = new Victim();
                victim.thread = spawn(() -> awaitRelease(victim));
            }
            for (int i = 0; i < BULLIES; i++) {
                Bully bully = bullies[i] = new Bully();
                bully.sides[0] = spawn(() -> takeTurns(bully, 0));
                bully.sides[1] = spawn(() -> takeTurns(bully, 1));
            }
            ready.await();
        }

        Thread spawn(Runnable body) {
            threads.add(Thread.startVirtualThread(body));
            return threads.getLast();
        }

        long nextRelease() {
            return releasedCount == VICTIMS
                ? Long.MAX_VALUE
                : start + duration / (2 * VICTIMS) * (releasedCount + 1);
        }

        void releaseVictim() {
            Victim next = victims[releasedCount];
            next.released = System.nanoTime();
            LockSupport.unpark(next.thread);
            turnsAtRelease = bullies[0].turns;
            releasedCount++;
        }

        void awaitRelease(Victim self) {
            ready.countDown();
            while (self.released == 0)
                LockSupport.park();
            self.ran = System.nanoTime();
            runs.incrementAndGet();
        }

        void takeTurns(Bully self, int side) {
            ready.countDown();
            try {
                gate.await();
            } catch (InterruptedException error) {
                throw new IllegalStateException(error);
            }
            while (!over) {
                if (self.turns % 2 == side) {
                    self.kept = Peer.work(self.turns, TURN_STEPS);
                    if (LOCAL && self == bullies[0] && System.nanoTime() >= nextRelease())
                        releaseVictim();
                    self.turns++;
                    LockSupport.unpark(self.sides[1 - side]);
                }
                LockSupport.park();
            }
        }

        boolean isOutcomeKnown() {
            return releasedCount == VICTIMS &&
                (runs.get() == VICTIMS ||
                 bullies[0].turns - turnsAtRelease >= Peer.integer("turns_to_starve"));
        }

        void run(long length) {
            duration = length;
            start = System.nanoTime();
            gate.countDown();
            while (!LOCAL && releasedCount < VICTIMS) {
                Peer.sleepUntil(nextRelease());
                releaseVictim();
            }
            Peer.sleepUntil(start + duration);
            while (!isOutcomeKnown())
                LockSupport.parkNanos(POLL_NS);
            end = System.nanoTime();
            over = true;
        }

        void close() throws InterruptedException {
            threads.forEach(LockSupport::unpark);
            for (Thread thread : threads)
                thread.join();
        }
    }

    private Window window;

    Starve() throws InterruptedException {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", Peer.text("threads"));
        long end = System.nanoTime() + Peer.integer("warm_up_ns");
        for (window = new Window(); System.nanoTime() < end; window = new Window()) {
            window.run(WARM_UP_WINDOW_NS);
            window.close();
        }
    }

    @Override
    public void run(long iterations) {
        window.run(Peer.integer("duration"));
        Peer.send("wall_ns", window.end - window.start);
    }

    @Override
    public void report() throws InterruptedException {
        window.close();
        long served = 0;
        for (Victim victim : window.victims) {
            long wait = Math.min(victim.ran, window.end) - victim.released;
            if (victim.ran < window.end)
                served++;
            else
                Peer.send("cut_off", wait);
            Peer.send("bucket", Peer.bucket(wait), 1);
            Peer.send("longest", wait);
        }
        Peer.send("ops", served);
    }
}
