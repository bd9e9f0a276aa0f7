//! Boxes, circles and polygons. The language's own functions judge them, so the two agree.

use cedro::Instant;
use jiff::tz::TimeZone;

use super::fields::Place;
use super::place::Space;
use crate::condition::Condition;

/// A little under the length of a degree of latitude, so that a circle's box is a little too large.
const METRES_PER_DEGREE: f64 = 111_000.0;
/// Keeps what rounding puts on an edge inside the box around a region.
const MARGIN: f64 = 1e-6;
const MOST_CORNERS: usize = 300;
const LARGEST: f64 = 1e15;

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Box,
    Circle,
    Polygon,
}

pub(crate) struct Region {
    space: Space,
    condition: Condition,
    /// Cells that hold all of it, unless it is too large for that to help.
    pub(super) cells: Option<Vec<i64>>,
}

type Point = (f64, f64);

impl Region {
    /// Reads numbers with commas between them.
    pub fn parse(space: Space, shape: Shape, text: &str) -> Result<Self, String> {
        let number = |text: &str| {
            let number = text
                .trim()
                .parse()
                .ok()
                .filter(|it: &f64| it.abs() <= LARGEST);
            number.ok_or_else(|| format!("`{text}` is not a number of at most 15 digits"))
        };
        let numbers = text.split(',').map(number).collect::<Result<Vec<_>, _>>()?;
        let (points, rest) = numbers.as_chunks();
        let points: Vec<Point> = points.iter().map(|&[a, b]| (a, b)).collect();
        let is_globe = space == Space::Globe;
        if is_globe && (points.iter()).any(|(lat, lon)| lat.abs() > 90.0 || lon.abs() > 360.0) {
            return Err(
                "a latitude is within ±90, and is followed by a longitude within ±360".into(),
            );
        }
        let written: Vec<_> = points.iter().map(|(a, b)| format!("{a},{b}")).collect();
        let (geo, written) = (if is_globe { "geo_" } else { "" }, written.join(","));
        let (condition, (low, high)) = match (shape, &points[..], rest) {
            (Shape::Box, &[a, b], []) => {
                let (low, high) = bounds([a, b]);
                let round = (b.1 - a.1).rem_euclid(360.0).max(b.1 - a.1);
                let eastwards = ((low.0, a.1), (high.0, a.1 + round));
                let around = if is_globe { eastwards } else { (low, high) };
                (format!("{geo}in_box(a, b, {written})"), around)
            }
            (Shape::Circle, &[centre], &[radius]) if radius >= 0.0 => (
                format!("{geo}distance(a, b, {written}) <= {radius}"),
                around_circle(space, centre, radius),
            ),
            (Shape::Polygon, [first, _, _, ..], []) if points.len() <= MOST_CORNERS => {
                let origin = first.1 - 180.0;
                let unwrapped = points.iter().map(|&(a, b)| match is_globe {
                    true => (a, origin + (b - origin).rem_euclid(360.0)),
                    false => (a, b),
                });
                (
                    format!("{geo}in_polygon(a, b, {written})"),
                    bounds(unwrapped),
                )
            }
            _ => return Err(format!("expected {}", form(space, shape))),
        };
        let grown = |(a, b): Point, by| (a + by, b + by);
        Ok(Self {
            space,
            condition: Condition::parse(&condition, "Place", &TimeZone::UTC)?,
            cells: space.cover(grown(low, -MARGIN), grown(high, MARGIN)),
        })
    }

    pub(super) fn holds(&self, place: Place) -> bool {
        let point = match self.space {
            Space::Globe => place.globe,
            Space::Plane => place.plane,
        };
        point.is_some_and(|(a, b)| {
            let object = format!(r#"{{"a":{a:?},"b":{b:?}}}"#);
            self.condition.accepts(Instant::ZERO, object.as_bytes())
        })
    }
}

fn form(space: Space, shape: Shape) -> String {
    match (space, shape) {
        (Space::Globe, Shape::Box) => "south,west,north,east".into(),
        (Space::Plane, Shape::Box) => "x1,y1,x2,y2".into(),
        (Space::Globe, Shape::Circle) => "lat,lon,metres, with a radius of zero or more".into(),
        (Space::Plane, Shape::Circle) => "x,y,radius, with a radius of zero or more".into(),
        (Space::Globe, Shape::Polygon) => format!("3 to {MOST_CORNERS} pairs of lat,lon"),
        (Space::Plane, Shape::Polygon) => format!("3 to {MOST_CORNERS} pairs of x,y"),
    }
}

fn bounds(points: impl IntoIterator<Item = Point>) -> (Point, Point) {
    let none = ((f64::MAX, f64::MAX), (f64::MIN, f64::MIN));
    points.into_iter().fold(none, |(low, high), (a, b)| {
        ((low.0.min(a), low.1.min(b)), (high.0.max(a), high.1.max(b)))
    })
}

fn around_circle(space: Space, (a, b): Point, radius: f64) -> (Point, Point) {
    let degrees = radius / METRES_PER_DEGREE;
    let (high, wide) = match space {
        Space::Plane => (radius, radius),
        // Around a pole it reaches every longitude.
        Space::Globe if a.abs() + degrees >= 90.0 => (degrees, 180.0),
        Space::Globe => {
            let sine = degrees.to_radians().sin() / a.to_radians().cos();
            (degrees, sine.min(1.0).asin().to_degrees())
        }
    };
    ((a - high, b - wide), (a + high, b + wide))
}
