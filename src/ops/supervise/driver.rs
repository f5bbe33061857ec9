//! Joins the [`Attendant`] to the world: it observes the real agent, and carries the effects out.

use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use jiff::ZonedDateTime;
use rustix::process::Pid;

use super::attendant::{Attendant, Effect, Observations, Setup, StartUp};
use super::events::{Event, EventSender};
use super::outage_monitor::OutageMonitor;
use super::unfinished::{Idling, Unfinished, Verdict};
use crate::base::{Name, Result, text};
use crate::clis::{self, Invocation, Screens};
use crate::ops::agents::{self, News};
use crate::ops::scope::TeamScope;
use crate::process::backend::Place;
use crate::process::console::{Console, Traffic};
use crate::process::owned_thread::OwnedThread;
use crate::process::screen::Screen;
use crate::process::session;
use crate::store::mail::Draft;
use crate::store::runs::{Activity, AgentState, RunStore};
use crate::store::tasks::Task;

/// How often news is looked for, on a file system that sends no notifications.
const LOOK_ANYWAY: Duration = Duration::from_secs(30);

pub struct AttendantDriver {
    attendant: Attendant,
    team: TeamScope,
    agent: Name,
    screens: Option<&'static Screens>,
    how_to_watch: String,
    first_prompt: Option<String>,
    news: News,
    unfinished: Unfinished,
    /// Since when it has been at its prompt.
    idle_since: Option<Instant>,
    /// Whether it is shown as stalled, where the attendant has it idle.
    is_shown_stalled: bool,
    /// When it is to be judged for idling with a task.
    judge_at: Option<Instant>,
    events: EventSender,
    _news_watcher: OwnedThread,
}

/// The running agent.
struct LiveAgent<'a> {
    console: &'a Console,
    /// The leader of its session.
    process: Pid,
    news: &'a News,
    outages: Option<&'a OutageMonitor>,
}

impl AttendantDriver {
    /// Called just before the agent starts, and shows it as working.
    pub fn start(
        team: &TeamScope,
        invocation: &Invocation,
        place: &Place,
        prompt_to_paste: Option<String>,
        events: EventSender,
    ) -> Result<Self> {
        let agent = invocation.agent.clone();
        let news = News::of(team, &agent)?;
        news.records().forget_told()?;
        let news_watcher = watch_news(&news, events.clone())?;

        let settings = team.local().settings();
        let cli = clis::of(&invocation.command);
        let screens = cli.screens();
        let setup = Setup {
            screens,
            outage_signs: cli.outage_signs(),
            may_bypass: invocation.permissions.bypass,
            has_prompt: invocation.prompt.is_some(),
            prompt_to_paste,
            ready_timeout: settings.duration("spawn_ready_timeout")?,
            prompt_delay: settings.duration("spawn_prompt_delay")?,
        };
        let driver = Self {
            attendant: Attendant::new(Instant::now(), setup),
            team: team.clone(),
            how_to_watch: agents::how_to_watch(place.backend(), team.name(), &agent),
            agent,
            screens,
            first_prompt: invocation.prompt.clone(),
            news,
            unfinished: Unfinished::default(),
            idle_since: None,
            is_shown_stalled: false,
            judge_at: None,
            events,
            _news_watcher: news_watcher,
        };
        driver.show(driver.attendant.activity())?;
        Ok(driver)
    }

    pub fn start_up(&self) -> StartUp {
        self.attendant.start_up(Instant::now())
    }

    /// Does whatever is due, and says when to call this again if nothing happens.
    pub fn attend(
        &mut self,
        console: &mut Console,
        process: Pid,
        outages: &mut Option<OutageMonitor>,
    ) -> Option<Instant> {
        // A write would bring the folder of a removed team back.
        if !self.team.dir().exists() {
            return None;
        }
        let agent = LiveAgent { console, process, news: &self.news, outages: outages.as_ref() };
        let step = self.attendant.step(Instant::now(), &agent);
        self.judge_at = None;
        // The agent goes on whatever fails here, and the next event brings another step.
        if let Err(error) = self.carry_out(step.effects, console, outages) {
            tracing::info!("{error}");
        }
        [step.wake_at, self.judge_at].into_iter().flatten().min()
    }

