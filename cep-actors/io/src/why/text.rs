//! An explanation as text.

use std::fmt;

use cedro::why::{Answer, Attempt, Explanation, Origin, Outcome, Shared};

use super::words::{Words, decider, quote};
use crate::{TimeStyle, printable};

/// Displays every answer.
pub struct Account<'a> {
    pub explanation: &'a Explanation,
    pub style: &'a TimeStyle,
    /// Whether the user asked about the explanation's time.
    pub is_at: bool,
    /// `--last`
    pub last: usize,
}

fn line(f: &mut fmt::Formatter<'_>, depth: usize, text: &str) -> fmt::Result {
    writeln!(f, "{:width$}{}", "", printable(text), width = 2 * depth)
}

impl fmt::Display for Account<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, answer) in self.explanation.answers.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            self.answer(f, answer)?;
        }
        Ok(())
    }
}

impl Account<'_> {
    fn words(&self) -> Words<'_> {
        Words {
            clauses: &self.explanation.clauses,
            style: self.style,
        }
    }

    fn answer(&self, f: &mut fmt::Formatter<'_>, answer: &Answer) -> fmt::Result {
        let (name, time) = (&answer.query, self.style.format(self.explanation.time));
        let matched_then = |attempt: &Attempt| {
            attempt.end == self.explanation.time
                && matches!(attempt.outcome, Outcome::Matched { .. })
        };
        let matched = self.is_at && answer.attempts.iter().any(matched_then);
        let matches = match answer.matches {
            0 => "no match".into(),
            1 => "1 match".into(),
            many => format!("{many} matches"),
        };
        let heading = match (self.is_at, matched) {
            (true, true) => format!("{name} matched at {time}."),
            (true, false) => format!("{name} did not match at {time}. It had {matches} before."),
            (false, _) => format!("{name} had {matches} by {time}."),
        };
        line(f, 0, &heading)?;
        if answer.attempts.is_empty() {
            return line(f, 0, "Nothing began an attempt.");
        }
        for attempt in &answer.attempts {
            writeln!(f)?;
            self.attempt(f, attempt)?;
        }
        if matched && answer.attempts.len() == self.last && answer.matches > self.last as u64 {
            writeln!(f, "\nThere may be more at this time; --last N shows them.")?;
        } else if !matched && answer.omitted > 0 {
            writeln!(
                f,
                "\n{} earlier not shown; --last N shows more.",
                answer.omitted
            )?;
        }
        Ok(())
    }

    fn attempt(&self, f: &mut fmt::Formatter<'_>, attempt: &Attempt) -> fmt::Result {
        let (words, clause) = (self.words(), &self.explanation.clauses[attempt.clause]);
        line(
            f,
            0,
            &format!(
                "{}: {}",
                words.span(attempt.start, attempt.end),
                words.outcome(attempt)
            ),
        )?;
        if !matches!(attempt.outcome, Outcome::Matched { .. }) {
            let key = words.fields(&attempt.key);
            let whose = if key.is_empty() { "" } else { " for" };
            line(f, 1, &format!("in {}{whose}{key}", quote(&clause.source)))?;
        }
        self.parts(f, 1, &attempt.parts, attempt.omitted)?;
        if attempt.omitted_misses > 0 {
            line(
                f,
                1,
                &format!("passed over {} earlier", attempt.omitted_misses),
            )?;
        }
        for miss in &attempt.misses {
            line(
                f,
                1,
                &format!("passed over {}", words.occurrence(&miss.occurrence)),
            )?;
            match miss.condition {
                Some(condition) => line(
                    f,
                    2,
                    &format!("failed {}", quote(&clause.conditions[condition])),
                )?,
                None => line(f, 2, "it does not start after the one before has ended")?,
            }
        }
        let is_compound = |by: &&Shared| !matches!(by.origin, Origin::Event { .. });
        if let Some(by) = decider(&attempt.outcome).filter(is_compound) {
            line(f, 1, &format!("because of {}", words.occurrence(by)))?;
            self.parts(f, 2, &by.parts, by.omitted)?;
        }
        Ok(())
    }

    fn parts(
        &self,
        f: &mut fmt::Formatter<'_>,
        depth: usize,
        parts: &[Shared],
        omitted: u64,
    ) -> fmt::Result {
        if omitted > 0 {
            line(f, depth, &format!("… {omitted} not shown"))?;
        }
        for part in parts {
            line(f, depth, &self.words().occurrence(part))?;
            self.parts(f, depth + 1, &part.parts, part.omitted)?;
        }
        Ok(())
    }
}
