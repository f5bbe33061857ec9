//! The rules for looking after an agent that has a screen: answering its start-up dialogs, giving it
//! its prompt, waking it, and saying when it needs a person.
//!
//! The [`Attendant`] is a state machine with no I/O and no clock. Each [step](Attendant::step) takes
//! the time and the [`Observations`], and gives [`Effect`]s and the time at which it wants the next
//! step, should nothing happen before.
//!
//! It errs toward typing nothing. A screen must stand still before it is believed, and a person's
//! keys hold everything back.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use jiff::ZonedDateTime;

use crate::clis::outage::{Menu, OutageSigns, Sign};
use crate::clis::{Reading, Screens, read_any_screen};
use crate::process::console::Traffic;
use crate::process::plain_text::last_lines;
use crate::process::screen::Screen;
use crate::store::runs::{Activity, AgentState};

/// The screen is read when output has paused for this long,
const OUTPUT_PAUSE: Duration = Duration::from_millis(80);
/// or has gone on for this long,
const LONGEST_UNREAD: Duration = Duration::from_millis(600);
/// but no more often than this.
const BETWEEN_READS: Duration = Duration::from_millis(200);
/// A prompt counts as idle only on a screen that has stood for this long, since a narrow pane may
/// cut off the words that tell of work, but not the spinner.
const STILL: Duration = Duration::from_millis(300);
/// How long a dialog must have stood before anything is done about it. Dialogs ignore early keys.
const DIALOG_PAUSE: Duration = Duration::from_millis(400);
/// How long a key may take to show before it counts as lost.
const KEY_PATIENCE: Duration = Duration::from_secs(4);
const MAX_KEYS: u32 = 12;
/// How long a person's last key, or the last news, holds the next news back.
const HOLD_BACK: Duration = Duration::from_millis(500);
/// How long a known CLI may show nothing that is recognised before a person is called.
const UNKNOWN_LIMIT: Duration = Duration::from_secs(15);
/// The longest between two looks at whether a silent program has begun to read.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_secs(30);

/// What is known of the agent before it starts.
pub struct Setup {
    /// `None` for a program whose screens are not known.
    pub screens: Option<&'static Screens>,
    pub outage_signs: Option<&'static dyn OutageSigns>,
    /// Whether the user chose to skip permissions.
    pub may_bypass: bool,
    pub has_prompt: bool,
    /// Its prompt, if its arguments do not hold that.
    pub prompt_to_paste: Option<String>,
    /// How long it may take to become ready.
    pub ready_timeout: Duration,
    /// How long a program that looks ready may still be starting.
    pub prompt_delay: Duration,
}

/// What can be seen of the agent. None of it changes anything. These are functions because some
/// are costly, and a step needs only a few.
pub trait Observations {
    fn traffic(&self) -> Traffic;
    fn screen(&self) -> Screen;
    /// Whether it has asked to be told where a paste starts and ends.
    fn brackets_pastes(&self) -> bool;
    /// Whether one of its processes is known to be reading its terminal.
    fn awaits_input(&self) -> bool;
    /// Whether one of its processes is computing.
    fn is_busy(&self) -> bool;
    /// Whether it has approved a request to shut down within the past `time`.
    fn has_agreed_to_end(&self, time: Duration) -> bool;
    /// How long ago it was last given news, by a paste or through its hook.
    fn since_woken(&self) -> Option<Duration>;
    /// Whether it is in an outage, and should try again.
    fn is_try_due(&self) -> bool;
    /// What the clock on the wall shows.
    fn local_time(&self) -> ZonedDateTime;
}

/// What the attendant wants done.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Press this key.
    Press(&'static str),
    /// Paste this, and press Enter.
    Submit(String),
    /// Take the agent's next line of news, if it has one, and call [`Attendant::deliver`].
    TakeNews,
    /// Record this. If it has a question, tell the leader.
    Show(Activity),
    /// Take note of what the screen shows of an outage.
    Note(Sign),
    /// Take note that a key has had it try again.
    Tried,
    /// End the agent.
    Stop,
}

/// The outcome of one step.
pub struct Step {
    now: Instant,
    /// In the order in which they are to be done.
    pub effects: Vec<Effect>,
    /// When the next step is due, if the agent prints nothing and has no news before then.
    pub wake_at: Option<Instant>,
}

