//! The loops of locks/lock.c and lock_service.c in the contest of contest.h, on parking_lot.

use crate::{note_version, place, work, Keys, Workload};
use parking_lot::{Mutex, MutexGuard};
use std::arch::asm;
use std::os::raw::{c_int, c_ulong};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::mpsc::{channel, Receiver, Sender};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

const WARM_UP_ROUNDS: usize = 256;
const PERIOD_NS: u64 = 1_000_000;
const PR_SET_TIMERSLACK: c_int = 29;
const CLOCK_MONOTONIC: c_int = 1;

extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
}

// The layout of measure/histogram.h.
const STEP_BITS: u64 = 7;
const STEPS: u64 = 1 << STEP_BITS;
const BUCKETS: usize = 36 * STEPS as usize;

#[repr(align(128))]
struct Alone<T>(T);

static LOCK: Alone<Mutex<()>> = Alone(parking_lot::const_mutex(()));
/// Beside the lock and not in it, as in C. Relaxed loads and stores are plain ones.
static GUARDED_COUNT: Alone<AtomicU64> = Alone(AtomicU64::new(0));
static LATE: Alone<AtomicBool> = Alone(AtomicBool::new(false));
/// The slice, in ticks. The gate is open once END is not 0.
static START: AtomicI64 = AtomicI64::new(0);
static END: AtomicI64 = AtomicI64::new(0);

static USES_COUNTER: AtomicBool = AtomicBool::new(true);

#[cold]
fn monotonic_ns() -> i64 {
    let mut time = [0i64; 2];
    // SAFETY: on a 64-bit Linux, a timespec is these two integers.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

/// sb_ticks of measure/ticks.h.
#[inline(always)]
fn ticks() -> i64 {
    if !USES_COUNTER.load(Relaxed) {
        return monotonic_ns();
    }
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

/// sb_random_next of measure/random.h.
fn next_random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e3779b97f4a7c15);
    let bits = (*state ^ *state >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d049bb133111eb);
    bits ^ bits >> 31
}

fn drop_timer_slack() {
    // SAFETY: this option takes one integer, and only makes the calling thread wake on time.
    unsafe { prctl(PR_SET_TIMERSLACK, 1 as c_ulong) };
}

fn await_gate() {
    // Acquire pairs with the release in `run`: START is visible.
    while END.load(Acquire) == 0 {
        thread::park();
    }
}

/// Its thread owns it during a slice, and the main thread between slices.
#[repr(align(128))]
struct Contender {
    index: usize,
    cs_steps: u64,
    think_steps: u64,
    ns_per_tick: f64,
    ops: u64,
    unserved: u64,
    periods_served: u64,
    next_period: i64,
    longest: u64,
    /// The wait that the latest slice's end cut off.
    cut_off: Option<u64>,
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

    /// sb_contender_record, for a slice that ends at `end`.
    #[inline(always)]
    fn record(&mut self, asked: i64, granted: i64, end: i64) {
        let wait = (((granted.min(end) - asked) as f64 * self.ns_per_tick) as i64).max(0) as u64;
        let shift = 63 - STEP_BITS - u64::from((wait | STEPS).leading_zeros());
        self.buckets[((shift * STEPS + (wait >> shift)) as usize).min(BUCKETS - 1)] += 1;
        self.longest = self.longest.max(wait);
        if granted >= end {
            self.cut_off.get_or_insert(wait);
            self.unserved += 1;
            return;
        }
        self.ops += 1;
        if granted >= self.next_period {
            let period = (PERIOD_NS as f64 / self.ns_per_tick) as i64;
            self.next_period = granted + period - (granted - START.load(Relaxed)) % period;
            self.periods_served += u64::from(self.next_period <= end);
        }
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
            self.record(asked, granted, end);
            if granted >= end {
                break;
            }
            value = kept_work(value, self.think_steps);
            asked = ticks();
            if asked >= end {
                break;
            }
            guard = LOCK.0.lock();
        }
    }

    fn loop_by_clock(&mut self, mean_gap_ns: f64, seed: u64) {
        let mut arrivals = next_random(&mut next_random(&mut seed.wrapping_add(self.index as u64)));
        let (mut due, end) = (START.load(Relaxed), END.load(Relaxed));
        let mut granted = due;
        loop {
            let uniform = (next_random(&mut arrivals) >> 11) as f64 / (1u64 << 53) as f64;
            due += (-(-uniform).ln_1p() * mean_gap_ns / self.ns_per_tick).round() as i64;
            if due >= end {
                break;
            }
            if granted < end {
                while let left @ 1.. = ((due - ticks()) as f64 * self.ns_per_tick) as u64 {
                    thread::sleep(Duration::from_nanos(left));
                }
                let guard = LOCK.0.lock();
                granted = ticks();
                if granted < end {
                    self.section(0);
                }
                drop(guard);
                kept_work(granted as u64, self.think_steps);
            }
            self.record(due, granted, end);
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
        self.ops += ops;
    }

    /// The leader tells `ready` once it holds the lock, and a follower just before it queues.
    fn line_up(leads: bool, ready: &Sender<()>) -> MutexGuard<'static, ()> {
        let held = leads.then(|| LOCK.0.lock());
        ready.send(()).expect("the main thread");
        let guard = held.unwrap_or_else(|| LOCK.0.lock());
        await_gate();
        guard
    }
}

