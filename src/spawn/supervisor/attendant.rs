//! Looks after an agent that has a screen: answers its start-up dialogs, gives it its prompt, wakes
//! it, and calls the leader when it asks for a person.

use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::{Waker, Watch, durable};
use rustix::process::Pid;

use super::Event;
use super::console::{Console, Traffic};
use crate::agent::backend::{Place, Screen};
use crate::agent::wake::Herald;
use crate::agent::{Activity, AgentState, last_lines, processes};
use crate::message::Draft;
use crate::spawn::adapter::Invocation;
use crate::spawn::screen::{self, Reading, Screens};
use crate::{Name, Result, Team, json};

/// The screen is read when output has paused for this long,
const PAUSE: Duration = Duration::from_millis(80);
/// or has gone on for this long.
const STREAM: Duration = Duration::from_millis(600);
const BETWEEN_READS: Duration = Duration::from_millis(200);
/// A prompt counts as idle only on a screen that has stood for this long, since a narrow pane may
/// cut off the words that tell of work, but not the spinner.
const STILL: Duration = Duration::from_millis(300);
/// How long a screen must have stood before a key is pressed at it. Dialogs ignore early keys.
const DIALOG_PAUSE: Duration = Duration::from_millis(400);
/// How long a key may take to show before it counts as lost.
const KEY_PATIENCE: Duration = Duration::from_secs(4);
const MAX_KEYS: u32 = 12;
/// How long a person's last key, or the last notice, holds the next notice back.
const COURTESY: Duration = Duration::from_millis(500);
/// How long a known CLI may show nothing that is recognised before a person is called.
const UNKNOWN_LIMIT: Duration = Duration::from_secs(15);
/// For file systems that send no notifications.
const LOOK_ANYWAY: Duration = Duration::from_secs(30);

/// What the screen says of a CLI's start.
#[derive(PartialEq)]
pub enum StartUp {
    /// Its screens are not known.
    Unknown,
    Loading,
    /// It is at a dialog, or at a prompt that may yet give way to one.
    Showing,
    /// With the question, if it cannot go on without a person.
    Over(Option<String>),
}

pub struct Attendant {
    team: Team,
    agent: Name,
    place: Place,
    screens: Option<&'static Screens>,
    may_bypass: bool,
    herald: Herald,
    news: Waker,
    events: Sender<Event>,
    began: Instant,
    ready_timeout: Duration,
    /// How long a program that looks ready may still be starting.
    prompt_delay: Duration,
    to_paste: Option<String>,
    screen: Screen,
    reading: Reading,
    /// When the screen was last read, and since when it has been the same.
    read_at: Instant,
    same_since: Instant,
    /// Since when it has shown its prompt, with no dialog since.
    ready_at: Option<Instant>,
    /// Whether it has yet to act on the prompt in its arguments.
    owes_first_turn: bool,
    /// Whether its dialogs may still be answered. Some CLIs show their prompt even before those.
    is_starting: bool,
    keys_pressed: u32,
    /// When a key was pressed that the screen does not show yet.
    pressed_at: Option<Instant>,
    activity: Option<Activity>,
    /// How soon to be called again.
    again: Option<Duration>,
}

impl Attendant {
    pub fn new(
        team: &Team,
        invocation: &Invocation,
        place: &Place,
        to_paste: Option<String>,
        events: Sender<Event>,
    ) -> Result<Self> {
        let (herald, mut watch) =
            (Herald::of(team, &invocation.agent)?, Watch::new(None).looking_every(LOOK_ANYWAY));
        herald.forget().and(herald.watch(&mut watch))?;
        let (news, settings, now) = (watch.waker(), team.clawteam().settings(), Instant::now());
        let stirs = events.clone();
        thread::spawn(move || while watch.wait() && stirs.send(Event::Stirred).is_ok() {});
        let mut attendant = Self {
            team: team.clone(),
            agent: invocation.agent.clone(),
            place: place.clone(),
            screens: invocation.adapter().screens,
            may_bypass: invocation.permissions.bypass,
            herald,
            news,
            events,
            began: now,
            ready_timeout: settings.duration("spawn_ready_timeout")?,
            prompt_delay: settings.duration("spawn_prompt_delay")?,
            owes_first_turn: invocation.prompt.is_some() && invocation.adapter().screens.is_some(),
            is_starting: true,
            to_paste,
            screen: Screen::default(),
            reading: Reading::Unknown,
            read_at: now,
            same_since: now,
            ready_at: None,
            keys_pressed: 0,
            pressed_at: None,
            activity: None,
            again: None,
        };
        attendant.show(AgentState::Working)?;
        Ok(attendant)
    }

