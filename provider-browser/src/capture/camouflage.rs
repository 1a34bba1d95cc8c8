//! Text in the colour of what is behind it. Wherever that is in doubt, the text counts as shown.

use super::snapshot::{Bounds, Document, Kind, Node, Style};

/// Elements that paint something other than a plain colour.
const PICTURES: &[&str] = &["img", "video", "canvas", "svg", "iframe", "object", "embed"];
/// Colours that differ by no more than this in each channel, of 255, look the same.
const SAME_SHADE: f32 = 8.0;
/// Each suspect text is compared with every painted box, so a page with more is not examined.
const MAX_PAINTED: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Paint {
    Clear,
    Solid([f32; 3]),
    /// A picture, a translucent colour, or one in another colour space.
    Unknown,
}

impl Paint {
    const WHITE: Self = Self::Solid([255.0; 3]);

    fn parse(computed: &str) -> Self {
        let Some(("rgb" | "rgba", list)) = computed.trim_end_matches(')').split_once('(') else {
            return Self::Unknown;
        };
        let mut numbers = list.split(", ").map(|number| number.parse::<f32>().ok());
        match [(); 4].map(|()| numbers.next().flatten()) {
            [Some(red), Some(green), Some(blue), None] => Self::Solid([red, green, blue]),
            [.., Some(0.0)] => Self::Clear,
            _ => Self::Unknown,
        }
    }

    fn of_box(element: Node) -> Self {
        if element.is_any(PICTURES) || element.style(Style::BackgroundImage) != "none" {
            Self::Unknown
        } else {
            Self::parse(element.style(Style::BackgroundColor))
        }
    }

    fn vanishes_on(self, backdrop: Self) -> bool {
        match (self, backdrop) {
            (Self::Clear, Self::Solid(_)) => true,
            (Self::Solid(ink), Self::Solid(paper)) => {
                ink.iter().zip(paper).all(|(a, b)| (a - b).abs() <= SAME_SHADE)
            }
            _ => false,
        }
    }
}

pub struct Backdrops {
    /// For each node, what its nearest painted ancestor shows, and that ancestor's index.
    behind: Vec<(Paint, usize)>,
    /// Each painted box, by the index of its node.
    painted: Vec<(usize, Bounds, Paint)>,
}

impl Backdrops {
    pub fn of(document: Document, is_framed: bool) -> Self {
        // A frame lets its embedder show through, and a dark colour scheme starts with white text.
        let root = document.nodes().find(|node| node.kind() == Kind::Element);
        let is_dark = root.is_some_and(|it| Paint::parse(it.style(Style::Color)) == Paint::WHITE);
        let canvas = if is_framed || is_dark { Paint::Unknown } else { Paint::WHITE };

        let (mut behind, mut painted) = (Vec::with_capacity(document.nodes().len()), Vec::new());
        for node in document.nodes() {
            let outer = node.parent().map(|parent| behind[parent.index]);
            let bounds = node.bounds().filter(|_| node.kind() != Kind::Text && outer.is_some());
            behind.push(match bounds.map(|bounds| (bounds, Paint::of_box(node))) {
                // It may be laid over a picture whose true size is not known.
                Some((_, Paint::Clear))
                    if matches!(node.style(Style::Position), "absolute" | "fixed" | "sticky") =>
                {
                    (Paint::Unknown, node.index)
                }
                Some((_, Paint::Clear)) | None => outer.unwrap_or((canvas, 0)),
                Some((bounds, paint)) => {
                    painted.push((node.index, bounds, paint));
                    (paint, node.index)
                }
            });
        }
        Self { behind, painted }
    }

    pub fn conceal(&self, text: Node) -> bool {
        let (backdrop, owner) = self.behind[text.index];
        let Some(place) = text.bounds().filter(|_| text.kind() == Kind::Text) else { return false };
        let ink = Paint::parse(text.style(Style::Color));
        let sets_off = |&(index, bounds, paint): &(usize, Bounds, Paint)| {
            index > owner && overlap(bounds, place) && !ink.vanishes_on(paint)
        };
        ink.vanishes_on(backdrop)
            && text.style(Style::TextShadow) == "none"
            && self.painted.len() <= MAX_PAINTED
            && !self.painted.iter().any(sets_off)
    }
}

fn overlap(a: Bounds, b: Bounds) -> bool {
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height
}
