//! Reading from several places at once, where a failure in one must not hide the others.

use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use crate::base::{Error, Result};
use crate::ops::network::{self, Operation};
use crate::ops::scope::TeamScope;

/// The value, or else an empty one, with the error added to `damaged`.
pub fn or_empty<T: Default>(result: Result<T>, damaged: &mut Vec<Error>) -> T {
    result.unwrap_or_else(|error| {
        damaged.push(error);
        T::default()
    })
}

/// Waits for a thread's result.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().expect("reading does not panic")
}

/// On home: its own answer to `request`, and then that of each host that is online.
pub fn ask_every_host<O>(team: &TeamScope, request: O) -> Result<Vec<Result<O::Output>>>
where
    O: Operation<Output: Send> + Copy + Send,
{
    let online = network::online_peers(team)?;
    thread::scope(|scope| {
        let mut calls = Vec::new();
        for host in &online {
            calls.push(scope.spawn(move || network::call(team, host, request, Duration::ZERO)));
        }

        let mut answers = vec![request.apply(team)];
        for call in calls {
            match join(call) {
                // That host has just gone. It is shown as away, which is no damage.
                Err(error) if error.is_unavailable() => {}
                answer => answers.push(answer),
            }
        }
        Ok(answers)
    })
}
