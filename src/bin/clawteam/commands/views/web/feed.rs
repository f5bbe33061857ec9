//! One follower for each team that is on show, however many pages show it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use axum::response::sse::Event;
use clawteam::{Error, Name, Team, Watch};
use serde::Serialize;
use tokio::sync::watch::{self, Receiver, Sender};
use tokio_stream::wrappers::WatchStream;
use tokio_stream::{Stream, StreamExt};

#[derive(Clone)]
pub struct Feeds {
    interval: Duration,
    running: Arc<Mutex<HashMap<Name, Feed>>>,
}

/// Holds the latest event, so a slow page skips boards and does not pile them up.
type Feed = Sender<Option<Event>>;

impl Feeds {
    pub fn new(interval: Duration) -> Self {
        Self { interval, running: Arc::default() }
    }

    /// The board now and after each change. After a `failure` event the stream ends.
    pub fn subscribe(&self, team: Team) -> impl Stream<Item = Event> + use<> {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let receiver = running.get(team.name()).map(Sender::subscribe).unwrap_or_else(|| {
            let (feed, receiver) = self.start(team.clone());
            running.insert(team.name().clone(), feed);
            receiver
        });
        WatchStream::new(receiver).filter_map(|event| event)
    }

    fn start(&self, team: Team) -> (Feed, Receiver<Option<Event>>) {
        let (feed, receiver) = watch::channel(None);
        let mut watch = Watch::new(None).looking_every(self.interval);
        let (waker, name, running) = (watch.waker(), team.name().clone(), self.running.clone());
        let (publisher, audience, (alive, mut ended)) = (feed.clone(), feed.clone(), watch::channel(()));
        thread::spawn(move || {
            let followed = team.follow_board(&mut watch, |board| {
                publisher.send_replace(Some(event("message", &board)));
                Ok(())
            });
            followed.err().map(|error: Error| publisher.send_replace(Some(event("failure", &error))));
            drop(alive);
        });
        // The runtime has one thread, so nobody subscribes between the last page's going and this.
        tokio::spawn(async move {
            tokio::select! {
                () = audience.closed() => waker.cancel(),
                _ = ended.changed() => {}
            }
            running.lock().unwrap_or_else(PoisonError::into_inner).remove(&name);
        });
        (feed, receiver)
    }
}

fn event(name: &str, value: &impl Serialize) -> Event {
    Event::default().event(name).data(serde_json::to_string(value).expect("a board has a JSON form"))
}
