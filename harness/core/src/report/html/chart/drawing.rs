//! Lays a plot out and has plotters draw it.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use textwrap::core::display_width;

use super::axis::Scale;
use super::palette::{Colour, GRID, INK, Key, MUTED, PAPER, Symbol, WARNING};
use super::{Axis, Mark, Plot, shortened};

/// One pixel. plotters places things on whole units, and whole pixels would make curves ragged.
const PX: i32 = 4;
/// Narrow enough to be read on a phone.
const WIDTH: i32 = 400 * PX;
const EDGE: i32 = 10 * PX;
const LINE: i32 = 17 * PX;
const ROW: i32 = 26 * PX;
const PLOT_HEIGHT: i32 = 170 * PX;
const FONT: &str = "system-ui, Helvetica, Arial, sans-serif";

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Pixel = (i32, i32);

struct Layout {
    legend: Vec<Pixel>,
    warnings: Vec<String>,
    top: i32,
    /// Where the horizontal axis, its labels and its title end.
    bottom: i32,
    axis_height: i32,
    height: i32,
}

fn count(number: usize) -> i32 {
    i32::try_from(number).expect("a figure has few parts")
}

/// An estimate, since the reader's font is not known.
fn width_of<'a>(texts: impl IntoIterator<Item = &'a String>) -> i32 {
    count(texts.into_iter().map(|text| display_width(text)).max().unwrap_or(0)) * 7 * PX
}

fn font(size: i32, colour: Colour, weight: FontStyle) -> TextStyle<'static> {
    // plotters divides a font's size by 1.24.
    FontDesc::new(FONT.into(), f64::from(size * PX) * 1.24, weight).color(&colour.rgb())
}

fn write(area: &Area, text: &str, style: &TextStyle, side: HPos, at: Pixel) -> Drawn {
    area.draw_text(text, &style.pos(Pos::new(side, VPos::Center)), at)
}

impl Layout {
    fn of(plot: &Plot, x: &Axis, y: &Axis) -> Self {
        let (mut left, mut line) = (WIDTH, 33 * PX);
        let mut legend = Vec::new();
        for (_, name) in &plot.legend {
            let width = width_of([name]) + 20 * PX;
            if left + width > WIDTH {
                (left, line) = (EDGE, line + LINE + PX);
            }
            legend.push((left, line));
            left += width;
        }
        let top = line + LINE;
        let rows = y.scale == Scale::Rows;
        let axis_height = 20 * PX + if x.title.is_empty() { 0 } else { LINE };
        let bottom =
            top + if rows { count(y.ticks.len()) * ROW } else { PLOT_HEIGHT } + axis_height;
        let lines = plot.warnings.iter().flat_map(|warning| textwrap::wrap(warning, 70));
        let warnings: Vec<String> = lines.map(Into::into).collect();
        let height = bottom + count(warnings.len()) * 14 * PX + EDGE;
        Self { legend, warnings, top, bottom, axis_height, height }
    }
}

pub fn svg(plot: &Plot, x: &Axis, y: &Axis) -> String {
    let layout = Layout::of(plot, x, y);
    let mut svg = String::new();
    {
        let size = (WIDTH.unsigned_abs(), layout.height.unsigned_abs());
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let drawn = frame(&area, plot, &layout, y).and_then(|()| chart(&area, plot, &layout, x, y));
        drawn.and_then(|()| area.present()).expect("drawing in memory works");
    }
    // plotters gives the size in its own units, and has no setting for joins.
    let size = |width, height| format!("width=\"{width}\" height=\"{height}\"");
    let rounded = "stroke-linejoin=\"round\" stroke-linecap=\"round\"";
    let wanted = format!("{} {rounded}", size(WIDTH / PX, layout.height / PX));
    svg.replacen(&size(WIDTH, layout.height), &wanted, 1)
}

/// The words around the chart.
fn frame(area: &Area, plot: &Plot, layout: &Layout, y: &Axis) -> Drawn {
    area.fill(&PAPER.rgb())?;
    let title = shortened(&plot.title, 50);
    write(area, &title, &font(13, INK, FontStyle::Bold), HPos::Left, (EDGE, 16 * PX))?;
    let scale = if y.scale == Scale::Logarithmic { "; log scale" } else { "" };
    let subject = shortened(&plot.subject, 64 - scale.len()) + scale;
    write(area, &subject, &font(11, MUTED, FontStyle::Normal), HPos::Left, (EDGE, 33 * PX))?;
    for ((key, name), (left, line)) in plot.legend.iter().zip(&layout.legend) {
        symbol(area, *key, (left + 5 * PX, *line))?;
        write(area, name, &font(11, INK, FontStyle::Normal), HPos::Left, (left + 15 * PX, *line))?;
    }
    for (index, warning) in layout.warnings.iter().enumerate() {
        let at = (EDGE, layout.bottom + (10 + 14 * count(index)) * PX);
        write(area, warning, &font(10, WARNING, FontStyle::Normal), HPos::Left, at)?;
    }
    Ok(())
}

