//! The Rust end of the protocol in peers/process.h. A workload is a module and a line in `open`.

mod forkjoin;
mod lock;

use std::collections::HashMap;

const PROTOCOL_SUFFIX: &str = ".v2";

pub trait Workload {
    fn begin(&mut self) {}
    /// The timed call. Prints `wall_ns`.
    fn run(&mut self, iterations: u64);
    fn end(&mut self) {}
    fn report(&mut self) {}
}

pub struct Keys(HashMap<String, String>);

impl Keys {
    pub fn get<T: std::str::FromStr>(&self, key: &str) -> T {
        let value = self.0.get(key).and_then(|text| text.parse().ok());
        value.unwrap_or_else(|| panic!("the key {key} is missing or malformed"))
    }
}

/// Has the calling thread bound as worker `index`.
pub fn place(index: usize) {
    let link = std::fs::read_link("/proc/thread-self").expect("/proc/thread-self");
    let thread = link.file_name().expect("a thread id").to_string_lossy();
    println!("place {index} {thread}");
}

/// Names a crate's version in the row. Cargo writes the lock file before it compiles.
pub fn note_version(name: &str) {
    let entry = format!("name = \"{name}\"\nversion = \"");
    let (_, rest) = include_str!("../Cargo.lock").split_once(&entry).expect("a dependency");
    let (version, _) = rest.split_once('"').expect("a closing quote");
    println!("note {name} {version} ({})", option_env!("SB_RUSTC").unwrap_or("rustc"));
}

/// sb_work of measure/work.h.
pub fn work(mut value: u64, steps: u64) -> u64 {
    for _ in 0..steps {
        value = (value ^ (value >> 29)).wrapping_mul(0xbf58476d1ce4e5b9).wrapping_add(1);
    }
    value
}

fn open(name: &str, keys: &Keys) -> Option<Box<dyn Workload>> {
    Some(match name {
        "fib" => forkjoin::open(keys, |n, _| forkjoin::fib(n)),
        "nqueens" => forkjoin::open(keys, |side, _| forkjoin::nqueens(side)),
        "skynet" => forkjoin::open(keys, |leaves, _| forkjoin::skynet(0, leaves)),
        "flat" => forkjoin::open(keys, forkjoin::flat),
        "chain" => forkjoin::open(keys, forkjoin::chain),
        "lock" => lock::open(keys),
        _ => return None,
    })
}

fn serve(mut workload: Box<dyn Workload>) {
    println!("done");
    for line in std::io::stdin().lines() {
        match line.expect("a command").as_str() {
            "begin" => workload.begin(),
            "end" => workload.end(),
            "report" => workload.report(),
            run => workload.run(run.trim_start_matches("run ").parse().expect("a count")),
        }
        println!("done");
    }
}

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        println!("failed Rust: {}", panic.to_string().replace('\n', " "));
    }));
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("a workload");
    let pairs = arguments.filter_map(|pair| {
        pair.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned()))
    });
    match open(name.strip_suffix(PROTOCOL_SUFFIX).unwrap_or(""), &Keys(pairs.collect())) {
        Some(workload) => serve(workload),
        None => println!("skipped the Rust peer was built without this workload: run `make peers`"),
    }
}