    pub fn start_up(&self) -> StartUp {
        let question = self.activity.as_ref().and_then(|activity| activity.question.clone());
        match self.reading {
            _ if self.screens.is_none() => StartUp::Unknown,
            _ if !self.is_starting || question.is_some() => StartUp::Over(question),
            _ if self.began.elapsed() >= self.ready_timeout => StartUp::Over(None),
            Reading::Unknown => StartUp::Loading,
            _ => StartUp::Showing,
        }
    }

    /// Does whatever is due, and says how long it can sleep if nothing happens.
    pub fn attend(&mut self, console: &Console, process: Pid) -> Option<Duration> {
        self.again = None;
        if self.team.dir().exists()
            && let Err(error) = self.act(console, process)
        {
            tracing::info!("{error}");
        }
        self.again
    }

    /// What a full-screen CLI shows as it ends, which its log holds only in pieces.
    pub fn last_screen(&self) -> Option<String> {
        self.screens
            .and_then(|_| self.place.screen(self.team.clawteam().environment(), 0))
            .map(|screen| screen.text)
    }

    /// Whether `time` has passed since `start`. If not, this is called again when it has.
    fn has_passed(&mut self, start: Instant, time: Duration) -> bool {
        let left = time.saturating_sub(start.elapsed());
        if !left.is_zero() {
            self.again = Some(self.again.map_or(left, |again| again.min(left)));
        }
        left.is_zero()
    }

    fn act(&mut self, console: &Console, process: Pid) -> Result<()> {
        let traffic = console.traffic();
        let is_late = self.has_passed(self.began, self.ready_timeout);
        if let Some(printed) = traffic.printed_at.filter(|printed| *printed > self.read_at) {
            let is_due = self.has_passed(printed, PAUSE) || self.has_passed(self.read_at, STREAM);
            if !(is_due && self.has_passed(self.read_at, BETWEEN_READS)) {
                return Ok(());
            }
            self.read_screen(process);
        } else if self.screens.is_none() && self.reading == Reading::Unknown {
            // A program may start to read without printing anything.
            let interval = (self.same_since.elapsed() / 4).clamp(PAUSE, LOOK_ANYWAY);
            if self.has_passed(self.read_at, interval) {
                self.read_at = Instant::now();
                self.reading = screen::read_any(&self.screen, || processes::awaits_input(process));
                self.again = self.to_paste.as_ref().map(|_| interval);
            }
        }
        let reading = self.reading;
        let state = match reading {
            Reading::Answerable(key) if self.is_starting && self.keys_pressed < MAX_KEYS => {
                self.answer(console, key);
                AgentState::Working
            }
            Reading::Answerable(_) | Reading::Asking if self.has_passed(self.same_since, DIALOG_PAUSE) => {
                AgentState::NeedsInput
            }
            Reading::Answerable(_) | Reading::Asking if self.is(AgentState::NeedsInput) => {
                AgentState::NeedsInput
            }
            Reading::Unknown if self.screens.is_some() && self.has_passed(self.same_since, UNKNOWN_LIMIT) => {
                AgentState::NeedsInput
            }
            // A full-screen program whose input box is not known says at least that it takes pastes.
            Reading::Unknown
                if self.screens.is_none()
                    && self.to_paste.is_some()
                    && traffic.brackets_pastes
                    && self.has_passed(self.same_since, self.prompt_delay)
                    && !processes::is_busy(process) =>
            {
                self.at_prompt(console, traffic, false)?
            }
            Reading::Unknown if self.to_paste.is_some() && is_late => AgentState::Stalled,
            Reading::Idle { is_empty } => self.at_prompt(console, traffic, is_empty)?,
            _ => AgentState::Working,
        };
        self.show(state)
    }

    fn is(&self, state: AgentState) -> bool {
        self.activity.as_ref().is_some_and(|activity| activity.state == state)
    }

