//! Decoding traces on all cores.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::TraceFile;

/// A thread has to decode the code again and warm its own caches. That pays only if it has about so many bytes to do,
/// which take some 20 ms.
const BYTES_PER_THREAD: u64 = 8 << 20;

/// Does `job` for each trace, on all cores, and gives the results in the order of the traces.
pub fn in_parallel<'a, T: Send>(traces: &'a [TraceFile], job: impl Fn(&'a TraceFile) -> T + Sync) -> Vec<T> {
    in_parallel_with(traces, || (), |(), trace| job(trace)).0
}

/// [`in_parallel`], where each thread has a state of its own. Gives the results, and the state of each thread.
pub fn in_parallel_with<'a, S: Send, T: Send>(
    traces: &'a [TraceFile],
    new_state: impl Fn() -> S + Sync,
    job: impl Fn(&mut S, &'a TraceFile) -> T + Sync,
) -> (Vec<T>, Vec<S>) {
    // The longest go first, so that none of them is left to run alone at the end.
    let mut order: Vec<usize> = (0..traces.len()).collect();
    order.sort_by_key(|&index| Reverse(traces[index].size));
    let next = AtomicUsize::new(0);
    let work = || {
        let mut state = new_state();
        let indices = std::iter::from_fn(|| order.get(next.fetch_add(1, Ordering::Relaxed)));
        (indices.map(|&index| (index, job(&mut state, &traces[index]))).collect::<Vec<_>>(), state)
    };
    let shares = traces.iter().map(|trace| trace.size).sum::<u64>().div_ceil(BYTES_PER_THREAD) as usize;
    // Counting the cores reads several files, which shows in the time of a small capture.
    let threads = match traces.len().min(shares) {
        0 | 1 => 1,
        useful => std::thread::available_parallelism().map_or(1, NonZero::get).min(useful),
    };
    let (results, states): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        // Where no more threads may be started, those that there are do it all.
        let helpers: Vec<_> =
            (1..threads).map_while(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
        let own = work();
        let joined =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).unzip()
    });
    let mut results: Vec<_> = results.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    (results.into_iter().map(|(_, result)| result).collect(), states)
}
