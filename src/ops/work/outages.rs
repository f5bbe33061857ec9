//! What a pool does about its CLI's limits and outages: when it starts no more agents, and when a task has
//! waited for long enough to be passed on.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::base::Name;
use crate::store::runs::{AgentState, OutageRecord};

#[derive(Default)]
pub struct Outages {
    /// Those of the agents that run.
    pub of_agents: BTreeMap<Name, OutageRecord>,
    /// That of the last agent to be stopped for it. With no agent left, nothing else would tell of it.
    remembered: Option<Remembered>,
}

struct Remembered {
    record: OutageRecord,
    until: Timestamp,
}

impl Outages {
    /// What keeps the pool from starting agents. A failure may be one conversation's alone, and so counts only
    /// once a task has been passed on for it.
    pub fn holding_back(&self, now: Timestamp) -> Option<&OutageRecord> {
        let limits = self.of_agents.values().filter(|record| record.state == AgentState::Limited);
        let remembered = self.remembered.as_ref().filter(|remembered| now < remembered.until);
        limits.min_by_key(|record| &record.since).or(remembered.map(|remembered| &remembered.record))
    }

    /// What home is told, so that it passes no task to this pool.
    pub fn to_report(&self, now: Timestamp) -> Option<&OutageRecord> {
        self.holding_back(now).or(self.of_agents.values().min_by_key(|record| &record.since))
    }

    /// Whether the task of `agent` has waited for `timeout`. One that does not run waits for the pool.
    pub fn is_overdue(&self, agent: &Name, is_alive: bool, now: Timestamp, timeout: Duration) -> bool {
        let record = if is_alive { self.of_agents.get(agent) } else { self.holding_back(now) };
        let since = record.and_then(|record| record.since.parse::<Timestamp>().ok());
        since.and_then(|since| since.checked_add(timeout).ok()).is_some_and(|due| due <= now)
    }

    /// Takes note that `agent` is being stopped. Its outage counts until its end, or for `pause` if that is not known.
    pub fn remember(&mut self, agent: &Name, now: Timestamp, pause: Duration) {
        let Some(record) = self.of_agents.get(agent) else { return };
        let end = record.outage.until.as_ref().and_then(|until| until.parse().ok()).filter(|end| *end > now);
        let until = end.unwrap_or(now.checked_add(pause).unwrap_or(Timestamp::MAX));
        self.remembered = Some(Remembered { record: record.clone(), until });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jiff::Timestamp;

    use super::Outages;
    use crate::base::{Name, time};
    use crate::store::runs::{AgentState, Outage, OutageRecord};

    const TIMEOUT: Duration = Duration::from_secs(600);

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn name(name: &str) -> Name {
        name.parse().unwrap()
    }

    /// Ann has been in `state` from the start.
    fn with_ann(state: AgentState, until: Option<i64>) -> Outages {
        let outage = Outage { until: until.map(at).map(time::write), reason: "why".into() };
        let record = OutageRecord { state, since: time::write(at(0)), outage };
        Outages { of_agents: [(name("ann"), record)].into(), remembered: None }
    }

    #[test]
    fn a_limit_holds_up_the_tasks_whose_agents_are_not_running_but_a_failure_only_its_own() {
        for (state, holds_back) in [(AgentState::Limited, true), (AgentState::Failing, false)] {
            let outages = with_ann(state, None);
            assert_eq!(outages.holding_back(at(1)).is_some(), holds_back);
            assert!(outages.to_report(at(1)).is_some());

            assert!(!outages.is_overdue(&name("ann"), true, at(599), TIMEOUT));
            assert!(outages.is_overdue(&name("ann"), true, at(600), TIMEOUT));
            assert!(!outages.is_overdue(&name("bob"), true, at(600), TIMEOUT));
            assert_eq!(outages.is_overdue(&name("bob"), false, at(600), TIMEOUT), holds_back);
        }
    }

    #[test]
    fn an_outage_outlasts_its_last_agent_until_its_end_or_else_for_a_pause() {
        for (until, ends_at) in [(Some(5000), 5000), (Some(10), 1200), (None, 1200)] {
            let mut outages = with_ann(AgentState::Limited, until);
            outages.remember(&name("ann"), at(600), TIMEOUT);
            outages.of_agents.clear();
            assert!(outages.holding_back(at(ends_at - 1)).is_some());
            assert!(outages.to_report(at(ends_at)).is_none());
        }
    }
}
