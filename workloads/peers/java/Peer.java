package stealbench;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/** The Java end of the protocol in peers/process.h. Workload `fib` is the class Fib, and so on. */
final class Peer {
    /** Its constructor takes no arguments, starts its threads and warms up for `warm_up_ns`. */
    interface Workload {
        default void begin() throws Exception {
        }

        /** The timed call. Sends `wall_ns`. */
        void run(long iterations) throws Exception;

        default void end() throws Exception {
        }

        default void report() throws Exception {
        }
    }

    /** The layout of measure/histogram.h. */
    static final int STEP_BITS = 7, STEPS = 1 << STEP_BITS, BUCKETS = 36 * STEPS;

    private static final String PROTOCOL_SUFFIX = ".v2";
    private static final Map<String, String> keys = new HashMap<>();

    static String text(String key) {
        return keys.get(key);
    }

    static long integer(String key) {
        return Long.parseLong(text(key));
    }

    static void send(String word, Object... values) {
        StringBuilder line = new StringBuilder(word);
        for (Object value : values)
            line.append(' ').append(value);
        System.out.println(line);
    }

    /** The kernel's number for the calling platform thread. */
    private static String threadId() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName().toString();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Has the calling platform thread bound as worker `index`, or with -1 to the placement. */
    static void place(int index) {
        send("place", index, threadId());
    }

    /** Makes the calling platform thread wake on time, as PR_SET_TIMERSLACK does. */
    static void dropTimerSlack() throws IOException {
        Files.writeString(Path.of("/proc", threadId(), "timerslack_ns"), "1");
    }

    /** sb_work of measure/work.h. */
    static long work(long value, long steps) {
        for (; steps > 0; steps--)
            value = (value ^ (value >>> 29)) * 0xbf58476d1ce4e5b9L + 1;
        return value;
    }

    static int bucket(long nanoseconds) {
        int shift = 63 - STEP_BITS - Long.numberOfLeadingZeros(nanoseconds | STEPS);
        return (int)Math.min(shift * STEPS + (nanoseconds >> shift), BUCKETS - 1);
    }

    static void sleepUntil(long deadline) {
        for (long left; (left = deadline - System.nanoTime()) > 0;)
            LockSupport.parkNanos(left);
    }

    private static void fail(Thread thread, Throwable error) {
        Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
        send("failed", "Java:", cause.toString().replace('\n', ' '));
        Runtime.getRuntime().halt(1);
    }

    private static void serve(Workload workload) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        send("done");
        for (String line; (line = input.readLine()) != null; send("done")) {
            switch (line) {
                case "begin" -> workload.begin();
                case "end" -> workload.end();
                case "report" -> workload.report();
                default -> workload.run(Long.parseLong(line.substring("run ".length())));
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler(Peer::fail);
        for (int i = 1; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            keys.put(pair[0], pair[1]);
        }
        send("note", "Java", System.getProperty("java.version"));
        String wanted = arguments[0], name = "";
        if (wanted.endsWith(PROTOCOL_SUFFIX))
            name = Character.toUpperCase(wanted.charAt(0)) + wanted.substring(1).split("\\.")[0];
        try {
            Class<?> type = Class.forName("stealbench." + name);
            serve((Workload)type.getDeclaredConstructor().newInstance());
        } catch (ClassNotFoundException absent) {
            send("skipped", "the Java peer was built without this workload: run `make peers`");
        }
        System.exit(0);
    }
}
