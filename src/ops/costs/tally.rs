//! Counting what one start of an agent has spent, from the lines of its CLI's records.
//!
//! The records of a resumed conversation also hold what earlier starts spent, and most CLIs write a response
//! several times. So a response counts if its time is within this start, and once for each id. The sums depend
//! on nothing else, and so whoever reads the records anew after a crash comes to the same.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use crate::base::TaskId;
use crate::clis::meter::{Bill, Response, Spending};
use crate::store::costs::{TaskChange, Usage};

pub struct Tally {
    since: Timestamp,
    /// In the order that they were first read, so that sums of money always round alike.
    responses: Vec<Response>,
    index_by_id: HashMap<String, usize>,
    conversations: HashMap<String, Conversation>,
}

/// What is needed to tell what a conversation's next bill adds.
#[derive(Default)]
struct Conversation {
    last_bill: BTreeMap<String, f64>,
    /// The indexes of its responses in this start that no bill has covered.
    unbilled: Vec<usize>,
}

impl Tally {
    pub fn new(since: Timestamp) -> Self {
        Self { since, responses: Vec::new(), index_by_id: HashMap::new(), conversations: HashMap::new() }
    }

    /// A bill must come after the responses that are on it.
    pub fn add(&mut self, spending: Spending) {
        match spending {
            Spending::Response(response) => self.add_response(response),
            Spending::Bill(bill) => self.add_bill(bill),
        }
    }

    fn add_response(&mut self, response: Response) {
        if response.at < self.since || response.tokens.total() == 0 {
            return;
        }
        if let Some(&index) = self.index_by_id.get(&response.id) {
            let known = &mut self.responses[index];
            known.tokens = response.tokens;
            known.cents = response.cents.or(known.cents);
            return;
        }

        let index = self.responses.len();
        if let Some(conversation) = &response.conversation {
            self.conversations.entry(conversation.clone()).or_default().unbilled.push(index);
        }
        self.index_by_id.insert(response.id.clone(), index);
        self.responses.push(response);
    }

    /// Shares out what `bill` adds to the last one among the responses since then.
    fn add_bill(&mut self, bill: Bill) {
        let conversation = self.conversations.entry(bill.conversation).or_default();
        let last_bill = std::mem::replace(&mut conversation.last_bill, bill.cents_by_model.clone());
        let unbilled = std::mem::take(&mut conversation.unbilled);
        if bill.is_guess {
            return;
        }

        for (model, cents) in bill.cents_by_model {
            let earlier = last_bill.get(&model).copied().unwrap_or_default();
            // A total that has fallen was started afresh.
            let added = if cents < earlier { cents } else { cents - earlier };

            let mut payers = unbilled.clone();
            payers.retain(|index| model.starts_with(&self.responses[*index].model));
            // The CLI has used that model on the side, for a title say, and recorded no response.
            if payers.is_empty() {
                payers.clone_from(&unbilled);
            }
            if added > 0.0 {
                self.share_out(added, &payers);
            }
        }
    }

    fn share_out(&mut self, cents: f64, payers: &[usize]) {
        let all_tokens: f64 = payers.iter().map(|index| self.responses[*index].tokens.total() as f64).sum();
        for index in payers {
            let response = &mut self.responses[*index];
            *response.cents.get_or_insert(0.0) += cents * response.tokens.total() as f64 / all_tokens;
        }
    }

    /// The sums by task and model. `changes` says when the agent had which task.
    pub fn usage(&self, changes: &[TaskChange]) -> Vec<Usage> {
        let mut sums = Vec::new();
        for response in &self.responses {
            let task = task_at(changes, response.at);
            Usage { task, model: response.model.clone(), tokens: response.tokens, cents: response.cents }
                .add_to(&mut sums);
        }
        sums
    }
}

fn task_at(changes: &[TaskChange], moment: Timestamp) -> Option<TaskId> {
    let earlier = changes.partition_point(|change| change.at < moment.as_millisecond());
    changes[..earlier].last()?.task.clone()
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::Tally;
    use crate::base::Tokens;
    use crate::clis::meter::{Bill, Response, Spending};
    use crate::store::costs::TaskChange;

    fn response(id: &str, millisecond: i64, model: &str, output: u64) -> Spending {
        Spending::Response(Response {
            id: id.into(),
            at: Timestamp::from_millisecond(millisecond).unwrap(),
            model: model.into(),
            tokens: Tokens { output, ..Tokens::default() },
            cents: None,
            conversation: Some("talk".into()),
        })
    }

    fn bill(cents_by_model: &[(&str, f64)], is_guess: bool) -> Spending {
        let cents_by_model =
            cents_by_model.iter().map(|(model, cents)| (model.to_string(), *cents)).collect();
        Spending::Bill(Bill { conversation: "talk".into(), cents_by_model, is_guess })
    }

    /// The sums of a start at millisecond 100, each as "task model tokens cents".
    fn sums(lines: Vec<Spending>, changes: &[TaskChange]) -> Vec<String> {
        let mut tally = Tally::new(Timestamp::from_millisecond(100).unwrap());
        for line in lines {
            tally.add(line);
        }
        let mut sums = Vec::new();
        for usage in tally.usage(changes) {
            let task = usage.task.as_deref().unwrap_or("-");
            sums.push(format!("{task} {} {} {:?}", usage.model, usage.tokens.total(), usage.cents));
        }
        sums
    }

    #[test]
    fn a_response_counts_once_as_last_written_and_for_the_task_of_its_time() {
        let lines = vec![
            response("of an earlier start", 99, "big", 1000),
            response("a", 110, "big", 1),
            response("b", 130, "big", 5),
            response("c", 140, "big", 200),
            response("b", 170, "big", 30),
            response("d", 160, "big", 4),
        ];
        let changes = [TaskChange { at: 120, task: Some("t1".into()) }, TaskChange { at: 150, task: None }];

        assert_eq!(sums(lines, &changes), ["- big 5 None", "t1 big 230 None"]);
    }

    #[test]
    fn a_bill_counts_for_what_it_adds_and_prices_no_later_response() {
        let lines = vec![
            response("of an earlier start", 99, "big", 1000),
            bill(&[("big[1m]", 500.0)], false),
            response("a", 110, "big", 30),
            response("b", 120, "small", 10),
            bill(&[("big[1m]", 508.0), ("small", 2.0), ("for titles", 4.0)], false),
            response("c", 130, "big", 7),
        ];

        assert_eq!(sums(lines, &[]), ["- big 30 Some(11.0)", "- small 10 Some(3.0)", "- big 7 None"]);
    }

    #[test]
    fn a_guessed_bill_is_no_price() {
        let lines = vec![response("a", 110, "local", 30), bill(&[("local", 9.0)], true)];

        assert_eq!(sums(lines, &[]), ["- local 30 None"]);
    }
}