fn chart(area: &Area, plot: &Plot, layout: &Layout, x: &Axis, y: &Axis) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .margin_top(layout.top)
        .margin_bottom(layout.height - layout.bottom)
        .margin_left(EDGE)
        .margin_right(width_of(&plot.row_values) + 2 * EDGE)
        .x_label_area_size(layout.axis_height)
        .y_label_area_size(width_of(y.ticks.iter().map(|(_, label)| label)) + 8 * PX)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let grid = GRID.rgb().stroke_width(PX.unsigned_abs());
    let mut mesh = chart.configure_mesh();
    if x.scale == Scale::Panels {
        mesh.disable_x_mesh();
    }
    if y.scale == Scale::Rows {
        mesh.disable_y_mesh();
    }
    mesh.bold_line_style(grid)
        .axis_style(TRANSPARENT)
        .set_all_tick_mark_size(4 * PX)
        .label_style(font(11, MUTED, FontStyle::Normal))
        .draw()?;
    let muted = font(11, MUTED, FontStyle::Normal);
    write(area, &x.title, &muted, HPos::Center, (WIDTH / 2, layout.bottom - 6 * PX))?;

    for (middle, _) in x.ticks.iter().skip(1).filter(|_| x.scale == Scale::Panels) {
        let ends = y.across(middle.floor()).into_iter().map(|(y, x)| chart.backend_coord(&(x, y)));
        area.draw(&PathElement::new(ends.collect::<Vec<_>>(), grid))?;
    }
    let mut marks: Vec<_> = plot.marks.iter().collect();
    marks.sort_by_key(|(_, mark)| mark.layer());
    for (key, kind) in marks {
        let path = kind.places().iter().map(|place| chart.backend_coord(place)).collect();
        mark(area, *key, kind, path)?;
    }
    for (value, (row, _)) in plot.row_values.iter().zip(&y.ticks) {
        let at = (WIDTH - EDGE, chart.backend_coord(&(0.0, *row)).1);
        write(area, value, &font(11, INK, FontStyle::Normal), HPos::Right, at)?;
    }
    Ok(())
}

fn mark(area: &Area, key: Key, mark: &Mark, mut path: Vec<Pixel>) -> Drawn {
    let colour = key.colour.rgb();
    let line = |path: Vec<Pixel>, opacity, width| {
        area.draw(&PathElement::new(path, colour.mix(opacity).stroke_width(width)))
    };
    match mark {
        Mark::Band(_) => area.draw(&Polygon::new(path, colour.mix(0.16))),
        Mark::Bar(..) => {
            let corners = [(path[0].0, path[0].1 - 8 * PX), (path[1].0, path[1].1 + 8 * PX)];
            area.draw(&Rectangle::new(corners, colour.filled()))
        }
        Mark::Faint(_) => line(path, 0.35, 3),
        Mark::Rule(_) => line(path, 0.6, 4),
        Mark::Line(_) => {
            // A line of one point shows as a dot only if it has two ends.
            path.extend(path.last().copied().filter(|_| path.len() == 1));
            line(path, 1.0, 6)
        }
        Mark::Whisker(from, to) => {
            let level = from.1.total_cmp(&to.1).is_eq();
            let (dx, dy) = if level { (0, 5 * PX) } else { (5 * PX, 0) };
            let cap = |&(x, y): &Pixel| [(x, y), (x - dx, y - dy), (x + dx, y + dy), (x, y)];
            line(path.iter().flat_map(cap).collect(), 1.0, 5)
        }
        Mark::Point(_) => symbol(area, key, path[0]),
    }
}

fn symbol(area: &Area, key: Key, (x, y): Pixel) -> Drawn {
    let colour = key.colour.rgb();
    let around = |offsets: &[Pixel]| -> Vec<Pixel> {
        offsets.iter().map(|(dx, dy)| (x + dx, y + dy)).collect()
    };
    let solid = |corners: &[Pixel]| area.draw(&Polygon::new(around(corners), colour));
    let strokes = |path: &[Pixel], width| {
        area.draw(&PathElement::new(around(path), colour.stroke_width(width)))
    };
    match key.symbol {
        Symbol::Disc => area.draw(&Circle::new((x, y), 14, colour.filled())),
        Symbol::Ring => {
            area.draw(&Circle::new((x, y), 12, PAPER.rgb().filled()))?;
            area.draw(&Circle::new((x, y), 12, colour.stroke_width(6)))
        }
        Symbol::Halo => area.draw(&Circle::new((x, y), 26, colour.stroke_width(4))),
        Symbol::Square => solid(&[(-13, -13), (13, -13), (13, 13), (-13, 13)]),
        Symbol::Up => solid(&[(0, -18), (17, 12), (-17, 12)]),
        Symbol::Down => solid(&[(0, 18), (17, -12), (-17, -12)]),
        Symbol::Diamond => solid(&[(0, -18), (18, 0), (0, 18), (-18, 0)]),
        Symbol::Plus => strokes(&[(-14, 0), (14, 0), (0, 0), (0, -14), (0, 14)], 8),
        Symbol::Cross => strokes(&[(-9, -9), (9, 9), (0, 0), (-9, 9), (9, -9)], 4),
    }
}
