package stealbench;

final class Chain extends ForkJoinWorkload {
    Chain() throws Exception {
    }

    @Override
    long solve(long count) {
        long sum = 0;
        for (long i = 0; i < count; i++) {
            WorkTask task = new WorkTask(2 * i);
            task.fork();
            sum += WorkTask.term(2 * i + 1);
            sum += task.finish();
        }
        return sum;
    }
}
