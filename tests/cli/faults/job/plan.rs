//! The tasks of the whole job, and the check that they must pass.
//!
//! Tasks come in pairs with the same blockers, so that the two are often at work together. Each adds a line to
//! `work/<name>`. None has more than one flaw, so that none fails often enough to be set aside.

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

/// Fails on a broken task, on two equal claims, and on a conflict that was not resolved.
pub const CHECK: &str = r#"test -z "$(ls broken; sort claims/* | uniq -d; grep -r '^<<<<<<<' shared)""#;

/// A pair's blockers are among this many earlier tasks.
const BLOCKERS_WITHIN: usize = 40;

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Plain,
    /// Both of the pair add their names to `shared/<pair>`.
    Conflict,
    /// The same, and each waits until the other has, so that they are sure to conflict.
    Meet,
    /// Each of the pair passes the check without the other.
    Clash,
    /// It fails the check until it has been told so.
    Broken,
    /// Its first agent is killed in the middle of `git commit`, which few kills from outside would hit.
    Fatal,
    /// It waits for the faults to end, so that each of those finds a job to hit.
    Last,
}

pub struct Planned {
    pub name: String,
    pub kind: Kind,
    pub pair: usize,
    pub blockers: Vec<String>,
}

pub fn make(count: usize, dice: &mut TestRng) -> Vec<Planned> {
    let name_of = |number: usize| format!("t{number}");
    let mut plan = Vec::new();
    for pair in 0..count / 2 {
        let first = pair * 2;
        let kind = match (pair, dice.random_range(0..10)) {
            (0, _) => Kind::Meet,
            (1, _) | (4.., 0) => Kind::Clash,
            (2, _) | (4.., 1) => Kind::Broken,
            (3, _) => Kind::Fatal,
            (_, 2 | 3) => Kind::Conflict,
            _ => Kind::Plain,
        };

        let mut blockers = Vec::new();
        if pair > 2 {
            let earlier = first.saturating_sub(BLOCKERS_WITHIN)..first;
            blockers.extend((0..2).map(|_| name_of(dice.random_range(earlier.clone()))));
            blockers.dedup();
        }
        for number in [first, first + 1] {
            plan.push(Planned { name: name_of(number), kind, pair, blockers: blockers.clone() });
        }
    }

    let [.., last_but_one, last] = &mut plan[..] else { panic!("the plan is too short") };
    last_but_one.kind = Kind::Plain;
    last.kind = Kind::Last;
    plan
}

/// As `work --plan` reads it. A description has the task's name, kind, pair and blockers.
pub fn to_json(plan: &[Planned]) -> Value {
    let to_task = |Planned { name, kind, pair, blockers }: &Planned| {
        let description = format!("{name} {kind} {pair} {}", blockers.join(" "));
        json!({"name": name, "subject": name, "description": description, "blocked_by": blockers})
    };
    plan.iter().map(to_task).collect()
}
