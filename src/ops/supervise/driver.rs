//! Joins the [`Attendant`] to the world: it observes the real agent, and carries the effects out.

use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use rustix::process::Pid;

use super::attendant::{Attendant, Effect, Observations, Setup, StartUp};
use super::events::{Event, EventSender};
use crate::base::{Name, Result};
use crate::clis::{self, Invocation, Screens};
use crate::ops::agents::{self, News};
use crate::ops::scope::TeamScope;
use crate::process::backend::Place;
use crate::process::console::{Console, Traffic};
use crate::process::owned_thread::OwnedThread;
use crate::process::screen::Screen;
use crate::process::session;
use crate::store::mail::Draft;
use crate::store::runs::{Activity, RunStore};

/// How often news is looked for, on a file system that sends no notifications.
const LOOK_ANYWAY: Duration = Duration::from_secs(30);

pub struct AttendantDriver {
    attendant: Attendant,
    team: TeamScope,
    agent: Name,
    screens: Option<&'static Screens>,
    how_to_watch: String,
    news: News,
    events: EventSender,
    _news_watcher: OwnedThread,
}

/// The running agent.
struct LiveAgent<'a> {
    console: &'a Console,
    /// The leader of its session.
    process: Pid,
    news: &'a News,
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
        let screens = clis::of(&invocation.command).screens();
        let setup = Setup {
            screens,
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
            news,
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
    pub fn attend(&mut self, console: &mut Console, process: Pid) -> Option<Instant> {
        // A write would bring the folder of a removed team back.
        if !self.team.dir().exists() {
            return None;
        }
        let step = self.attendant.step(Instant::now(), &LiveAgent { console, process, news: &self.news });
        // The agent goes on whatever fails here, and the next event brings another step.
        if let Err(error) = self.carry_out(step.effects, console) {
            tracing::info!("{error}");
        }
        step.wake_at
    }

    fn carry_out(&mut self, effects: Vec<Effect>, console: &mut Console) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::Press(key) => console.press(key),
                Effect::Submit(text) => self.submit(&text, console)?,
                Effect::TakeNews => {
                    // A CLI that has a hook gets its news through that.
                    let line = if self.news.records().has_hook()? { None } else { self.news.take()? };
                    let more = self.attendant.deliver(Instant::now(), line);
                    self.carry_out(more, console)?;
                }
                Effect::Show(activity) => self.show(&activity)?,
                Effect::Stop => self.events.send(Event::Stop),
            }
        }
        Ok(())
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
        let text = format!(
            "Agent '{agent}' needs input from a person, through {how_to_watch}. Its screen shows:\n{question}"
        );
        agents::tell_leader_of(&self.team, agent, "needs_input", Draft::text(text))
    }
}

/// A thread that sends an event whenever there may be news.
fn watch_news(news: &News, events: EventSender) -> Result<OwnedThread> {
    let mut watch = Watch::new(None).looking_every(LOOK_ANYWAY);
    news.watch(&mut watch)?;

    let waker = watch.waker();
    let forward = move || {
        while watch.wait() {
            events.send(Event::Changed);
        }
    };
    Ok(OwnedThread::spawn(forward, move || waker.cancel()))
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
}
