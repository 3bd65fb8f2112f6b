//! Boxes in an image.

use geo_types::Coord;

/// In pixels, with `y` down. Both sides are above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub centre: Coord,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    /// `None` unless it is finite and has an area.
    pub fn from_edges([left, top, right, bottom]: [f64; 4]) -> Option<Self> {
        let (width, height) = (right - left, bottom - top);
        let centre = Coord { x: left + width / 2.0, y: top + height / 2.0 };
        (width > 0.0 && height > 0.0 && (width * height).is_normal()).then_some(Self {
            centre,
            width,
            height,
        })
    }

    /// Left, top, right and bottom.
    pub fn edges(self) -> [f64; 4] {
        let Coord { x, y } = self.centre;
        [x - self.width / 2.0, y - self.height / 2.0, x + self.width / 2.0, y + self.height / 2.0]
    }

    /// The middle of the lower edge, where the object meets the ground.
    pub fn foot(self) -> Coord {
        Coord { x: self.centre.x, y: self.centre.y + self.height / 2.0 }
    }

    pub fn area(self) -> f64 {
        self.width * self.height
    }

    pub fn size(self) -> f64 {
        self.area().sqrt()
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (a, b) = (self.edges(), other.edges());
        Self::from_edges([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])])
    }

    /// The intersection over the union.
    pub fn overlap(self, other: Self) -> f64 {
        let common = self.intersection(other).map_or(0.0, Self::area);
        common / (self.area() + other.area() - common)
    }

    /// The centre, and the logarithms of the sides: errors of size are relative, and no side turns negative.
    pub(super) fn measures(self) -> [f64; 4] {
        [self.centre.x, self.centre.y, self.width.ln(), self.height.ln()]
    }

    pub(super) fn from_measures([x, y, width, height]: [f64; 4]) -> Self {
        Self { centre: Coord { x, y }, width: width.exp(), height: height.exp() }
    }
}
