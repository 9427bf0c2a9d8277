package stealbench;

final class Flat extends ForkJoinWorkload {
    Flat() throws Exception {
    }

    @Override
    long solve(long count) {
        WorkTask[] tasks = new WorkTask[Math.toIntExact(count)];
        for (int i = 0; i < tasks.length; i++) {
            tasks[i] = new WorkTask(i);
            tasks[i].fork();
        }
        long sum = 0;
        for (int i = tasks.length - 1; i >= 0; i--)
            sum += tasks[i].finish();
        return sum;
    }
}