    fn carry_out(
        &mut self,
        effects: Vec<Effect>,
        console: &mut Console,
        outages: &mut Option<OutageMonitor>,
    ) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::Press(key) => console.press(key),
                Effect::Submit(text) => self.submit(&text, console)?,
                Effect::TakeNews => {
                    let line = match outages {
                        Some(outages) if outages.is_in_outage() => self.take_try(outages)?,
                        _ => self.take_news()?,
                    };
                    let more = self.attendant.deliver(Instant::now(), line);
                    self.carry_out(more, console, outages)?;
                }
                Effect::Show(activity) => {
                    if activity.state != AgentState::Idle {
                        self.idle_since = None;
                    }
                    self.is_shown_stalled = false;
                    self.show(&activity)?;
                }
                Effect::Note(sign) => {
                    if let Some(outages) = outages {
                        outages.note(sign);
                    }
                }
                Effect::Tried => {
                    if let Some(outages) = outages {
                        outages.tried();
                    }
                }
                Effect::Stop => self.events.send(Event::Stop),
            }
        }
        Ok(())
    }

    /// The line that has it try again, if that is due.
    fn take_try(&self, outages: &mut OutageMonitor) -> Result<Option<String>> {
        if !outages.is_try_due() {
            return Ok(None);
        }
        outages.tried();
        match &self.first_prompt {
            Some(prompt) if outages.has_lost_prompt() => Ok(Some(prompt.clone())),
            _ => agents::word_to_go_on(&self.team, &self.agent).map(Some),
        }
    }

    /// Its news, or else a reminder of its task.
    fn take_news(&mut self) -> Result<Option<String>> {
        // A CLI that has a hook gets its news through that.
        let news = if self.news.records().has_hook()? { None } else { self.news.take()? };
        // What looks like the prompt of a program that is not known need not be the end of a turn.
        if news.is_some() || self.screens.is_none() {
            return Ok(news);
        }

        let now = Instant::now();
        let since = *self.idle_since.get_or_insert(now);
        let Some(task) = self.news.unfinished_task()? else { return self.show_stalled(false).map(|()| None) };

        let idling = Idling { since, typed_at: self.attendant.typed_at() };
        match self.unfinished.judge(now, &idling, &format!("{} {}", task.id, task.held_since)) {
            Verdict::Wait(due) => self.judge_at = Some(due),
            Verdict::Remind => return Ok(Some(reminder_of_task(self.team.name()))),
            Verdict::Report => self.report_stall(&task)?,
            Verdict::Stalled => self.show_stalled(true)?,
        }
        Ok(None)
    }

    fn report_stall(&mut self, task: &Task) -> Result<()> {
        self.show_stalled(true)?;
        let Self { team, agent, how_to_watch, .. } = &*self;
        let is_of_pool = team.find_member(&team.roster()?, agent)?.is_of_pool();

        let outlook = if is_of_pool {
            "Its pool starts it again.".to_owned()
        } else {
            format!("Mail wakes it, and {how_to_watch} shows its screen.")
        };
        let text = format!(
            "Agent '{agent}' has stalled: it was reminded of task {} ({}), and has again ended its turn without \
             completing it. {outlook}",
            task.id,
            text::one_line(&task.subject, 80)
        );
        let told = agents::tell_leader_of(team, agent, "stalled", Draft::text(text));
        if is_of_pool {
            self.events.send(Event::Stop);
        }
        told
    }

    fn show_stalled(&mut self, is_stalled: bool) -> Result<()> {
        if is_stalled == self.is_shown_stalled {
            return Ok(());
        }
        self.is_shown_stalled = is_stalled;
        let state = if is_stalled { AgentState::Stalled } else { AgentState::Idle };
        self.show(&Activity { state, question: None })
    }

    fn submit(&self, text: &str, console: &mut Console) -> Result<()> {
        let screens = self.screens;
        // A dialog that opens during the paste would take the Enter as its answer.
        let has_no_dialog =
            move |screen: &Screen| screens.is_none_or(|known| !known.read(screen, true).is_dialog());
        console.submit(text, has_no_dialog)
    }

    fn show(&self, activity: &Activity) -> Result<()> {
        RunStore::new(self.team.paths()).set_activity(&self.agent, activity)?;

        let Some(question) = &activity.question else { return Ok(()) };
        let Self { agent, how_to_watch, .. } = self;
        let team = self.team.name();
        let text = format!(
            "Agent '{agent}' needs input from a person, through {how_to_watch} or \
             `clawteam permission list {team}`. Its screen shows:\n{question}"
        );
        agents::tell_leader_of(&self.team, agent, "needs_input", Draft::text(text))
    }
}

/// It holds nothing from the task, which anyone may have written.
fn reminder_of_task(team: &Name) -> String {
    format!(
        "[clawteam] You ended your turn, but still hold a task. Complete it, or ask with `clawteam inbox ask` for \
         what you lack. If a command is still running, wait for it within this turn. Run: clawteam next {team}"
    )
}

/// A thread that sends an event whenever there may be news.
fn watch_news(news: &News, events: EventSender) -> Result<OwnedThread> {
    let mut watch = Watch::new(None).looking_every(LOOK_ANYWAY);
    news.watch(&mut watch)?;
    Ok(events.forward(watch))
}

impl Observations for LiveAgent<'_> {
    fn traffic(&self) -> Traffic {
        self.console.traffic()
    }

    fn screen(&self) -> Screen {
        self.console.screen()
    }

    fn brackets_pastes(&self) -> bool {
        self.console.brackets_pastes()
    }

    fn awaits_input(&self) -> bool {
        session::awaits_input(self.process)
    }

    fn is_busy(&self) -> bool {
        session::is_busy(self.process)
    }

    fn has_agreed_to_end(&self, time: Duration) -> bool {
        self.news.has_agreed_to_end(time).unwrap_or(false)
    }

    fn since_woken(&self) -> Option<Duration> {
        self.news.records().since_woken().unwrap_or_default()
    }

    fn is_try_due(&self) -> bool {
        self.outages.is_some_and(OutageMonitor::is_try_due)
    }

    fn local_time(&self) -> ZonedDateTime {
        ZonedDateTime::now()
    }
}
