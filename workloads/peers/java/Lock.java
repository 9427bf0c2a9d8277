package stealbench;

import java.io.IOException;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The loops of locks/lock.c and lock_service.c in the contest of contest.h, on a ReentrantLock.
 * The warm-up is many short contests among the same threads, so that every branch is compiled.
 */
final class Lock implements Peer.Workload {
    private static final int THREADS = (int)Peer.integer("threads");
    private static final long CS_STEPS = Peer.integer("cs_steps");
    private static final long THINK_STEPS = Peer.integer("think_steps");
    private static final boolean TIMED = Peer.text("waits").equals("timed");
    private static final long RATE = Peer.integer("rate");
    private static final long WARM_UP_WINDOW_NS = 5_000_000, PERIOD_NS = 1_000_000;

    /** A word in the middle of such an array has two cache lines to itself. */
    private static final int PADDED = 33, MIDDLE = PADDED / 2;

    /** Made between two arrays, whose unused ends keep other data off its cache line. */
    private static final long[] guardedCount = new long[PADDED];
    private static final ReentrantLock lock =
        new ReentrantLock(Peer.text("impl").equals("java-fair"));
    private static final long[] padding = new long[PADDED];

    private static volatile boolean late;

    private static final class Contest {
        final CountDownLatch led = new CountDownLatch(1), linedUp = new CountDownLatch(THREADS);
        final CountDownLatch gate = new CountDownLatch(1), drained = new CountDownLatch(THREADS);
        long start, end;
    }

    private final Contender[] contenders = new Contender[THREADS];
    private Contest contest;
    private long periods; // the whole milliseconds of all slices

    /** Outlives the window, or its context switches could not be read. */
    private final class Contender extends Thread {
        final int index;
        final Semaphore call = new Semaphore(0);
        final long[] buckets = new long[Peer.BUCKETS];
        final long[] kept = new long[PADDED];       // so that the work is done, and where it stands
        long ops, longest, unserved, periodsServed; // over all the slices
        long cutOff; // the wait that the latest slice's end cut off, or -1

        Contender(int index) {
            this.index = index;
        }

        @Override
        public void run() {
            Peer.place(index);
            try {
                if (RATE > 0)
                    Peer.dropTimerSlack();
                for (;;) {
                    call.acquire();
                    takePart(contest);
                }
            } catch (InterruptedException | IOException error) {
                throw new IllegalStateException(error);
            }
        }

        private void takePart(Contest now) throws InterruptedException {
            cutOff = -1;
            if (RATE > 0) {
                now.linedUp.countDown();
            } else if (index == THREADS - 1) {
                lock.lock();
                now.led.countDown();
                now.linedUp.countDown();
            } else {
                now.led.await();
                now.linedUp.countDown();
                lock.lock();
            }
            now.gate.await();
            if (RATE > 0)
                loopByClock(now.start, now.end);
            else if (TIMED)
                loopTimed(now.start, now.end);
            else
                loopUntimed();
            now.drained.countDown();
        }

        private long section(long value) {
            long count = guardedCount[MIDDLE];
            kept[MIDDLE] = value = Peer.work(value ^ count, CS_STEPS);
            guardedCount[MIDDLE] = count + 1;
            return value;
        }

        /** sb_contender_note_period. Returns when the next period begins. */
        private long notePeriod(long granted, long start, long end) {
            long next = granted + PERIOD_NS - (granted - start) % PERIOD_NS;
            periodsServed += next <= end ? 1 : 0;
            return next;
        }

        /** SplittableRandom is SplitMix64, as measure/random.h is. */
        private void loopByClock(long start, long end) {
            long seed = new SplittableRandom(Peer.integer("seed") + index).nextLong();
            SplittableRandom arrivals = new SplittableRandom(new SplittableRandom(seed).nextLong());
            for (long due = start, granted = start, nextPeriod = start;;) {
                due += Math.round(-Math.log1p(-arrivals.nextDouble()) * 1e9 * THREADS / RATE);
                if (due >= end)
                    break;
                if (granted < end) {
                    Peer.sleepUntil(due);
                    lock.lock();
                    granted = System.nanoTime();
                    if (granted < end)
                        section(0);
                    lock.unlock();
                    kept[MIDDLE] = Peer.work(granted, THINK_STEPS);
                }
                long wait = Math.min(granted, end) - due;
                buckets[Peer.bucket(wait)]++;
                longest = Math.max(longest, wait);
                if (granted >= end) {
                    cutOff = Math.max(cutOff, wait);
                    unserved++;
                    continue;
                }
                ops++;
                if (granted >= nextPeriod)
                    nextPeriod = notePeriod(granted, start, end);
            }
        }