/// What the screen says of the agent's start.
#[derive(Debug, PartialEq)]
pub enum StartUp {
    /// Nothing, since its screens are not known.
    Unknown,
    Loading,
    /// It is at a dialog, or at a prompt that may yet give way to one.
    Showing,
    /// With the question, if it cannot go on without a person.
    Over(Option<String>),
}

pub struct Attendant {
    setup: Setup,
    began: Instant,
    /// What it was last shown to be doing.
    activity: Activity,

    screen: Screen,
    reading: Reading,
    /// What the screen shows, if that is a menu about an outage.
    outage_menu: Option<Menu>,
    read_at: Instant,
    /// Since when the screen has been the same.
    same_since: Instant,

    /// Whether its dialogs may still be answered. Some CLIs show their prompt even before those.
    is_starting: bool,
    /// Whether it has yet to act on the prompt in its arguments.
    owes_first_turn: bool,
    /// Since when it has shown its prompt, with no dialog since.
    ready_at: Option<Instant>,
    keys_pressed: u32,
    /// When a key was pressed that the screen does not show yet.
    key_pressed_at: Option<Instant>,
    typed_at: Option<Instant>,
}

impl Step {
    fn at(now: Instant) -> Self {
        Self { now, effects: Vec::new(), wake_at: None }
    }

    /// Whether `time` has passed since `start`. If not, a step is due when it has.
    fn has_passed(&mut self, start: Instant, time: Duration) -> bool {
        // A setting may be too long to be added to any time.
        let Some(due) = start.checked_add(time) else { return false };
        if due > self.now {
            self.wake_by(due);
        }
        due <= self.now
    }

    fn wake_by(&mut self, due: Instant) {
        self.wake_at = Some(self.wake_at.map_or(due, |earlier| earlier.min(due)));
    }
}

impl Attendant {
    pub fn new(now: Instant, setup: Setup) -> Self {
        Self {
            began: now,
            activity: Activity { state: AgentState::Working, question: None },
            screen: Screen::default(),
            reading: Reading::Unknown,
            outage_menu: None,
            read_at: now,
            same_since: now,
            is_starting: true,
            owes_first_turn: setup.has_prompt && setup.screens.is_some(),
            ready_at: None,
            keys_pressed: 0,
            key_pressed_at: None,
            typed_at: None,
            setup,
        }
    }

    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// When a person last typed, as of the last step.
    pub fn typed_at(&self) -> Option<Instant> {
        self.typed_at
    }

    pub fn start_up(&self, now: Instant) -> StartUp {
        if !self.knows_screens() {
            StartUp::Unknown
        } else if !self.is_starting || self.activity.question.is_some() {
            StartUp::Over(self.activity.question.clone())
        } else if now - self.began >= self.setup.ready_timeout {
            StartUp::Over(None)
        } else if self.reading == Reading::Unknown {
            StartUp::Loading
        } else {
            StartUp::Showing
        }
    }

    /// Decides what is due at `now`. It may be called at any time, and must be called when the agent
    /// has printed, when it may have news, and at the last step's `wake_at`.
    pub fn step(&mut self, now: Instant, seen: &impl Observations) -> Step {
        let mut step = Step::at(now);
        let traffic = seen.traffic();
        self.typed_at = traffic.typed_at;
        let is_late = step.has_passed(self.began, self.setup.ready_timeout);

        if let Some(printed_at) = traffic.printed_at.filter(|printed_at| *printed_at > self.read_at) {
            // Nothing is decided on a screen that is out of date.
            if !self.is_read_due(&mut step, printed_at) {
                return step;
            }
            self.read_screen(now, seen);
            step.effects.extend(self.sign_of_outage().map(Effect::Note));
        } else if !self.knows_screens() && self.reading == Reading::Unknown {
            self.look_for_silent_prompt(&mut step, seen);
        }

        match self.reading {
            Reading::Answerable(key) if self.outage_menu.is_some() => {
                self.at_outage_menu(&mut step, seen, traffic, key);
            }
            Reading::Working => self.show(&mut step, AgentState::Working),
            Reading::Idle { is_empty } => self.at_prompt(&mut step, seen, traffic, is_empty),
            Reading::Answerable(key) if self.is_starting && self.keys_pressed < MAX_KEYS => {
                self.answer_dialog(&mut step, key);
            }
            Reading::Answerable(_) | Reading::Asking => self.at_question(&mut step),
            Reading::Unknown => self.at_unknown_screen(&mut step, seen, traffic, is_late),
        }
        step
    }