struct Contest {
    ns_per_tick: f64,
    timed: bool,
    by_clock: bool,
    /// The whole milliseconds of all slices.
    periods: u64,
    /// Sorted by index between slices, and empty during one.
    #[allow(clippy::vec_box)]
    contenders: Vec<Box<Contender>>,
    /// Each thread, with the channel that calls it to a slice. The last one leads.
    threads: Vec<(Thread, Sender<Box<Contender>>)>,
    ready: Receiver<()>,
    drained: Receiver<Box<Contender>>,
}

pub fn open(keys: &Keys) -> Box<dyn Workload> {
    note_version("parking_lot");
    let (count, ns_per_tick) = (keys.get("threads"), keys.get("ns_per_tick"));
    USES_COUNTER.store(keys.get("uses_counter"), Relaxed);
    let timed = keys.get::<String>("waits") == "timed";
    let (rate, seed) = (keys.get::<f64>("rate"), keys.get::<i64>("seed") as u64);
    let by_clock = rate > 0.0;
    let (tell_ready, ready) = channel();
    let (tell_drained, drained) = channel();
    let (mut contenders, mut threads) = (Vec::new(), Vec::new());
    for index in 0..count {
        contenders.push(Box::new(Contender {
            index,
            cs_steps: keys.get("cs_steps"),
            think_steps: keys.get("think_steps"),
            ns_per_tick,
            ops: 0,
            unserved: 0,
            periods_served: 0,
            next_period: 0,
            longest: 0,
            cut_off: None,
            buckets: [0; BUCKETS],
        }));
        let (tell_ready, tell_drained) = (tell_ready.clone(), tell_drained.clone());
        let (call, calls) = channel::<Box<Contender>>();
        let thread = thread::spawn(move || {
            place(index);
            (0..WARM_UP_ROUNDS).for_each(|_| drop(LOCK.0.lock()));
            tell_ready.send(()).expect("the main thread");
            for mut own in calls {
                own.next_period = 0;
                if by_clock {
                    drop_timer_slack();
                    tell_ready.send(()).expect("the main thread");
                    await_gate();
                    own.loop_by_clock(1e9 * count as f64 / rate, seed)
                } else if timed {
                    own.loop_timed(Contender::line_up(index == count - 1, &tell_ready))
                } else {
                    own.loop_untimed(Contender::line_up(index == count - 1, &tell_ready))
                }
                tell_drained.send(own).expect("the main thread");
            }
        });
        ready.recv().expect("a contender");
        threads.push((thread.thread().clone(), call));
    }
    drop_timer_slack();
    let periods = 0;
    Box::new(Contest { ns_per_tick, timed, by_clock, periods, contenders, threads, ready, drained })
}

impl Workload for Contest {
    fn begin(&mut self) {
        END.store(0, Relaxed);
        LATE.0.store(false, Relaxed);
        while let Some(contender) = self.contenders.pop() {
            self.threads[contender.index].1.send(contender).expect("a contender");
            if self.contenders.len() == self.threads.len() - 1 {
                self.ready.recv().expect("the leader");
            }
        }
        self.ready.iter().take(self.threads.len() - 1).for_each(drop);
    }

    fn run(&mut self, nanoseconds: u64) {
        let (opened, start) = (Instant::now(), ticks());
        START.store(start, Relaxed);
        END.store(start + (nanoseconds as f64 / self.ns_per_tick) as i64, Release);
        let at_gate = if self.by_clock { self.threads.len() } else { 1 };
        self.threads.iter().rev().take(at_gate).for_each(|(thread, _)| thread.unpark());
        self.periods += nanoseconds / PERIOD_NS;
        thread::sleep(Duration::from_nanos(nanoseconds).saturating_sub(opened.elapsed()));
        LATE.0.store(true, Relaxed);
        println!("wall_ns {}", opened.elapsed().as_nanos());
    }

    fn end(&mut self) {
        self.contenders.extend(self.drained.iter().take(self.threads.len()));
        self.contenders.sort_by_key(|contender| contender.index);
        for wait in self.contenders.iter_mut().filter_map(|contender| contender.cut_off.take()) {
            println!("cut_off {wait}");
        }
    }

    fn report(&mut self) {
        let mut buckets = [0; BUCKETS];
        for contender in &self.contenders {
            println!("count {} {}", contender.index, contender.ops);
            println!("longest {}", contender.longest);
            buckets.iter_mut().zip(contender.buckets).for_each(|(sum, count)| *sum += count);
        }
        for (bucket, count) in buckets.iter().enumerate().filter(|(_, &count)| count > 0) {
            println!("bucket {bucket} {count}");
        }
        let sum = |count: fn(&Contender) -> u64| -> u64 {
            self.contenders.iter().map(|contender| count(contender)).sum()
        };
        if self.by_clock {
            println!("metric unserved {}", sum(|each| each.unserved));
        }
        if self.timed && self.periods > 0 {
            let served = sum(|each| each.periods_served);
            println!("metric holders {}", served as f64 / self.periods as f64);
        }
        println!("result {}", GUARDED_COUNT.0.load(Relaxed));
    }
}
