//! Each team's overview as a stream of updates, with one follower however many pages show the team.
//!
//! A feed starts with its first page. A task of the runtime owns the follower's thread, and ends it when
//! the last page has gone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clawteam::{Name, Team, Watch};
use serde::Serialize;
use tokio::sync::watch::Sender;
use tokio_stream::wrappers::WatchStream;
use tokio_stream::{Stream, StreamExt};

#[derive(Clone)]
pub struct Update {
    /// `message` for an overview, and `failure` for an error.
    pub kind: &'static str,
    pub json: Arc<str>,
}

/// Holds only the latest update, so a slow page skips overviews and does not pile them up.
type Feed = Sender<Option<Update>>;

#[derive(Clone)]
pub struct Feeds {
    interval: Duration,
    running: Arc<Mutex<HashMap<Name, Feed>>>,
}

impl Feeds {
    pub fn new(interval: Duration) -> Self {
        Self { interval, running: Arc::default() }
    }

    /// The overview now and after each change. After a `failure` the stream ends.
    pub fn subscribe(&self, team: Team) -> impl Stream<Item = Update> + use<> {
        let mut running = self.running();
        let feed = running.entry(team.name().clone()).or_insert_with(|| {
            let feed = Feed::new(None);
            // The runtime has one thread, so the task starts only after the subscription below.
            tokio::spawn(self.clone().run(team, feed.clone()));
            feed
        });
        WatchStream::new(feed.subscribe()).filter_map(|update| update)
    }

    /// Keeps a follower going until it fails, or no page is left.
    async fn run(self, team: Team, feed: Feed) {
        let name = team.name().clone();
        let watch = Watch::new(None).looking_every(self.interval);
        let waker = watch.waker();
        let mut follower = tokio::task::spawn_blocking({
            let feed = feed.clone();
            move || follow(&team, watch, &feed)
        });

        let is_following = tokio::select! {
            () = feed.closed() => true,
            _ = &mut follower => false,
        };
        // With no `await` before this, no page can subscribe to a feed that is ending.
        self.running().remove(&name);

        if is_following {
            waker.cancel();
            // A panic has been reported where it happened.
            let _ = follower.await;
        }
    }

    fn running(&self) -> MutexGuard<'_, HashMap<Name, Feed>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn follow(team: &Team, mut watch: Watch, feed: &Feed) {
    let followed = team.follow_board(&mut watch, |overview| {
        publish(feed, "message", &overview);
        Ok(())
    });
    if let Err(error) = followed {
        publish(feed, "failure", &error);
    }
}

fn publish(feed: &Feed, kind: &'static str, value: &impl Serialize) {
    let json = serde_json::to_string(value).expect("overviews and errors have a JSON form");
    feed.send_replace(Some(Update { kind, json: json.into() }));
}
