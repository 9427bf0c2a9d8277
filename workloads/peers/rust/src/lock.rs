//! The loops of ../../../lock_loop.h in the contest of ../../../support/contest.h, on parking_lot.

use crate::{note_version, place, work, Keys, Workload};
use parking_lot::{Mutex, MutexGuard};
use std::arch::asm;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::mpsc::{channel, Receiver, Sender};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

const WARM_UP_ROUNDS: usize = 256;

// The layout of ../../../support/histogram.h.
const STEP_BITS: u64 = 7;
const STEPS: u64 = 1 << STEP_BITS;
const BUCKETS: usize = 36 * STEPS as usize;

#[repr(align(128))]
struct Alone<T>(T);

static LOCK: Alone<Mutex<()>> = Alone(parking_lot::const_mutex(()));
/// Beside the lock and not in it, as in C. Relaxed loads and stores are plain ones.
static GUARDED_COUNT: Alone<AtomicU64> = Alone(AtomicU64::new(0));
static LATE: Alone<AtomicBool> = Alone(AtomicBool::new(false));
/// The window, in ticks. The gate is open once END is not 0.
static START: AtomicI64 = AtomicI64::new(0);
static END: AtomicI64 = AtomicI64::new(0);

/// sb_ticks of ../../../support/ticks.h.
#[inline(always)]
fn ticks() -> i64 {
    let ticks: i64;
    // SAFETY: each only reads the counter into the registers that it names.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        let (low, high): (u32, u32);
        asm!("lfence", "rdtsc", out("eax") low, out("edx") high, options(nostack));
        ticks = i64::from(high) << 32 | i64::from(low);
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nostack));
    }
    ticks
}

/// sb_work, then sb_work_keep.
#[inline(always)]
fn kept_work(value: u64, steps: u64) -> u64 {
    let value = work(value, steps);
    // SAFETY: it has no instructions.
    unsafe { asm!("/* {} */", in(reg) value, options(nostack)) };
    value
}

struct Contender {
    index: usize,
    cs_steps: u64,
    think_steps: u64,
    ns_per_tick: f64,
    ops: u64,
    longest: u64,
    buckets: [u64; BUCKETS],
}

impl Contender {
    #[inline(always)]
    fn section(&self, value: u64) -> u64 {
        let count = GUARDED_COUNT.0.load(Relaxed);
        let value = kept_work(value ^ count, self.cs_steps);
        GUARDED_COUNT.0.store(count + 1, Relaxed);
        value
    }

    #[inline(always)]
    fn record(&mut self, ticks: i64) {
        let wait = ((ticks as f64 * self.ns_per_tick) as i64).max(0) as u64;
        let shift = 63 - STEP_BITS - u64::from((wait | STEPS).leading_zeros());
        self.buckets[((shift * STEPS + (wait >> shift)) as usize).min(BUCKETS - 1)] += 1;
        self.longest = self.longest.max(wait);
    }

    fn loop_timed(&mut self, mut guard: MutexGuard<'static, ()>) {
        let (mut asked, end) = (START.load(Relaxed), END.load(Relaxed));
        let mut value = self.index as u64;
        loop {
            let granted = ticks();
            if granted < end {
                value = self.section(value);
            }
            drop(guard);
            self.record(granted.min(end) - asked);
            if granted >= end {
                break;
            }
            self.ops += 1;
            value = kept_work(value, self.think_steps);
            asked = ticks();
            if asked >= end {
                break;
            }
            guard = LOCK.0.lock();
        }
    }

    fn loop_untimed(&mut self, mut guard: MutexGuard<'static, ()>) {
        let (mut value, mut ops) = (self.index as u64, 0);
        while !LATE.0.load(Relaxed) {
            value = self.section(value);
            drop(guard);
            value = kept_work(value, self.think_steps);
            guard = LOCK.0.lock();
            ops += 1;
        }
        self.ops = ops;
    }

    /// Tells `ready` once warm and once in line; the leader holds the lock by the first time.
    fn line_up(&self, leads: bool, ready: Sender<()>, go: Receiver<()>) -> MutexGuard<'static, ()> {
        place(self.index);
        (0..WARM_UP_ROUNDS).for_each(|_| drop(LOCK.0.lock()));
        let held = leads.then(|| LOCK.0.lock());
        ready.send(()).expect("the main thread");
        go.recv().expect("the main thread");
        ready.send(()).expect("the main thread");
        let guard = held.unwrap_or_else(|| LOCK.0.lock());
        // Acquire pairs with the release in `run`: START is visible.
        while END.load(Acquire) == 0 {
            thread::park();
        }
        guard
    }
}

struct Contest {
    duration: Duration,
    ns_per_tick: f64,
    threads: usize,
    leader: Thread,
    finished: Receiver<Box<Contender>>,
}

pub fn open(keys: &Keys) -> Box<dyn Workload> {
    note_version("parking_lot");
    let (threads, ns_per_tick) = (keys.get("threads"), keys.get("ns_per_tick"));
    let timed = keys.get::<String>("waits") == "timed";
    let (tell_ready, ready) = channel();
    let (finish, finished) = channel();
    let mut started = Vec::new();
    for index in 0..threads {
        let (cs_steps, think_steps) = (keys.get("cs_steps"), keys.get("think_steps"));
        let (tell_ready, finish, (tell_go, go)) = (tell_ready.clone(), finish.clone(), channel());
        let thread = thread::spawn(move || {
            let (ops, longest, buckets) = (0, 0, [0; BUCKETS]);
            let mut own =
                Contender { index, cs_steps, think_steps, ns_per_tick, ops, longest, buckets };
            let guard = own.line_up(index == threads - 1, tell_ready, go);
            if timed {
                own.loop_timed(guard)
            } else {
                own.loop_untimed(guard)
            }
            finish.send(Box::new(own)).expect("the main thread");
            // It outlives the window, or its context switches could not be read.
            loop {
                thread::park();
            }
        });
        ready.recv().expect("a contender");
        started.push((thread.thread().clone(), tell_go));
    }
    started.iter().for_each(|(_, go)| go.send(()).expect("a contender"));
    ready.iter().take(threads).for_each(drop);
    let (leader, _) = started.pop().expect("a thread");
    let duration = Duration::from_nanos(keys.get("duration"));
    Box::new(Contest { duration, ns_per_tick, threads, leader, finished })
}

impl Workload for Contest {
    fn run(&mut self, _iterations: u64) {
        let (opened, start) = (Instant::now(), ticks());
        START.store(start, Relaxed);
        END.store(start + (self.duration.as_nanos() as f64 / self.ns_per_tick) as i64, Release);
        self.leader.unpark();
        thread::sleep(self.duration.saturating_sub(opened.elapsed()));
        LATE.0.store(true, Relaxed);
        println!("wall_ns {}", opened.elapsed().as_nanos());
    }

    fn report(&mut self) {
        let mut buckets = [0; BUCKETS];
        for contender in self.finished.iter().take(self.threads) {
            println!("count {} {}", contender.index, contender.ops);
            println!("longest {}", contender.longest);
            buckets.iter_mut().zip(contender.buckets).for_each(|(sum, count)| *sum += count);
        }
        for (bucket, count) in buckets.iter().enumerate().filter(|(_, &count)| count > 0) {
            println!("bucket {bucket} {count}");
        }
        println!("result {}", GUARDED_COUNT.0.load(Relaxed));
    }
}
