use std::thread;

/// Cuts `items` into shares of `length`, does `work` on each in a thread of its own, and gives the
/// results in order. A single share starts no thread.
pub fn in_shares<T: Sync, R: Send>(items: &[T], length: usize, work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    let mut shares = items.chunks(length.max(1));
    let own = shares.next();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let others = others.into_iter().map(|other| other.join().expect("a share of work does not panic"));
        own.map(&work).into_iter().chain(others).collect()
    })
}

/// The same, with one item to a share.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    in_shares(items, 1, |share| work(&share[0]))
}
