//! One thing in full, over the panels: a task, a diff, a message, a request, or an agent.
//!
//! A detail opens at once with what the overview knows. What has to be fetched, perhaps from another host, arrives
//! later as its [`Body`].

pub mod describe;
pub mod diff;
pub mod page;
pub mod picture;

use clawteam::Result;
use clawteam::transport::Waker;

use self::diff::Diff;
use self::page::{Page, Row};
use self::picture::Picture;
use super::panes::Target;
use super::status::in_words;
use super::workers::Typist;
use crate::render::lines::safe;

pub struct Detail {
    /// Tells it from those that were open earlier, whose workers may still send something.
    pub number: u64,
    pub title: String,
    /// What the keys act on while it is open, whatever the selection does behind it.
    pub target: Target,
    pub body: Body,
    /// Why the body could not be fetched, or is no longer live.
    pub trouble: Option<String>,
    /// It is cancelled when this is closed.
    pub follower: Option<Waker>,
    pub typist: Option<Typist>,
    /// Whether keys go to the agent, and none is a command.
    pub is_passing_keys: bool,
}

pub enum Body {
    Loading,
    Text(Page),
    /// The task of the target. It is kept up to date.
    Task(Page),
    /// The command of the target's permission request.
    Request(Page),
    /// The person's unread mail, and the ids of just the messages on the page.
    Mail {
        page: Page,
        ids: Vec<String>,
    },
    Diff(Box<Diff>),
    /// The latest check. It is kept up to date.
    Check(Page),
    Spending(Page),
    Output(Page),
    Screen(Picture),
}

impl Body {
    pub fn text(rows: Vec<Row>) -> Self {
        Self::Text(Page::new(rows))
    }

    pub fn page_mut(&mut self) -> Option<&mut Page> {
        match self {
            Self::Text(page)
            | Self::Task(page)
            | Self::Request(page)
            | Self::Mail { page, .. }
            | Self::Check(page)
            | Self::Spending(page)
            | Self::Output(page) => Some(page),
            Self::Diff(diff) => Some(&mut diff.page),
            Self::Loading | Self::Screen(_) => None,
        }
    }
}

impl Detail {
    pub fn new(number: u64, title: &str, target: Target, body: Body) -> Self {
        Self {
            number,
            title: safe(title),
            target,
            body,
            trouble: None,
            follower: None,
            typist: None,
            is_passing_keys: false,
        }
    }

    /// Shows what a worker has fetched. A newer screen or output stays scrolled as the last one was.
    pub fn receive(&mut self, fetched: Result<Body>) {
        self.trouble = None;
        match (&mut self.body, fetched) {
            (_, Err(error)) => self.trouble = Some(in_words(&error)),
            (Body::Output(shown), Ok(Body::Output(newer))) => shown.replace_with(newer.into_rows()),
            (Body::Screen(shown), Ok(Body::Screen(newer))) => shown.replace_with(newer),
            (shown, Ok(body)) => *shown = body,
        }
    }

    pub fn full_title(&self) -> String {
        match self.body {
            Body::Screen(_) => format!("Screen of {}", self.title),
            Body::Output(_) => format!("Output of {}", self.title),
            _ => self.title.clone(),
        }
    }

    pub fn scroll_down(&mut self, lines: isize) {
        if let Body::Screen(picture) = &mut self.body {
            picture.scroll_down(lines);
        } else if let Some(page) = self.body.page_mut() {
            page.scroll_down(lines);
        }
    }

    /// How many lines a page key moves by, so that it skips none.
    pub fn page_height(&mut self) -> Option<usize> {
        self.body.page_mut().map(|page| page.height())
    }
}

impl Drop for Detail {
    fn drop(&mut self) {
        if let Some(follower) = &self.follower {
            follower.cancel();
        }
    }
}
