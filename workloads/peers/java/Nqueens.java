package stealbench;

import java.util.concurrent.RecursiveAction;

final class Nqueens extends ForkJoinWorkload {
    Nqueens() throws Exception {
    }

    /** A board is four bits a row in one long, which spares Java an array for each. */
    private static final class Task extends RecursiveAction {
        final long columns;
        final int rows, side;
        final Task older;
        long solutions;

        Task(long columns, int rows, int side, Task older) {
            this.columns = columns;
            this.rows = rows;
            this.side = side;
            this.older = older;
        }

        @Override
        protected void compute() {
            solutions = count(columns, rows, side);
        }
    }

    private static boolean isSafe(long columns, int rows, int column) {
        for (int down = rows; down > 0; down--, columns >>>= 4) {
            int across = (int)(columns & 15) - column;
            if (across == 0 || across == down || across == -down)
                return false;
        }
        return true;
    }

    private static long count(long columns, int rows, int side) {
        if (rows == side)
            return 1;
        Task child = null;
        for (int column = 0; column < side; column++)
            if (isSafe(columns, rows, column)) {
                child = new Task(columns | (long)column << 4 * rows, rows + 1, side, child);
                child.fork();
            }
        long solutions = 0;
        for (; child != null; child = child.older) {
            if (child.tryUnfork())
                child.compute();
            else
                child.join();
            solutions += child.solutions;
        }
        return solutions;
    }

    @Override
    long solve(long side) {
        return count(0, 0, (int)side);
    }
}
