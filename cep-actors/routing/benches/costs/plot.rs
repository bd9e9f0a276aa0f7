//! Line charts side by side, with shared logarithmic scales, as SVG.

use std::fmt::Write;

const PANEL: f64 = 250.0;
const GAP: f64 = 32.0;
const LEFT: f64 = 54.0;
const TOP: f64 = 84.0;
const HEIGHT: f64 = 210.0;

#[derive(Clone, Copy)]
pub struct Style {
    pub name: &'static str,
    pub colour: &'static str,
    pub is_dashed: bool,
}

pub struct Panel {
    pub title: &'static str,
    pub lines: Vec<(Style, Vec<(f64, f64)>)>,
}

/// The powers of ten around some values.
struct Scale(i32, i32);

impl Scale {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let least = values.clone().fold(f64::MAX, f64::min).log10().floor() as i32;
        let most = values.fold(f64::MIN, f64::max).log10().ceil() as i32;
        Self(least, most.max(least + 1))
    }

    /// From 0 to 1.
    fn place(&self, value: f64) -> f64 {
        (value.log10() - f64::from(self.0)) / f64::from(self.1 - self.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.0..=self.1).map(|power| {
            let label = match power {
                6.. => format!("{}M", 10f64.powi(power - 6)),
                3.. => format!("{}k", 10f64.powi(power - 3)),
                _ => format!(
                    "{:.*}",
                    power.min(0).unsigned_abs() as usize,
                    10f64.powi(power)
                ),
            };
            (self.place(10f64.powi(power)), label)
        })
    }
}

struct Drawing(String);

impl Drawing {
    fn text(&mut self, (x, y): (f64, f64), attributes: &str, words: &str) {
        let _ = writeln!(
            self.0,
            r#"<text x="{x:.0}" y="{y:.0}" {attributes}>{words}</text>"#
        );
    }

    fn path(&mut self, points: &[(f64, f64)], attributes: &str) {
        let points: Vec<_> = points
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1}"))
            .collect();
        let points = points.join(" ");
        let _ = writeln!(
            self.0,
            r#"<polyline points="{points}" fill="none" {attributes}/>"#
        );
    }

    /// Dashes are the wider, so that both show where two lines coincide.
    fn line(&mut self, points: &[(f64, f64)], style: Style) {
        let stroke = match style.is_dashed {
            true => r#"stroke-width="4" stroke-dasharray="3 6""#,
            false => r#"stroke-width="1.6""#,
        };
        self.path(points, &format!(r#"stroke="{}" {stroke}"#, style.colour));
    }
}

pub fn svg(title: &str, across: &str, panels: &[Panel]) -> String {
    const GRID: &str = r##"stroke="#d8dee4""##;
    const MIDDLE: &str = r#"text-anchor="middle""#;
    let lines = panels.iter().flat_map(|panel| &panel.lines);
    let points = lines.flat_map(|(_, points)| points).filter(|it| it.1 > 0.0);
    let (xs, ys) = (
        Scale::of(points.clone().map(|it| it.0)),
        Scale::of(points.map(|it| it.1)),
    );
    let (width, bottom) = (LEFT + (PANEL + GAP) * panels.len() as f64, TOP + HEIGHT);
    let mut drawing = Drawing(String::new());
    drawing.text((12.0, 22.0), r#"font-weight="bold" font-size="14""#, title);

    let mut x = 12.0;
    for &(style, _) in panels.iter().take(1).flat_map(|panel| &panel.lines) {
        drawing.line(&[(x, 42.0), (x + 22.0, 42.0)], style);
        drawing.text((x + 28.0, 46.0), "", style.name);
        x += 46.0 + 6.4 * style.name.len() as f64;
    }
    for (index, panel) in panels.iter().enumerate() {
        let left = LEFT + (PANEL + GAP) * index as f64;
        drawing.text((left + PANEL / 2.0, TOP - 10.0), MIDDLE, panel.title);
        drawing.text((left + PANEL / 2.0, bottom + 36.0), MIDDLE, across);
        for (place, label) in ys.ticks() {
            let y = bottom - HEIGHT * place;
            drawing.path(&[(left, y), (left + PANEL, y)], GRID);
            if index == 0 {
                drawing.text((left - 8.0, y + 4.0), r#"text-anchor="end""#, &label);
            }
        }
        for (place, label) in xs.ticks() {
            let x = left + PANEL * place;
            drawing.path(&[(x, TOP), (x, bottom)], GRID);
            drawing.text((x, bottom + 17.0), MIDDLE, &label);
        }
        let at = |&(x, y): &_| (left + PANEL * xs.place(x), bottom - HEIGHT * ys.place(y));
        for (style, points) in &panel.lines {
            let shown = points.iter().filter(|it| it.1 > 0.0);
            drawing.line(&shown.map(at).collect::<Vec<_>>(), *style);
        }
    }
    let height = bottom + 48.0;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>{title}</title>
<rect width="{width}" height="{height}" fill="#fff"/>
{}</svg>
"##,
        drawing.0
    )
}