    /// Goes on from [`Effect::TakeNews`], with the line that was taken.
    pub fn deliver(&mut self, now: Instant, news: Option<String>) -> Vec<Effect> {
        let mut step = Step::at(now);
        match news {
            Some(line) => self.submit(&mut step, line),
            None => self.show(&mut step, AgentState::Idle),
        }
        step.effects
    }

    // Reading the screen.

    fn is_read_due(&self, step: &mut Step, printed_at: Instant) -> bool {
        let is_worth_reading =
            step.has_passed(printed_at, OUTPUT_PAUSE) || step.has_passed(self.read_at, LONGEST_UNREAD);
        is_worth_reading && step.has_passed(self.read_at, BETWEEN_READS)
    }

    fn read_screen(&mut self, now: Instant, seen: &impl Observations) {
        let screen = seen.screen();
        let mut reading = match self.setup.screens {
            Some(screens) => screens.read(&screen, self.setup.may_bypass),
            None => read_any_screen(&screen, || seen.awaits_input()),
        };

        self.outage_menu = match self.setup.outage_signs {
            Some(signs) if reading == Reading::Asking => signs.read_menu(&screen, &seen.local_time()),
            _ => None,
        };
        if let Some(menu) = &self.outage_menu {
            reading = Reading::Answerable(menu.key);
            self.end_start_up();
        }

        // A question may have a clock or a spinner beside it, and is still the same question.
        let has_changed = reading != self.reading || (reading != Reading::Asking && screen != self.screen);
        if has_changed {
            self.same_since = now;
            self.key_pressed_at = None;
        }
        if reading == Reading::Working {
            self.end_start_up();
        }
        if reading.is_dialog() {
            self.ready_at = None;
        }

        self.screen = screen;
        self.reading = reading;
        self.read_at = now;
    }

    fn sign_of_outage(&self) -> Option<Sign> {
        match &self.outage_menu {
            Some(menu) => Some(Sign::Failed(menu.fault.clone())),
            None if self.reading == Reading::Working => {
                self.setup.outage_signs?.read_retry(&self.screen).map(Sign::Retrying)
            }
            None => None,
        }
    }

    /// A program may start to read without printing anything. The longer it has been silent, the less
    /// often that is looked for.
    fn look_for_silent_prompt(&mut self, step: &mut Step, seen: &impl Observations) {
        let interval = ((step.now - self.same_since) / 4).clamp(OUTPUT_PAUSE, LONGEST_BETWEEN_LOOKS);
        if !step.has_passed(self.read_at, interval) {
            return;
        }
        self.read_at = step.now;
        self.reading = read_any_screen(&self.screen, || seen.awaits_input());

        // News brings a step of its own, but nothing else would bring one for the prompt.
        if self.setup.prompt_to_paste.is_some() {
            step.wake_by(step.now + interval);
        }
    }

    // Acting on what it shows.

    fn answer_dialog(&mut self, step: &mut Step, key: &'static str) {
        if self.press_when_due(step, key) {
            self.keys_pressed += 1;
        }
        self.show(step, AgentState::Working);
    }

    /// The menu is a person's until it is time to try again.
    fn at_outage_menu(
        &mut self,
        step: &mut Step,
        seen: &impl Observations,
        traffic: Traffic,
        key: &'static str,
    ) {
        let is_in_use = traffic.typed_at.is_some_and(|typed_at| !step.has_passed(typed_at, KEY_PATIENCE));
        let is_try = self.outage_menu.as_ref().is_some_and(|menu| menu.is_try);
        if seen.is_try_due() && !is_in_use && self.press_when_due(step, key) && is_try {
            step.effects.push(Effect::Tried);
        }
        self.show(step, AgentState::Idle);
    }

    /// One key, and then no other until the screen has shown what it did. Says whether it was pressed.
    fn press_when_due(&mut self, step: &mut Step, key: &'static str) -> bool {
        let is_due = match self.key_pressed_at {
            Some(pressed_at) => step.has_passed(pressed_at, KEY_PATIENCE),
            None => step.has_passed(self.same_since, DIALOG_PAUSE),
        };
        if is_due {
            step.effects.push(Effect::Press(key));
            step.wake_by(step.now + KEY_PATIENCE);
            self.key_pressed_at = Some(step.now);
        }
        is_due
    }

