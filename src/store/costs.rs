//! What a team has spent: one file for each report, in `costs/<team>/` on the team's home.
//!
//! A report is never changed once it is written. Its name starts with its time, so a new one sorts
//! last, and the running total in `budget.json` has only the newest reports to add.

use std::path::PathBuf;

use clawteam_transport::durable::{self, Lock};
use serde::{Deserialize, Serialize};

use crate::base::json::{self, Extra};
use crate::base::{Error, Result};
use crate::store::replace::replace_json_files;
use crate::store::{Area, RawFile, TeamPaths, json_files};

const REPORT_PREFIX: &str = "cost-";
/// Sums of fractions of a cent are not exact, so a budget is passed only by more than this.
const ROUNDING_CENTS: f64 = 1e-6;

/// One report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it all")]
pub struct CostEvent {
    pub id: String,
    pub agent_name: String,
    #[serde(default)]
    pub provider: String,
    #[serde(default)]
    pub model: String,
    #[serde(default)]
    pub input_tokens: i64,
    #[serde(default)]
    pub output_tokens: i64,
    #[serde(default)]
    pub cost_cents: f64,
    #[serde(default)]
    pub reported_at: String,
    #[serde(flatten)]
    pub(crate) extra: Extra,
}

impl CostEvent {
    fn file_name(&self) -> String {
        let time = self.reported_at.replace('+', "p");
        let stem = format!("{time}-{}", self.id).replace([':', '/'], "-");
        format!("{REPORT_PREFIX}{stem}.json")
    }
}

/// Every report of a team.
#[derive(Default)]
pub struct Reports {
    /// Oldest first.
    pub events: Vec<CostEvent>,
    /// One error for each report that cannot be read.
    pub damaged: Vec<Error>,
}

/// One team's cost reports.
pub struct CostStore {
    dir: PathBuf,
}

impl CostStore {
    pub fn new(paths: &TeamPaths) -> Self {
        Self { dir: paths.area(Area::Costs) }
    }

    /// Reads every report. A damaged one hides no other.
    pub fn read(&self) -> Result<Reports> {
        let mut reports = Reports::default();
        for path in self.file_paths()? {
            match json::read(&path) {
                Ok(Some(event)) => reports.events.push(event),
                Ok(None) => {}
                Err(error) => reports.damaged.push(error),
            }
        }
        Ok(reports)
    }

    /// Takes the lock that every writer of reports holds.
    pub fn lock(&self) -> Result<LockedCosts<'_>> {
        let lock = Lock::exclusive(&self.dir.join("summary.json.lock"))?;
        Ok(LockedCosts { store: self, _lock: lock })
    }

    /// Gives the cents that have been spent if they are over `budget_cents`, but only the first time
    /// for each budget.
    pub fn newly_over_budget(&self, budget_cents: f64) -> Result<Option<f64>> {
        json::update(&self.total_path(), |total: &mut RunningTotal| {
            total.catch_up(&self.file_paths()?);

            if total.spent_cents <= budget_cents + ROUNDING_CENTS {
                total.told_of_cents = 0.0;
                return Ok(None);
            }
            let is_news = total.told_of_cents != budget_cents;
            total.told_of_cents = budget_cents;
            Ok(is_news.then_some(total.spent_cents))
        })
    }

    /// Has [`Self::newly_over_budget`] give its news once more.
    pub fn forget_over_budget(&self) -> Result<()> {
        durable::remove(&self.total_path())?;
        Ok(())
    }

    pub fn raw_files(&self) -> Result<Vec<RawFile>> {
        RawFile::read_all(self.file_paths()?)
    }

    fn file_paths(&self) -> Result<Vec<PathBuf>> {
        json_files(&self.dir, REPORT_PREFIX)
    }

    fn total_path(&self) -> PathBuf {
        self.dir.join("budget.json")
    }
}

/// The reports, which nobody else changes until this is dropped.
pub struct LockedCosts<'a> {
    store: &'a CostStore,
    _lock: Lock,
}

impl LockedCosts<'_> {
    pub fn add(&self, event: &CostEvent) -> Result<()> {
        json::write(&self.store.dir.join(event.file_name()), event)
    }

    /// Makes these the only reports.
    pub fn replace_all(&self, events: &[CostEvent]) -> Result<()> {
        replace_json_files(&self.store.dir, REPORT_PREFIX, events, CostEvent::file_name)
    }
}

