//! Runs parts of a program at the sites where their inputs arise. For Cedro's own tools; it may
//! change in any version.
//!
//! ```
//! use cedro::split::{Sites, text};
//! use cedro::{Graph, Instant, Options, Program};
//!
//! let source = "EVENT Alarm WHEN WHILE(UNLESS(Stove, Motion, 10 min), Away, Home)";
//! let mut sites = Sites::default();
//! sites.add("Stove", "kitchen");
//! sites.add("Motion", "kitchen");
//! let parts = Program::compile(source)?.split(&sites, |_, _| Ok(())).parts;
//! assert!(text(&parts).contains("WHEN UNLESS(Stove, Motion, 10 min)"));
//!
//! let remainder = Program::compile_with(source, &Options::default().parts(parts.clone()))?;
//! let input = |name| remainder.input(name).unwrap();
//! let minute = |n: i64| Instant::from_micros(n * 60_000_000);
//! let mut graph = Graph::new(&remainder);
//! graph.advance(minute(1));
//! graph.post(input("Away"), minute(1), &[])?;
//! graph.advance(minute(12));
//! graph.post_occurrence(input(&parts[0].name), minute(2), minute(12), &[])?;
//! graph.advance(minute(13));
//! while graph.run_one() {}
//! assert_eq!(graph.matches().next().unwrap().start(), minute(2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod report;

use cedro_clauses::Position;
use cedro_lang::split::Rank;
pub use cedro_lang::split::{MOST_PARTS, Part, PartInput, Sites, Split, Stay, text};
pub use report::Report;

use crate::{Datum, EventError, Graph, Input, Instant, Options, Program};

impl Options {
    /// Leaves these parts to other sites, and takes their occurrences as inputs. A part that its
    /// query no longer has is passed over.
    #[doc(hidden)]
    #[must_use]
    pub fn parts(mut self, parts: Vec<Part>) -> Self {
        self.parts = parts;
        self
    }
}

impl Program {
    /// Cuts out all that can run elsewhere with the same answers, whatever it leaves out already.
    /// `fits` says why a site cannot run these parts together, if it cannot.
    #[doc(hidden)]
    pub fn split(
        &self,
        sites: &Sites,
        fits: impl FnMut(&str, &[Part]) -> Result<(), String>,
    ) -> Split {
        let (source, options) = (self.source(), self.options());
        let extensions = options.extensions().unwrap_or_default();
        let (whole, _) = cedro_lang::check_with(source, &extensions);
        let zone = options.time_zone.iana_name();
        let split = |file| cedro_lang::split::split((&file, source), zone, sites, fits);
        whole.map(split).unwrap_or_default()
    }

    /// The parts that it leaves to other sites.
    #[doc(hidden)]
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        let is_input = |part: &&Part| {
            self.input(&part.name)
                .map(|it| &self.inputs()[it])
                .is_some_and(Input::is_part)
        };
        self.options().parts.iter().filter(is_input)
    }
}

impl Input {
    /// Whether it stands for a part, and so is fed by [`Graph::post_occurrence`].
    #[doc(hidden)]
    pub fn is_part(&self) -> bool {
        self.remote.is_some()
    }
}

impl Graph {
    /// As [`post`](Self::post), for a match of a part. A part's matches must come in their order.
    #[doc(hidden)]
    pub fn post_occurrence(
        &mut self,
        input: usize,
        start: Instant,
        end: Instant,
        values: &[Datum<'_>],
    ) -> Result<(), EventError> {
        let Some(extent) = self.program.inputs().get(input).and_then(|it| it.remote) else {
            return self.post(input, end, values);
        };
        let (now, plan) = (self.now(), self.plan.view());
        let admitted = self.objects.admit(plan, input, (end, now));
        let outcome = admitted.and_then(|mut end| {
            if extent.end == Rank::Timer {
                end.arrival = 0;
            }
            // Among the inputs of its time, those of another site may stand anywhere.
            let arrival = match extent.start {
                Rank::Timer => 0,
                Rank::Input | Rank::Either => Position::LAST_ARRIVAL,
            };
            let start = match extent.lasts {
                Some(_) => end.min(Position {
                    time: start,
                    arrival,
                }),
                None => end,
            };
            let values = values.iter().copied();
            (self.objects).post_between(plan, &mut self.kernel, input, (start, end), values)
        });
        outcome.or_else(|error| self.not_taken(error))
    }
}
