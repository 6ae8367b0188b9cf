//! A DAG by state, as SVG. layout-rs places the boxes and routes the arrows.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use maud::{Markup, html};

use super::printable;
use crate::dag::{Folded, Group, NodeState};
use crate::diagnose::wording::{excerpt, number};
use crate::results::Drawing;

const LONGEST_LABEL: usize = 24;
/// A generous width for a character, and the height of a line.
const CHARACTER: f64 = 7.6;
const LINE: f64 = 17.0;
const PADDING: f64 = 10.0;
const GAP: f64 = 22.0;
const BAR: f64 = 7.0;

/// Takes the arrows' curves from the layout. The boxes are drawn here, with the page's own colours.
#[derive(Default)]
struct Arrows {
    paths: Vec<String>,
    points: Vec<Point>,
}

impl RenderBackend for Arrows {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let pair = |(a, b): &(Point, Point)| format!("{:.0} {:.0} {:.0} {:.0}", a.x, a.y, b.x, b.y);
        let [(start, control), first, rest @ ..] = path else { return };
        let rest: String = rest.iter().map(|points| format!("S{}", pair(points))).collect();
        self.paths.push(format!(
            "M{:.0} {:.0}C{:.0} {:.0} {}{rest}",
            start.x,
            start.y,
            control.x,
            control.y,
            pair(first)
        ));
        self.points.extend(path.iter().flat_map(|&(a, b)| [a, b]));
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}

/// A group's name, and then its states in words, so that colour is not the only sign.
fn lines(group: &Group) -> Vec<String> {
    let states = group.counts.present().map(|(state, nodes)| match group.counts.total() {
        1 => state.to_string(),
        _ => format!("{} {state}", number(nodes)),
    });
    [excerpt(&printable(&group.label), LONGEST_LABEL)].into_iter().chain(states).collect()
}

fn size(lines: &[String]) -> Point {
    let longest = lines.iter().map(|line| unicode_width::UnicodeWidthStr::width(line.as_str())).max().unwrap_or(0);
    Point::new((longest as f64 * CHARACTER + 2.0 * PADDING).round(), lines.len() as f64 * LINE + PADDING + BAR)
}

fn group_box(group: &Group, corner: Point) -> Markup {
    let lines = lines(group);
    let size = size(&lines);
    let worst = [NodeState::Failed, NodeState::Held].into_iter().find(|&state| group.counts.get(state) > 0);
    let mut bars = Vec::new();
    // Each state gets a sliver first, so that one failure in 10,000 shows.
    let spare = size.x - BAR * group.counts.present().count() as f64;
    let mut left = 0.0;
    for (state, nodes) in group.counts.present() {
        let width = BAR + spare * nodes as f64 / group.counts.total() as f64;
        let (x, length) = (format!("{left:.1}"), format!("{width:.1}"));
        bars.push(html! { rect class=(state) x=(x) y=(size.y - BAR) width=(length) height=(BAR) {} });
        left += width;
    }
    html! {
        g transform=(format!("translate({:.0} {:.0})", corner.x, corner.y)) {
            title { (printable(&group.label)) }
            rect class=(format!("node {}", worst.map_or("", NodeState::name))) width=(size.x) height=(size.y) {}
            @for bar in bars { (bar) }
            @for (row, line) in lines.iter().enumerate() {
                text.name[row == 0] x=(size.x / 2.0) y=((row + 1) as f64 * LINE) text-anchor="middle" { (line) }
            }
        }
    }
}

pub(super) fn figure(drawing: &Drawing) -> Markup {
    let title = excerpt(&printable(&drawing.file), 200);
    let is_folded = drawing.folded.groups.iter().any(|group| group.counts.total() > 1);
    html! {
        h2 { (title) }
        figure {
            (picture(&drawing.folded, &title))
            figcaption {
                @for (state, nodes) in drawing.states.present() {
                    span.key { i class=(state) {} (number(nodes)) " " (state) } " "
                }
                @if is_folded { "Nodes that are alike share a box, and * stands for a number." }
            }
        }
    }
}

fn picture(folded: &Folded, title: &str) -> Markup {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    let mut handles = Vec::new();
    for group in &folded.groups {
        let size = size(&lines(group));
        let mut element = Element::create(ShapeKind::new_box(""), StyleAttr::simple(), Orientation::LeftToRight, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), Point::splat(GAP));
        handles.push(graph.add_node(element));
    }
    for &(parent, child) in &folded.edges {
        graph.add_edge(Arrow::simple(""), handles[parent], handles[child]);
    }
    let mut arrows = Arrows::default();
    graph.do_it(false, false, false, &mut arrows);

    let corners: Vec<(Point, Point)> = handles.iter().map(|&handle| graph.pos(handle).bbox(false)).collect();
    let points = || corners.iter().flat_map(|&(a, b)| [a, b]).chain(arrows.points.iter().copied());
    let span = |axis: fn(Point) -> f64| {
        let start = points().map(axis).fold(f64::MAX, f64::min) - PADDING;
        (start.floor(), (points().map(axis).fold(f64::MIN, f64::max) + PADDING - start).ceil())
    };
    let ((left, width), (top, height)) = (span(|point| point.x), span(|point| point.y));
    html! {
        svg.dag viewBox=(format!("{left} {top} {width} {height}")) width=(width) role="img" aria-label=(title) {
            marker #head viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto" {
                path.head d="M0 0L8 4L0 8Z" {}
            }
            @for path in &arrows.paths { path.edge d=(path) marker-end="url(#head)" {} }
            @for (group, corner) in folded.groups.iter().zip(&corners) { (group_box(group, corner.0)) }
        }
    }
}
