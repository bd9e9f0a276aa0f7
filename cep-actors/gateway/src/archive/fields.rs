//! What the archive notes of an event's fields: which are numbers, and which give its place.

use std::collections::BTreeSet;

use cedro_io::members;

const LATITUDE: [&str; 2] = ["lat", "latitude"];
const LONGITUDE: [&str; 4] = ["lon", "lng", "long", "longitude"];
/// How many objects deep fields are looked for.
const DEEPEST: usize = 4;
/// Of one type.
const MOST_NUMERIC: usize = 100;
const LONGEST_NAME: usize = 200;

/// Where an event is. Of several places, that of the outermost object counts, and then the first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Place {
    /// Latitude and longitude.
    pub globe: Option<(f64, f64)>,
    /// `x` and `y`.
    pub plane: Option<(f64, f64)>,
}

/// Gives an object's place, and adds the dotted names of its numbers to `numeric`.
pub(super) fn survey(object: &[u8], numeric: Option<&mut BTreeSet<String>>) -> Place {
    walk(object, "", DEEPEST, numeric)
}

fn walk(
    object: &[u8],
    prefix: &str,
    depth: usize,
    mut numeric: Option<&mut BTreeSet<String>>,
) -> Place {
    let (mut inner, [mut lat, mut lon, mut x, mut y]) = (Place::default(), [None; 4]);
    for member in members(object) {
        let name = member.name();
        if let Some(object) = member.object().filter(|_| depth > 1) {
            let prefix = format!("{prefix}{name}.");
            let found = walk(object, &prefix, depth - 1, numeric.as_deref_mut());
            inner.globe = inner.globe.or(found.globe);
            inner.plane = inner.plane.or(found.plane);
            continue;
        }
        let is = |names: &[&str]| names.iter().any(|it| it.eq_ignore_ascii_case(&name));
        let coordinates = [
            (&LATITUDE[..], &mut lat),
            (&LONGITUDE, &mut lon),
            (&["x"], &mut x),
            (&["y"], &mut y),
        ];
        if let Some((_, coordinate)) = coordinates.into_iter().find(|(names, _)| is(names)) {
            *coordinate = member.number().filter(|it| it.is_finite()).or(*coordinate);
        }
        if let Some(numeric) = numeric.as_deref_mut().filter(|_| member.is_number()) {
            let path = match prefix {
                "" => name,
                _ => format!("{prefix}{name}").into(),
            };
            let fits = numeric.len() < MOST_NUMERIC && path.len() <= LONGEST_NAME;
            if fits && path != "time" && !numeric.contains(&*path) {
                numeric.insert(path.into());
            }
        }
    }
    let is_on_earth = |(lat, lon): &(f64, f64)| lat.abs() <= 90.0 && lon.abs() <= 360.0;
    Place {
        globe: lat.zip(lon).filter(is_on_earth).or(inner.globe),
        plane: x.zip(y).or(inner.plane),
    }
}
