//! The attendant in virtual time. As under a supervisor, it gets a step only on an event, or when it
//! has asked for one. Times are milliseconds since the agent started.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::ZonedDateTime;

use super::{Attendant, Effect, MAX_KEYS, Observations, Setup, StartUp};
use crate::clis;
use crate::process::console::Traffic;
use crate::process::screen::Screen;
use crate::store::runs::AgentState::{self, Idle, NeedsInput, Stalled, Working};

const DOWN: &str = "\x1b[B";
const ENTER: &str = "\r";

/// The agent, as far as it can be observed.
struct Agent {
    now: Instant,
    traffic: Traffic,
    screen: Screen,
    brackets_pastes: bool,
    awaits_input: bool,
    is_busy: bool,
    has_agreed_to_end: bool,
    woken_at: Option<Instant>,
    is_try_due: bool,
}

impl Observations for Agent {
    fn traffic(&self) -> Traffic {
        self.traffic
    }

    fn screen(&self) -> Screen {
        self.screen.clone()
    }

    fn brackets_pastes(&self) -> bool {
        self.brackets_pastes
    }

    fn awaits_input(&self) -> bool {
        self.awaits_input
    }

    fn is_busy(&self) -> bool {
        self.is_busy
    }

    fn has_agreed_to_end(&self, _: Duration) -> bool {
        self.has_agreed_to_end
    }

    fn since_woken(&self) -> Option<Duration> {
        self.woken_at.map(|woken_at| self.now - woken_at)
    }

    fn is_try_due(&self) -> bool {
        self.is_try_due
    }

    fn local_time(&self) -> ZonedDateTime {
        ZonedDateTime::default()
    }
}

struct Simulation {
    attendant: Attendant,
    agent: Agent,
    began: Instant,
    wake_at: Option<Instant>,
    news: VecDeque<String>,
    /// Each key and each paste, with its time.
    typed: Vec<(u128, String)>,
    states: Vec<(u128, AgentState)>,
    stops: usize,
}

fn setup(cli: &str) -> Setup {
    Setup {
        screens: clis::of(&[cli.into()]).screens(),
        outage_signs: clis::of(&[cli.into()]).outage_signs(),
        may_bypass: false,
        has_prompt: false,
        prompt_to_paste: None,
        ready_timeout: Duration::from_secs(30),
        prompt_delay: Duration::from_secs(2),
    }
}

fn pasted_prompt(cli: &str) -> Setup {
    Setup { has_prompt: true, prompt_to_paste: Some("Go".into()), ..setup(cli) }
}

impl Simulation {
    fn start(setup: Setup) -> Self {
        let now = Instant::now();
        let agent = Agent {
            now,
            traffic: Traffic::default(),
            screen: Screen::default(),
            brackets_pastes: false,
            awaits_input: false,
            is_busy: false,
            has_agreed_to_end: false,
            woken_at: None,
            is_try_due: false,
        };
        let mut simulation = Self {
            attendant: Attendant::new(now, setup),
            agent,
            began: now,
            wake_at: None,
            news: VecDeque::new(),
            typed: Vec::new(),
            states: Vec::new(),
            stops: 0,
        };
        simulation.step();
        simulation
    }

    /// Claude Code, which has been idle for a second. It is now 2000 ms.
    fn idle_claude() -> Self {
        let mut simulation = Self::start(setup("claude"));
        simulation.until(620).show("claude-idle").until(2000);
        assert_eq!(simulation.states, [(920, Idle)]);
        simulation.states.clear();
        simulation
    }

    fn until(&mut self, time: u64) -> &mut Self {
        let end = self.began + Duration::from_millis(time);
        while let Some(wake_at) = self.wake_at.filter(|wake_at| *wake_at <= end) {
            assert!(wake_at > self.agent.now, "it would spin");
            self.agent.now = wake_at;
            self.step();
        }
        self.agent.now = end;
        self
    }

    fn print(&mut self, screen: &str) -> &mut Self {
        self.agent.screen = Screen { text: screen.into(), cursor_row: None };
        self.agent.traffic.printed_at = Some(self.agent.now);
        self.step()
    }

    /// Prints a recorded screen of a real CLI.
    fn show(&mut self, sample: &str) -> &mut Self {
        let path = format!("{}/src/clis/screens/samples/{sample}.txt", env!("CARGO_MANIFEST_DIR"));
        self.print(&std::fs::read_to_string(path).unwrap())
    }

    fn person_types(&mut self, is_mid_line: bool) -> &mut Self {
        self.agent.traffic.typed_at = Some(self.agent.now);
        self.agent.traffic.is_mid_line = is_mid_line;
        self
    }

    fn news_comes(&mut self, line: &str) -> &mut Self {
        self.news.push_back(line.into());
        self.step()
    }

    fn step(&mut self) -> &mut Self {
        let step = self.attendant.step(self.agent.now, &self.agent);
        self.wake_at = step.wake_at;
        self.apply(step.effects);
        self
    }