/// `budget.json`, which spares a report the reading of all those before it.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunningTotal {
    /// How many reports have been summed, in the order of their names.
    counted: usize,
    /// The last of them.
    last: PathBuf,
    spent_cents: f64,
    /// The budget whose passing the leader has been told of, or 0.
    told_of_cents: f64,
}

impl RunningTotal {
    /// Adds those of `reports` that it has not counted yet.
    fn catch_up(&mut self, reports: &[PathBuf]) {
        // A restore, or a clock that went back, changes the list elsewhere than at its end.
        let has_only_grown = self.counted > 0 && reports.get(self.counted - 1) == Some(&self.last);
        if !has_only_grown {
            self.counted = 0;
            self.spent_cents = 0.0;
        }

        for path in &reports[self.counted..] {
            match json::read::<CostEvent>(path) {
                Ok(Some(event)) => self.spent_cents += event.cost_cents,
                Ok(None) => {}
                Err(error) => tracing::warn!("{error}"),
            }
        }
        self.counted = reports.len();
        self.last = reports.last().cloned().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::{CostEvent, CostStore};
    use crate::base::{ErrorKind, Name};
    use crate::store::TeamPaths;

    fn empty_store() -> (TempDir, CostStore) {
        let data_dir = tempfile::tempdir().unwrap();
        let store = CostStore::new(&TeamPaths::new(data_dir.path(), Name::literal("t")));
        (data_dir, store)
    }

    fn event(second: u8, cost_cents: f64) -> CostEvent {
        CostEvent {
            id: "id".into(),
            reported_at: format!("2027-01-02T09:42:{second:02}.000000+00:00"),
            cost_cents,
            ..CostEvent::default()
        }
    }

    fn report(store: &CostStore, second: u8, cost_cents: f64) {
        store.lock().unwrap().add(&event(second, cost_cents)).unwrap();
    }

    #[test]
    fn reports_are_read_oldest_first_and_a_damaged_one_hides_no_other() {
        let (_data_dir, store) = empty_store();
        report(&store, 2, 20.0);
        report(&store, 1, 10.0);
        std::fs::write(store.dir.join("cost-0.json"), "{").unwrap();

        let reports = store.read().unwrap();

        assert_eq!(reports.events, [event(1, 10.0), event(2, 20.0)]);
        assert_eq!(reports.damaged.len(), 1);
        assert_eq!(reports.damaged[0].kind, ErrorKind::Damaged);
    }

    #[test]
    fn passing_a_budget_is_news_once_for_each_budget_unless_it_is_forgotten() {
        let (_data_dir, store) = empty_store();
        report(&store, 1, 3.0);
        assert_eq!(store.newly_over_budget(3.0).unwrap(), None);

        report(&store, 2, 1.0);
        assert_eq!(store.newly_over_budget(3.0).unwrap(), Some(4.0));
        assert_eq!(store.newly_over_budget(3.0).unwrap(), None);
        assert_eq!(store.newly_over_budget(3.5).unwrap(), Some(4.0));

        store.forget_over_budget().unwrap();
        assert_eq!(store.newly_over_budget(3.5).unwrap(), Some(4.0));
    }

    #[test]
    fn a_report_from_a_clock_that_went_back_is_counted_once() {
        let (_data_dir, store) = empty_store();
        report(&store, 30, 5.0);
        assert_eq!(store.newly_over_budget(5.5).unwrap(), None);

        report(&store, 10, 1.0);

        assert_eq!(store.newly_over_budget(5.5).unwrap(), Some(6.0));
    }

    #[test]
    fn after_a_replacement_only_the_new_reports_count() {
        let (_data_dir, store) = empty_store();
        report(&store, 1, 1.0);
        report(&store, 2, 50.0);
        assert_eq!(store.newly_over_budget(10.0).unwrap(), Some(51.0));

        store.lock().unwrap().replace_all(&[event(1, 1.0)]).unwrap();

        assert_eq!(store.read().unwrap().events, [event(1, 1.0)]);
        assert_eq!(store.newly_over_budget(0.5).unwrap(), Some(1.0));
    }
}