    fn at_question(&mut self, step: &mut Step) {
        // A person who moves through a dialog changes it, and is not to be called again for that.
        let needs_input = step.has_passed(self.same_since, DIALOG_PAUSE) || self.is(AgentState::NeedsInput);
        self.show(step, if needs_input { AgentState::NeedsInput } else { AgentState::Working });
    }

    fn at_unknown_screen(
        &mut self,
        step: &mut Step,
        seen: &impl Observations,
        traffic: Traffic,
        is_late: bool,
    ) {
        if self.knows_screens() && step.has_passed(self.same_since, UNKNOWN_LIMIT) {
            return self.show(step, AgentState::NeedsInput);
        }
        if self.setup.prompt_to_paste.is_none() {
            return self.show(step, AgentState::Working);
        }

        // A full-screen program whose input box is not known says at least that it takes pastes.
        let seems_ready = !self.knows_screens()
            && seen.brackets_pastes()
            && step.has_passed(self.same_since, self.setup.prompt_delay)
            && !seen.is_busy();
        if seems_ready {
            return self.at_prompt(step, seen, traffic, false);
        }
        self.show(step, if is_late { AgentState::Stalled } else { AgentState::Working });
    }

    fn at_prompt(&mut self, step: &mut Step, seen: &impl Observations, traffic: Traffic, shows_empty: bool) {
        let ready_at = *self.ready_at.get_or_insert(step.now);
        if traffic.is_pasting {
            return self.show(step, AgentState::Working);
        }
        // A CLI shows its input box for a moment before it starts on the prompt in its arguments.
        if self.owes_first_turn && !step.has_passed(ready_at, self.setup.prompt_delay) {
            return self.show(step, AgentState::Working);
        }
        if !step.has_passed(self.same_since, STILL) {
            // A screen that changes with a person's keys shows no work.
            let is_recent = |typed_at| step.now - typed_at < HOLD_BACK;
            let is_typed_in = traffic.is_mid_line && traffic.typed_at.is_some_and(is_recent);
            return self.show(step, if is_typed_in { AgentState::Idle } else { AgentState::Working });
        }
        self.end_start_up();

        // A model cannot make its CLI exit. It can have agreed only in the turn that has just ended.
        if !self.is(AgentState::Idle) && seen.has_agreed_to_end(step.now - self.began) {
            step.effects.push(Effect::Stop);
            return self.show(step, AgentState::Idle);
        }

        if !self.may_type(step, seen, traffic, shows_empty) {
            return self.show(step, AgentState::Idle);
        }
        match self.setup.prompt_to_paste.take() {
            Some(prompt) => self.submit(step, prompt),
            None => step.effects.push(Effect::TakeNews),
        }
    }

    /// Whether the input is empty, and neither a person nor earlier news has just used it.
    fn may_type(
        &self,
        step: &mut Step,
        seen: &impl Observations,
        traffic: Traffic,
        shows_empty: bool,
    ) -> bool {
        let is_empty = if self.knows_screens() {
            // It may show a suggestion in an empty box, or keep text there after an Enter.
            shows_empty || traffic.typed_at.is_none()
        } else {
            !traffic.is_mid_line
        };
        if !is_empty {
            return false;
        }
        let woken_at = seen.since_woken().and_then(|age| step.now.checked_sub(age));
        match traffic.typed_at.max(woken_at) {
            Some(used_at) => step.has_passed(used_at, HOLD_BACK),
            None => true,
        }
    }

    fn submit(&mut self, step: &mut Step, text: String) {
        step.effects.push(Effect::Submit(text));
        // What was read no longer holds, and nothing more is typed until the screen is read again.
        self.reading = Reading::Unknown;
        self.same_since = step.now;
        self.show(step, AgentState::Working);
    }

    fn show(&mut self, step: &mut Step, state: AgentState) {
        if self.is(state) {
            return;
        }
        let question = (state == AgentState::NeedsInput).then(|| last_lines(&self.screen.text));
        self.activity = Activity { state, question };
        step.effects.push(Effect::Show(self.activity.clone()));
    }

    fn end_start_up(&mut self) {
        self.is_starting = false;
        self.owes_first_turn = false;
    }

    fn is(&self, state: AgentState) -> bool {
        self.activity.state == state
    }

    fn knows_screens(&self) -> bool {
        self.setup.screens.is_some()
    }
}