        private void loopTimed(long start, long end) {
            long value = index, done = 0, max = 0, nextPeriod = start;
            for (long asked = start;; lock.lock()) {
                long granted = System.nanoTime();
                if (granted < end) {
                    value = section(value);
                    done++;
                }
                lock.unlock();
                long wait = Math.max(0, Math.min(granted, end) - asked);
                buckets[Peer.bucket(wait)]++;
                max = Math.max(max, wait);
                if (granted >= end) {
                    cutOff = wait;
                    break;
                }
                if (granted >= nextPeriod)
                    nextPeriod = notePeriod(granted, start, end);
                kept[MIDDLE] = value = Peer.work(value, THINK_STEPS);
                asked = System.nanoTime();
                if (asked >= end)
                    break;
            }
            ops += done;
            longest = Math.max(longest, max);
        }

        private void loopUntimed() {
            long value = index, done = 0;
            for (; !late; done++) {
                value = section(value);
                lock.unlock();
                kept[MIDDLE] = value = Peer.work(value, THINK_STEPS);
                lock.lock();
            }
            lock.unlock();
            ops += done;
        }
    }

    Lock() throws InterruptedException, IOException {
        for (int i = 0; i < THREADS; i++) {
            contenders[i] = new Contender(i);
            contenders[i].start();
        }
        Peer.dropTimerSlack();
        long end = System.nanoTime() + Peer.integer("warm_up_ns");
        while (System.nanoTime() < end) {
            begin();
            window(WARM_UP_WINDOW_NS);
            contest.drained.await();
        }
        guardedCount[MIDDLE] = 0;
        for (Contender contender : contenders) {
            Arrays.fill(contender.buckets, 0);
            contender.ops = contender.longest = contender.unserved = contender.periodsServed = 0;
        }
    }

    @Override
    public void begin() throws InterruptedException {
        contest = new Contest();
        late = false;
        for (Contender contender : contenders)
            contender.call.release();
        contest.linedUp.await();
    }

    /** Returns how long it was open. */
    private long window(long duration) {
        contest.start = System.nanoTime();
        contest.end = contest.start + duration;
        contest.gate.countDown();
        Peer.sleepUntil(contest.end);
        late = true;
        return System.nanoTime() - contest.start;
    }

    @Override
    public void run(long nanoseconds) {
        periods += nanoseconds / PERIOD_NS;
        Peer.send("wall_ns", window(nanoseconds));
    }

    @Override
    public void end() throws InterruptedException {
        contest.drained.await();
        for (Contender contender : contenders)
            if (contender.cutOff >= 0)
                Peer.send("cut_off", contender.cutOff);
    }

    @Override
    public void report() {
        Peer.send("result", guardedCount[MIDDLE]);
        long[] buckets = new long[Peer.BUCKETS];
        for (Contender contender : contenders) {
            Peer.send("count", contender.index, contender.ops);
            Peer.send("longest", contender.longest);
            Arrays.setAll(buckets, bucket -> buckets[bucket] + contender.buckets[bucket]);
        }
        if (RATE > 0)
            Peer.send("metric unserved",
                      Arrays.stream(contenders).mapToLong(c -> c.unserved).sum());
        double served = Arrays.stream(contenders).mapToLong(c -> c.periodsServed).sum();
        if (TIMED && periods > 0)
            Peer.send("metric holders", served / periods);
        for (int bucket = 0; bucket < Peer.BUCKETS; bucket++)
            if (buckets[bucket] > 0)
                Peer.send("bucket", bucket, buckets[bucket]);
    }
}
