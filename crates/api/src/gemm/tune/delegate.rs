//! A search whose trials run somewhere else, such as on a cluster. Its journal is all the state that it has.

use std::sync::Mutex;

use super::journal::{Journal, Trial};
use super::space::Point;
use super::{Search, Tally, generate, lock};
use crate::generator::RunError;

#[doc(hidden)]
impl Search {
    /// The next points to try, which do not depend on each other. With none left, [`run`](Self::run) only ranks.
    pub fn wanted(&self) -> Result<Vec<Point>, RunError> {
        let (journal, tally, mut wanted) = (Journal::of(self)?, Mutex::<Tally>::default(), Vec::new());
        self.explore(&self.space()?, &generate(&self.solution)?, &tally, |batch| {
            let mut tally = lock(&tally);
            for point in batch {
                match journal.earlier.get(point) {
                    Some(outcome) => tally.add(outcome.clone(), true),
                    None => wanted.push(point.clone()),
                }
            }
            tally.is_stopped = !wanted.is_empty();
            Ok(())
        })?;
        Ok(wanted)
    }

    /// Tries a point, without the journal.
    pub fn try_out(&self, asked: Point) -> Result<Trial, RunError> {
        Ok(Trial { outcome: self.time(&self.space()?, &asked)?, asked })
    }

    /// Adds a trial to the journal.
    pub fn record(&self, trial: &Trial) -> Result<(), RunError> {
        Journal::of(self)?.add(&trial.asked, &trial.outcome)
    }
}
