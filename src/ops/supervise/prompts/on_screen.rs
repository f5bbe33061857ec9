//! Does for a CLI with no hooks what those would: it makes requests of its dialogs, and reminds it after a compaction.
//!
//! A key is pressed only at the very dialog that was answered. A person's key may have answered that and brought one
//! that looks the same, so any key of theirs withdraws the request, and what shows afterwards is asked anew.

use std::mem;
use std::time::{Duration, Instant};

use crate::base::{Name, Result, text};
use crate::clis::signals::{Keys, ToolCall};
use crate::ops::permissions::{Asking, denial_for_model};
use crate::ops::scope::TeamScope;
use crate::ops::signals;
use crate::process::console::Console;
use crate::store::permissions::Outcome;
use crate::store::runs::RunStore;
use crate::store::runs::records::RecordFollower;

/// How long a dialog must have stood before it is believed. Dialogs ignore early keys.
const STEADY: Duration = Duration::from_millis(300);
/// How long a key may take to show. Until then, the dialog that it answered is not taken for a new one.
const KEY_PATIENCE: Duration = Duration::from_secs(4);
/// When to look again if the record lacks the call that is drawn. The record may not have been found yet.
const RECORD_PATIENCE: Duration = Duration::from_secs(1);
const MAX_COMMAND_IN_NOTICE: usize = 300;

pub struct ScreenPrompts {
    team: TeamScope,
    agent: Name,
    keys: &'static Keys,
    records: RecordFollower,
    /// The shell's calls that its record last showed as waiting.
    waiting: Vec<ToolCall>,
    /// What the screen asks about.
    call: Option<ToolCall>,
    /// When a person had last pressed a key, as of the last look.
    typed_at: Option<Instant>,
    stage: Stage,
    last_compaction: Option<String>,
}

enum Stage {
    /// There is no dialog, or it is left to the pane.
    Nothing,
    /// It is asked about at this time, if it still shows.
    Due(Instant),
    Open(Box<Asking>),
}

impl ScreenPrompts {
    pub fn new(team: &TeamScope, agent: Name, keys: &'static Keys) -> Result<Self> {
        Ok(Self {
            records: RunStore::new(team.paths()).records(&agent).follow_from_end()?,
            team: team.clone(),
            agent,
            keys,
            waiting: Vec::new(),
            call: None,
            typed_at: None,
            stage: Stage::Nothing,
            last_compaction: None,
        })
    }

    /// Gives the time of the next look, if one is due though nothing happens.
    pub fn look(&mut self, console: &Console, now: Instant) -> Result<Option<Instant>> {
        let screen = console.screen().text;
        self.remind_after_compaction(&screen)?;

        let call = (self.keys.read_prompt)(&screen);
        let typed_at = console.traffic().typed_at;
        if call != self.call || typed_at != self.typed_at {
            self.call = call;
            self.typed_at = typed_at;
            if let Stage::Open(asking) = mem::replace(&mut self.stage, Stage::Due(now + STEADY)) {
                asking.withdraw("A key was pressed in the pane, or the prompt has changed.")?;
            }
        }

        if matches!(self.stage, Stage::Due(due) if now >= due) {
            self.stage = self.ask(now)?;
        }
        self.pass_answer_on(console, now)?;

        Ok(match self.stage {
            Stage::Due(due) => Some(due),
            Stage::Nothing | Stage::Open(_) => None,
        })
    }

    fn ask(&mut self, now: Instant) -> Result<Stage> {
        let Some(drawn) = &self.call else { return Ok(Stage::Nothing) };
        self.records.read_new(|_, line| {
            if let Some(waiting) = (self.keys.waiting_calls)(&line) {
                self.waiting = waiting;
            }
        })?;

        let Some(call) = drawn.exactly(&self.waiting) else { return Ok(Stage::Due(now + RECORD_PATIENCE)) };
        let asking = Asking::begin(&self.team, &self.agent, call)?;
        Ok(asking.map_or(Stage::Nothing, |asking| Stage::Open(Box::new(asking))))
    }

    fn pass_answer_on(&mut self, console: &Console, now: Instant) -> Result<()> {
        let Stage::Open(asking) = &self.stage else { return Ok(()) };
        let Some(settlement) = asking.settlement()? else { return Ok(()) };
        // The disk has taken a moment, in which a person may have answered too.
        if console.traffic().typed_at != self.typed_at {
            return Ok(());
        }

        self.stage = Stage::Due(now + KEY_PATIENCE);
        match settlement.outcome {
            Outcome::Allowed => console.press(self.keys.allow),
            Outcome::Denied => {
                console.press(self.keys.deny);
                // That ends its turn, and takes the call out of its conversation. This starts the next turn.
                let command = self.call.as_ref().map_or("", |call| &call.command);
                let command = text::one_line(command, MAX_COMMAND_IN_NOTICE);
                self.add_notice(&format!("You asked to run: {command}. {}", denial_for_model(&settlement)))?;
            }
            Outcome::Withdrawn => {}
        }
        Ok(())
    }

    fn remind_after_compaction(&mut self, screen: &str) -> Result<()> {
        let Some(line) = (self.keys.find_compaction)(screen) else { return Ok(()) };
        if self.last_compaction.as_deref() == Some(line) {
            return Ok(());
        }
        self.last_compaction = Some(line.to_owned());
        self.add_notice(&signals::reminder(&self.team, &self.agent)?)
    }

    fn add_notice(&self, text: &str) -> Result<()> {
        RunStore::new(self.team.paths()).news(&self.agent).add_notice(text)
    }
}