    fn read_screen(&mut self, process: Pid) {
        self.read_at = Instant::now();
        let screen = self.place.screen(self.team.clawteam().environment(), 0).unwrap_or_default();
        let reading = match self.screens {
            Some(screens) => screens.read(&screen, self.may_bypass),
            None => screen::read_any(&screen, || processes::awaits_input(process)),
        };
        // A dialog may have a clock or a spinner beside it.
        if reading != self.reading || (reading != Reading::Asking && screen != self.screen) {
            (self.same_since, self.pressed_at) = (self.read_at, None);
        }
        match reading {
            Reading::Working => (self.is_starting, self.owes_first_turn) = (false, false),
            Reading::Answerable(_) | Reading::Asking => self.ready_at = None,
            _ => {}
        }
        (self.screen, self.reading) = (screen, reading);
    }

    /// One key, and then no other until the screen has shown what it did.
    fn answer(&mut self, console: &Console, key: &str) {
        let (since, wait) =
            self.pressed_at.map_or((self.same_since, DIALOG_PAUSE), |pressed| (pressed, KEY_PATIENCE));
        if self.has_passed(since, wait) {
            console.press(key);
            (self.pressed_at, self.again) = (Some(Instant::now()), Some(KEY_PATIENCE));
            self.keys_pressed += 1;
        }
    }

    fn at_prompt(&mut self, console: &Console, traffic: Traffic, is_shown_empty: bool) -> Result<AgentState> {
        let ready_at = *self.ready_at.get_or_insert_with(Instant::now);
        if traffic.is_pasting || (self.owes_first_turn && !self.has_passed(ready_at, self.prompt_delay)) {
            return Ok(AgentState::Working);
        }
        if !self.has_passed(self.same_since, STILL) {
            let is_typed_in = traffic.pressed_at.is_some_and(|pressed| pressed.elapsed() < COURTESY);
            return Ok(if is_typed_in && traffic.is_mid_line {
                AgentState::Idle
            } else {
                AgentState::Working
            });
        }
        (self.is_starting, self.owes_first_turn) = (false, false);
        // A model cannot make its CLI exit.
        if !self.is(AgentState::Idle) && self.herald.has_agreed_to_end(self.began.elapsed()).unwrap_or(false)
        {
            let _ = self.events.send(Event::Stop);
            return Ok(AgentState::Idle);
        }
        // A known CLI may show a suggestion in an empty box, or keep text there after an Enter.
        let is_empty = match self.screens {
            Some(_) => is_shown_empty || traffic.pressed_at.is_none(),
            None => !traffic.is_mid_line,
        };
        let woken_at = Instant::now() - self.herald.quiet_for()?.min(COURTESY);
        let last = traffic.pressed_at.map_or(woken_at, |pressed| pressed.max(woken_at));
        if !is_empty || !self.has_passed(last, COURTESY) {
            return Ok(AgentState::Idle);
        }
        let line = match self.to_paste.take() {
            None if !self.herald.has_hook()? => self.herald.take()?,
            prompt => prompt,
        };
        let Some(line) = line else { return Ok(AgentState::Idle) };
        let (screens, place, environment) =
            (self.screens, self.place.clone(), self.team.clawteam().environment().clone());
        // A dialog that opens meanwhile would take the Enter as its answer.
        console.submit(line, move || {
            let reading =
                screens.map(|screens| screens.read(&place.screen(&environment, 0).unwrap_or_default(), true));
            !matches!(reading, Some(Reading::Answerable(_) | Reading::Asking))
        });
        // Until the screen has been read again.
        (self.reading, self.same_since) = (Reading::Unknown, Instant::now());
        Ok(AgentState::Working)
    }

    fn show(&mut self, state: AgentState) -> Result<()> {
        if self.is(state) {
            return Ok(());
        }
        let question = (state == AgentState::NeedsInput).then(|| last_lines(&self.screen.text));
        let activity = self.activity.insert(Activity { state, question });
        durable::replace(&self.team.agent_files(&self.agent).activity, &json::to_bytes(activity)?)?;
        let Some(question) = &activity.question else { return Ok(()) };
        let how = self.place.how_to_watch(self.team.name(), &self.agent);
        let said = format!(
            "Agent '{}' needs input from a person, through {how}. Its screen shows:\n{question}",
            self.agent
        );
        self.team.tell_leader_of(&self.agent, "needs_input", Draft::text(said))
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        self.news.cancel();
    }
}
