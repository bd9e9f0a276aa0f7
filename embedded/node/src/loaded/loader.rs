//! Checks an uploaded plan and swaps it in.
//!
//! A package is a version, what the plan needs, its names, the plan, and a checksum of all that.

use core::convert::Infallible;
use core::fmt;

use cedro_clauses::Datum;
use cedro_clauses::plan::{Flaw, Plan};
use cedro_kernel::{Address, Context, Instant, Port};
use serde::{Deserialize, Serialize};

use super::{Amounts, Excess, Resource, Size};
use crate::link::wire::{Encoder, decode, verified};
use crate::link::{Bytes, Names};
use crate::{Detector, Outlet, Queries};

/// The version of the package format. It changes whenever the encoding of a plan does.
const PACKAGE_VERSION: u8 = 1;

/// Writes the package of a plan.
pub fn write_package(out: &mut Encoder<'_>, needs: &Amounts, names: Names<'_>, plan: &Plan<'_>) {
    out.put(&PACKAGE_VERSION).put(needs).put(&names).put(plan);
    out.put_checksum();
}

/// Why a node goes on with the plan that it had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Refusal {
    /// Its queries are part of its firmware.
    BakedIn,
    /// Parts were missing, or the checksum was wrong.
    Corrupt,
    /// It reads only this version of the package format.
    Version(u8),
    /// The package is whole, but holds no plan that the node can read.
    Malformed,
    /// The plan breaks a rule that every compiled plan keeps.
    Invalid(Flaw),
    /// The plan is too large.
    DoesNotFit(Excess),
    /// It was to change plans only if the running one held nothing.
    Busy,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BakedIn => f.write_str("its queries are baked into its firmware"),
            Self::Corrupt => f.write_str("the upload was torn or corrupt"),
            Self::Version(version) => write!(
                f,
                "it reads version {version} of the plan format, and this is {PACKAGE_VERSION}"
            ),
            Self::Busy => f.write_str("a change now would close its open windows"),
            Self::Malformed => f.write_str("it cannot decode the plan"),
            Self::Invalid(flaw) => write!(f, "the plan is invalid ({flaw:?})"),
            Self::DoesNotFit(excess) => write!(f, "the plan does not fit: {excess}"),
        }
    }
}

impl core::error::Error for Refusal {}

/// The queries of a detector whose plan comes from a [`Loader`]. Its events come by name or index.
pub struct Loaded<S: Size>(Option<S::Tables>);

impl<S: Size> Loaded<S> {
    /// No queries yet.
    pub const EMPTY: Self = Self(None);
}

impl<S: Size> Queries for Loaded<S> {
    type Storage = S::Storage;
    type Event = Infallible;

    fn plan(&self) -> Plan<'_> {
        self.0.as_ref().map(S::view).unwrap_or_default()
    }

    fn unpack(event: &Infallible, _: impl FnOnce(usize, &[Datum<'_>])) {
        match *event {}
    }
}

/// Holds a plan while it arrives, and the names of the one that runs.
pub struct Loader<S: Size> {
    package: S::Package,
    /// How many bytes came in order, whether or not they fitted.
    length: usize,
    names: S::Names,
    /// Where the names of the inputs end, and those of the queries.
    ends: (usize, usize),
}

impl<S: Size> Loader<S> {
    /// One that has seen no plan.
    pub const EMPTY: Self = Self {
        package: S::Package::ZERO,
        length: 0,
        names: S::Names::ZERO,
        ends: (0, 0),
    };

    /// The names of the running plan.
    pub fn names(&self) -> Names<'_> {
        let text = |range| {
            let bytes: Option<&[u8]> = self.names.as_ref().get(range);
            str::from_utf8(bytes.unwrap_or(&[])).unwrap_or("")
        };
        Names {
            inputs: text(0..self.ends.0),
            queries: text(self.ends.0..self.ends.1),
        }
    }

    /// Takes the bytes that follow `offset` others. Those at zero begin a new package. A part out
    /// of order is left out, and the checksum then fails.
    pub fn part(&mut self, offset: u32, bytes: &[u8]) {
        let start = offset as usize;
        if start == 0 || start == self.length {
            self.length = start.saturating_add(bytes.len());
            if let Some(place) = self.package.as_mut().get_mut(start..self.length) {
                place.copy_from_slice(bytes);
            }
        }
    }

    /// Restarts `detector` with the plan whose parts have come, and gives that plan's checksum.
    /// `origin` is the queries' time at the kernel's zero.
    ///
    /// # Errors
    /// A refusal leaves the detector and its pending windows as they were.
    ///
    /// # Panics
    /// If the system does not let the running object call `detector`.
    #[inline(never)]
    pub fn swap<O: Outlet, Caller>(
        &mut self,
        detector: Address<Detector<Loaded<S>, O>>,
        origin: Instant,
        cx: &mut Context<Caller, impl Port>,
    ) -> Result<u32, Refusal> {
        let length = core::mem::take(&mut self.length);
        fits::<S>(&Amounts::ZERO.at_least(Resource::PackageBytes, length as u64))?;
        let package = self.package.as_ref().get(..length).and_then(verified);
        let (package, checksum) = package.ok_or(Refusal::Corrupt)?;
        let [PACKAGE_VERSION, rest @ ..] = package else {
            return Err(Refusal::Version(PACKAGE_VERSION));
        };
        let ((needs, names), rest) = decode(rest).ok_or(Refusal::Malformed)?;
        fits::<S>(&needs)?;
        let mut candidate = None;
        let tables = candidate.insert(S::Tables::default());
        S::fill(tables, rest).ok_or(Refusal::Malformed)?;
        let plan = S::view(tables);
        plan.validate().map_err(Refusal::Invalid)?;
        // Whatever the package claims, this is what makes the restart succeed.
        fits::<S>(&Amounts::of(&plan, names))?;

        let mut kept = Encoder::new(self.names.as_mut());
        let inputs_end = kept.put_bytes(names.inputs.as_bytes()).length();
        self.ends = (
            inputs_end,
            kept.put_bytes(names.queries.as_bytes()).length(),
        );
        let change = |queries: &mut Loaded<S>| core::mem::swap(&mut queries.0, &mut candidate);
        let restarted = cx.call(detector, |detector, cx| {
            detector.restart(origin, change, cx)
        });
        assert!(restarted == Ok(Ok(())), "a checked plan did not start");
        Ok(checksum)
    }
}

fn fits<S: Size>(needs: &Amounts) -> Result<(), Refusal> {
    let excess = needs.beyond(&S::LIMITS).next();
    excess.map_or(Ok(()), |excess| Err(Refusal::DoesNotFit(excess)))
}