    fn apply(&mut self, effects: Vec<Effect>) {
        let time = (self.agent.now - self.began).as_millis();
        for effect in effects {
            match effect {
                Effect::Press(key) => self.typed.push((time, key.into())),
                Effect::Submit(text) => self.typed.push((time, text)),
                Effect::Show(activity) => self.states.push((time, activity.state)),
                Effect::Note(_) => {}
                Effect::Tried => self.agent.is_try_due = false,
                Effect::Stop => self.stops += 1,
                Effect::TakeNews => {
                    let line = self.news.pop_front();
                    if line.is_some() {
                        self.agent.woken_at = Some(self.agent.now);
                    }
                    let more = self.attendant.deliver(self.agent.now, line);
                    self.apply(more);
                }
            }
        }
    }

    fn typed(&self) -> Vec<(u128, &str)> {
        self.typed.iter().map(|(time, text)| (*time, text.as_str())).collect()
    }

    fn start_up(&self) -> StartUp {
        self.attendant.start_up(self.agent.now)
    }
}

// Dialogs.

#[test]
fn trust_is_accepted_a_key_at_a_time_each_on_a_screen_that_has_stood() {
    let mut run = Simulation::start(setup("claude"));
    assert_eq!(run.until(100).start_up(), StartUp::Loading);
    run.show("claude-trust").until(700);
    assert_eq!(run.start_up(), StartUp::Showing);

    run.show("claude-trust-chosen").until(1200).show("claude-working").until(1500);
    assert_eq!(run.typed(), [(600, DOWN), (1180, ENTER)]);
    assert_eq!(run.start_up(), StartUp::Over(None));
}

#[test]
fn a_key_that_shows_no_effect_is_tried_again_slowly_and_then_a_person_is_called() {
    let mut run = Simulation::start(setup("claude"));
    run.until(100).show("claude-trust").until(100_000);

    assert_eq!(run.typed()[..2], [(600, DOWN), (4600, DOWN)]);
    assert_eq!(run.typed.len(), MAX_KEYS as usize);
    assert_eq!(run.states, [(48_600, NeedsInput)]);
}

#[test]
fn the_bypass_warning_is_answered_only_for_a_user_who_chose_to_bypass() {
    let mut chosen = Simulation::start(Setup { may_bypass: true, ..setup("claude") });
    assert_eq!(chosen.until(100).show("claude-bypass").until(1000).typed(), [(600, DOWN)]);

    let mut other = Simulation::start(setup("claude"));
    assert_eq!(other.until(100).show("claude-bypass").until(60_000).typed(), []);
    assert!(matches!(other.start_up(), StartUp::Over(Some(question)) if question.contains("Yes, I accept")));
}

#[test]
fn a_trust_dialog_after_the_start_is_left_to_a_person() {
    let mut run = Simulation::idle_claude();
    run.show("claude-trust-chosen").until(60_000);
    assert_eq!(run.typed(), []);
    assert_eq!(run.states, [(2000, Working), (2400, NeedsInput)]);
}

// The first prompt.

#[test]
fn news_waits_while_a_cli_may_yet_start_on_the_prompt_in_its_arguments() {
    let mut run = Simulation::start(Setup { has_prompt: true, ..setup("codex") });
    run.news_comes("mail").until(100).show("codex-idle").until(1500);
    assert_eq!(run.start_up(), StartUp::Showing);

    run.show("codex-working").until(5000).show("codex-idle").until(6000);
    assert_eq!(run.typed(), [(5300, "mail")]);
}

#[test]
fn a_prompt_is_pasted_once_when_the_program_is_ready_and_before_any_news() {
    let mut run = Simulation::start(pasted_prompt("other"));
    run.news_comes("mail").until(100).print("Loading 40%").until(3000).print("Loaded\n> ").until(4000);
    assert_eq!(run.typed(), [(3300, "Go")]);

    run.print("Done\n> ").until(60_000);
    assert_eq!(run.typed()[1..], [(4300, "mail")]);
}

#[test]
fn a_program_that_reads_without_printing_gets_its_prompt() {
    let mut run = Simulation::start(pasted_prompt("other"));
    assert_eq!(run.until(1000).typed(), []);

    run.agent.awaits_input = true;
    run.until(1500);
    assert!(matches!(run.typed()[..], [(_, "Go")]));
}

#[test]
fn a_full_screen_program_gets_its_prompt_when_it_takes_pastes_and_has_stopped_computing() {
    let mut run = Simulation::start(pasted_prompt("other"));
    run.agent.brackets_pastes = true;
    run.agent.is_busy = true;
    assert_eq!(run.until(100).print("Type here").until(5000).typed(), []);

    run.agent.is_busy = false;
    run.until(8000);
    assert!(matches!(run.typed()[..], [(_, "Go")]));
}

// Waking.

