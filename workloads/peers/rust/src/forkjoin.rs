//! The fork/join workloads on Rayon.

use crate::{Keys, Workload};
use std::sync::{Arc, Barrier};
use std::time::Instant;

/// From the problem's size and the steps of work a task to the answer.
type Kernel = fn(u64, u64) -> u64;

struct ForkJoin {
    pool: rayon::ThreadPool,
    kernel: Kernel,
    size: u64,
    work_steps: u64,
    expected: i64,
}

pub fn open(keys: &Keys, kernel: Kernel) -> Box<dyn Workload> {
    crate::note_version("rayon");
    let threads = keys.get("threads");
    let placed = Arc::new(Barrier::new(threads + 1));
    let arrival = placed.clone();
    let builder =
        rayon::ThreadPoolBuilder::new().num_threads(threads).start_handler(move |index| {
            crate::place(index);
            arrival.wait();
        });
    let pool = builder.build().expect("a thread pool");
    placed.wait();
    Box::new(ForkJoin {
        pool,
        kernel,
        size: keys.get("size"),
        work_steps: keys.get("work_steps"),
        expected: keys.get("expected"),
    })
}

impl Workload for ForkJoin {
    fn run(&mut self, iterations: u64) {
        let mut answer = self.expected;
        let start = Instant::now();
        for _ in 0..iterations {
            // The caller of `install` only waits.
            answer = self.pool.install(|| (self.kernel)(self.size, self.work_steps)) as i64;
            if answer != self.expected {
                break;
            }
        }
        println!("wall_ns {}\nresult {answer}", start.elapsed().as_nanos());
    }
}

/// One task a child. Nested joins stay on the stack, where a scope would allocate for each.
fn sum_children(first: usize, count: usize, child: &(impl Fn(usize) -> u64 + Sync)) -> u64 {
    match count {
        0 => 0,
        1 => child(first),
        _ => {
            let half = count / 2;
            let (left, right) = rayon::join(
                || sum_children(first, half, child),
                || sum_children(first + half, count - half, child),
            );
            left + right
        }
    }
}

pub fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (smaller, larger) = rayon::join(move || fib(n - 2), move || fib(n - 1));
    smaller + larger
}

pub fn skynet(first: u64, leaves: u64) -> u64 {
    if leaves == 1 {
        return first;
    }
    let share = leaves / 10;
    sum_children(0, 10, &|i| skynet(first + i as u64 * share, share))
}

const MAX_SIDE: usize = 16;

#[derive(Clone, Copy)]
struct Board {
    columns: [u8; MAX_SIDE],
    rows: usize,
    side: u8,
}

impl Board {
    fn is_safe(&self, column: u8) -> bool {
        self.columns[..self.rows].iter().enumerate().all(|(row, &queen)| {
            let (across, down) = (queen as i32 - column as i32, (self.rows - row) as i32);
            across != 0 && across != down && across != -down
        })
    }

    fn count(&self) -> u64 {
        if self.rows == self.side as usize {
            return 1;
        }
        let (mut safe, mut found) = ([0; MAX_SIDE], 0);
        for column in (0..self.side).filter(|&column| self.is_safe(column)) {
            safe[found] = column;
            found += 1;
        }
        sum_children(0, found, &|i| {
            let mut next = *self;
            next.columns[next.rows] = safe[i];
            next.rows += 1;
            next.count()
        })
    }
}

pub fn nqueens(side: u64) -> u64 {
    Board { columns: [0; MAX_SIDE], rows: 0, side: side as u8 }.count()
}

fn term(input: u64, steps: u64) -> u64 {
    crate::work(input, steps) >> 40
}

pub fn flat(tasks: u64, steps: u64) -> u64 {
    let mut terms = vec![0; tasks as usize];
    rayon::scope(|scope| {
        for (i, slot) in terms.iter_mut().enumerate() {
            scope.spawn(move |_| *slot = term(i as u64, steps));
        }
    });
    terms.iter().sum()
}

pub fn chain(tasks: u64, steps: u64) -> u64 {
    let link = |i| rayon::join(|| term(2 * i + 1, steps), || term(2 * i, steps));
    (0..tasks).map(link).map(|(own, forked)| own + forked).sum()
}
