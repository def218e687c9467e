//! Draws the time of a row on each workload, as bars that are to scale within a workload.

use std::path::Path;

use measure::Failure;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::Line;

/// Each bar's label, its measure, whose figure it shows, and its colour.
const BARS: [(&str, &str, usize, RGBColor); 5] = [
    ("Polydat, its fastest call", "row", 1, RGBColor(150, 150, 150)),
    ("hand-written Rust", "row", 2, RGBColor(222, 143, 5)),
    ("dynadat, a row", "row", 0, RGBColor(1, 115, 178)),
    ("hand-written, in batches", "batch", 2, RGBColor(213, 94, 0)),
    ("dynadat, in batches", "batch", 0, RGBColor(2, 158, 115)),
];
const BAR_HEIGHT: i32 = 18;
const PANEL_HEIGHT: i32 = BAR_HEIGHT * (BARS.len() as i32 + 1);
const BARS_START: i32 = 270;
const LONGEST_BAR: i32 = 420;
const TOP: i32 = 40;

pub fn draw(lines: &[Line], path: &Path) -> Result<(), Failure> {
    let workloads: Vec<_> = lines.iter().filter(|line| line.measure == "row").map(|line| &line.workload).collect();
    let size = ((BARS_START + LONGEST_BAR + 80) as u32, (TOP + PANEL_HEIGHT * workloads.len() as i32) as u32);
    let area = SVGBackend::new(path, size).into_drawing_area();
    area.fill(&WHITE)?;
    let font = |side| TextStyle::from(("sans-serif", 16)).pos(Pos::new(side, VPos::Center));
    area.draw_text(
        "Nanoseconds a row (shorter is faster; each workload has its own scale)",
        &font(HPos::Left),
        (10, 16),
    )?;
    for (workload, top) in workloads.into_iter().zip((TOP..).step_by(PANEL_HEIGHT as usize)) {
        let figures = BARS.map(|(_, measure, side, _)| {
            lines.iter().find(|line| line.workload == *workload && line.measure == measure)?.figures[side]
        });
        let longest = figures.into_iter().flatten().fold(0.0, f64::max);
        area.draw_text(workload, &font(HPos::Left), (10, top + BAR_HEIGHT / 2))?;
        for (((label, .., colour), figure), top) in
            BARS.into_iter().zip(figures).zip((top..).step_by(BAR_HEIGHT as usize))
        {
            let Some(figure) = figure else { continue };
            let (end, middle) = (BARS_START + (figure / longest * f64::from(LONGEST_BAR)) as i32, top + BAR_HEIGHT / 2);
            area.draw_text(label, &font(HPos::Right), (BARS_START - 8, middle))?;
            area.draw(&Rectangle::new([(BARS_START, top + 2), (end, top + BAR_HEIGHT - 2)], colour.filled()))?;
            area.draw_text(&format!("{figure:.1}"), &font(HPos::Left), (end + 6, middle))?;
        }
    }
    Ok(area.present()?)
}