#[test]
fn an_idle_agent_gets_news_at_once_and_needs_no_step_until_then() {
    let mut run = Simulation::idle_claude();
    assert_eq!(run.until(60_000).wake_at, None);

    run.news_comes("mail");
    assert_eq!(run.typed(), [(60_000, "mail")]);
    assert_eq!(run.states, [(60_000, Working)]);
}

#[test]
fn a_second_line_waits_until_the_screen_is_idle_again() {
    let mut run = Simulation::idle_claude();
    run.news_comes("one").news_comes("two").until(2100).show("claude-working").until(5000);
    assert_eq!(run.typed(), [(2000, "one")]);

    run.show("claude-idle").until(6000);
    assert_eq!(run.typed()[1..], [(5300, "two")]);
}

#[test]
fn nothing_is_typed_into_a_screen_that_keeps_changing_though_it_ends_in_a_prompt() {
    let mut run = Simulation::start(setup("other"));
    run.news_comes("mail");
    for tick in 1..100 {
        run.until(tick * 100).print(&format!("step {tick}\n> "));
    }
    assert_eq!(run.typed(), []);
}

#[test]
fn nothing_is_added_to_a_paste_that_is_under_way() {
    let mut run = Simulation::idle_claude();
    run.agent.traffic.is_pasting = true;
    assert_eq!(run.news_comes("mail").until(9000).typed(), []);

    run.agent.traffic.is_pasting = false;
    assert_eq!(run.step().typed(), [(9000, "mail")]);
}

#[test]
fn an_agent_that_has_agreed_to_end_is_stopped_when_its_turn_is_over() {
    let mut run = Simulation::idle_claude();
    run.show("claude-working").until(3000);
    run.agent.has_agreed_to_end = true;
    assert_eq!(run.step().until(9000).stops, 0);

    assert_eq!(run.show("claude-idle").until(20_000).stops, 1);
}

// A person typing.

#[test]
fn news_waits_for_what_a_person_has_half_typed_and_the_agent_stays_idle() {
    let mut run = Simulation::idle_claude();
    run.person_types(true).show("claude-half-typed").news_comes("mail").until(10_000);
    assert_eq!(run.typed(), []);
    assert_eq!(run.states, []);

    // They clear the line.
    run.person_types(false).show("claude-idle").until(11_000);
    assert_eq!(run.typed(), [(10_500, "mail")]);
}

#[test]
fn text_in_the_input_box_that_nobody_typed_holds_nothing_back() {
    let mut run = Simulation::idle_claude();
    run.show("claude-half-typed").until(3000).news_comes("mail");
    assert_eq!(run.typed(), [(3000, "mail")]);
}

#[test]
fn at_any_other_program_a_person_is_typing_until_they_press_enter() {
    let mut run = Simulation::start(setup("other"));
    run.until(100).person_types(true).print("> half >").news_comes("mail").until(5000);
    assert_eq!(run.typed(), []);

    run.person_types(false).print("> half >\n> ").until(6000);
    assert_eq!(run.typed(), [(5500, "mail")]);
}

// Needing input, and stalls.

#[test]
fn a_question_is_reported_once_though_a_clock_ticks_beside_it() {
    let mut run = Simulation::start(setup("other"));
    run.news_comes("mail");
    for second in 1..20 {
        run.until(second * 1000).print(&format!("{second} s\nDelete it all? [y/N]"));
    }
    assert_eq!(run.states, [(1400, NeedsInput)]);
    assert_eq!(run.attendant.activity().question.as_deref(), Some("1 s\nDelete it all? [y/N]"));
    assert_eq!(run.typed(), []);
}

#[test]
fn a_question_that_passes_at_once_calls_nobody() {
    let mut run = Simulation::idle_claude();
    run.show("claude-asking").until(2200).show("claude-working").until(9000);
    assert_eq!(run.states, [(2000, Working)]);
}

#[test]
fn a_known_cli_that_long_shows_nothing_known_needs_a_person() {
    let mut run = Simulation::start(setup("claude"));
    run.until(100).print("Something new").until(60_000);
    assert_eq!(run.states, [(15_200, NeedsInput)]);
}

#[test]
fn a_program_that_is_not_ready_in_time_has_stalled_but_still_gets_its_prompt() {
    let mut run = Simulation::start(pasted_prompt("other"));
    run.until(100).print("Loading").until(50_000).print("> ").until(51_000);
    assert_eq!(run.states, [(30_000, Stalled), (50_000, Working)]);
    assert_eq!(run.typed(), [(50_300, "Go")]);
}

#[test]
fn a_menu_about_a_limit_calls_nobody_and_gets_one_key_when_a_try_is_due_and_no_person_is_at_it() {
    let mut run = Simulation::start(setup("gemini"));
    run.until(1000).print("Usage limit reached for all Pro models.\n● 1. Keep trying\n  2. Stop\n");
    run.until(60_000).person_types(false);
    run.agent.is_try_due = true;
    run.step().until(120_000);

    assert_eq!(run.typed, [(64_000, ENTER.into())]);
    assert_eq!(run.states, [(1000, Idle)]);
}
