//! The DE-9IM and RCC8 relations.

use geo::Relate;
use geo::relate::IntersectionMatrix;

use super::contact::{clearly_inside, intersects, region};
use crate::model::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    Intersects,
    Disjoint,
    Inside,
    Contains,
    Touches,
    Crosses,
    Overlaps,
    Equals,
    Covers,
    CoveredBy,
    Rcc8(Rcc8),
    /// Nine of `T F * 0 1 2`.
    Matrix([u8; 9]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rcc8 {
    Disconnected,
    ExternallyConnected,
    PartiallyOverlapping,
    Equal,
    TangentialPart,
    InnerPart,
    TangentialWhole,
    InnerWhole,
}

impl Topology {
    pub const NAMED: [(&str, Self); 19] = [
        ("intersects", Self::Intersects),
        ("disjoint", Self::Disjoint),
        ("inside", Self::Inside),
        ("within", Self::Inside),
        ("contains", Self::Contains),
        ("touches", Self::Touches),
        ("crosses", Self::Crosses),
        ("overlaps", Self::Overlaps),
        ("equals", Self::Equals),
        ("covers", Self::Covers),
        ("coveredBy", Self::CoveredBy),
        ("rcc8dc", Self::Rcc8(Rcc8::Disconnected)),
        ("rcc8ec", Self::Rcc8(Rcc8::ExternallyConnected)),
        ("rcc8po", Self::Rcc8(Rcc8::PartiallyOverlapping)),
        ("rcc8eq", Self::Rcc8(Rcc8::Equal)),
        ("rcc8tpp", Self::Rcc8(Rcc8::TangentialPart)),
        ("rcc8ntpp", Self::Rcc8(Rcc8::InnerPart)),
        ("rcc8tppi", Self::Rcc8(Rcc8::TangentialWhole)),
        ("rcc8ntppi", Self::Rcc8(Rcc8::InnerWhole)),
    ];

    pub fn from_pattern(pattern: &str) -> Option<Self> {
        let cells: [u8; 9] = pattern.to_ascii_uppercase().as_bytes().try_into().ok()?;
        cells.iter().all(|cell| b"TF*012".contains(cell)).then_some(Self::Matrix(cells))
    }

    /// Whether it only holds between geometries that share a point, so that an index can serve.
    pub fn needs_contact(self) -> bool {
        match self {
            Self::Disjoint | Self::Rcc8(Rcc8::Disconnected) => false,
            Self::Matrix(cells) => [0, 1, 3, 4].iter().any(|&cell| !b"F*".contains(&cells[cell])),
            _ => true,
        }
    }

    /// Both values must be geometries.
    pub fn holds(self, a: &Value, b: &Value) -> bool {
        let by_matrix = |test: &dyn Fn(&IntersectionMatrix) -> bool| {
            a.geometry().zip(b.geometry()).is_some_and(|(a, b)| test(&a.relate(&b)))
        };
        match self {
            Self::Intersects => intersects(a, b),
            Self::Disjoint => !intersects(a, b),
            Self::Inside => clearly_inside(a, b).unwrap_or_else(|| by_matrix(&IntersectionMatrix::is_within)),
            Self::CoveredBy => {
                clearly_inside(a, b).unwrap_or_else(|| by_matrix(&IntersectionMatrix::is_coveredby))
            }
            Self::Contains => Self::Inside.holds(b, a),
            Self::Covers => Self::CoveredBy.holds(b, a),
            Self::Rcc8(_) if region(a).is_none() || region(b).is_none() => false,
            Self::Rcc8(Rcc8::Disconnected) => !intersects(a, b),
            _ if self.needs_contact() && !intersects(a, b) => false,
            Self::Touches => by_matrix(&IntersectionMatrix::is_touches),
            Self::Crosses => by_matrix(&IntersectionMatrix::is_crosses),
            Self::Overlaps => by_matrix(&IntersectionMatrix::is_overlaps),
            Self::Equals => by_matrix(&IntersectionMatrix::is_equal_topo),
            Self::Rcc8(wanted) => by_matrix(&|matrix| Rcc8::of(matrix) == wanted),
            Self::Matrix(cells) => by_matrix(&|matrix| fits(matrix, &String::from_utf8_lossy(&cells))),
        }
    }
}

impl Rcc8 {
    /// The one relation between two regions that share a point.
    fn of(matrix: &IntersectionMatrix) -> Self {
        let boundaries_meet = fits(matrix, "****T****");
        match (matrix.is_within(), matrix.is_contains()) {
            (true, true) => Self::Equal,
            (true, false) if boundaries_meet => Self::TangentialPart,
            (true, false) => Self::InnerPart,
            (false, true) if boundaries_meet => Self::TangentialWhole,
            (false, true) => Self::InnerWhole,
            (false, false) if matrix.is_touches() => Self::ExternallyConnected,
            (false, false) => Self::PartiallyOverlapping,
        }
    }
}

fn fits(matrix: &IntersectionMatrix, pattern: &str) -> bool {
    matrix.matches(pattern).is_ok_and(|fits| fits)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::spatial::shape;

    const SHAPES: [&str; 14] = [
        "POINT(0 0)",
        "POINT(5 5)",
        "POINT(2 2)",
        "MULTIPOINT((1 1), (30 30))",
        "LINESTRING(0 0, 10 0)",
        "LINESTRING(1 1, 2 1, 2 2)",
        "LINESTRING(1 5, 9 5)",
        "LINESTRING(4.5 5, 5.5 5)",
        "LINESTRING(-5 5, 1 5, 1 15)",
        "POLYGON((0 0, 10 0, 10 10, 0 10, 0 0))",
        "POLYGON((0 0, 10 0, 10 10, 0 10, 0 0), (4 4, 6 4, 6 6, 4 6, 4 4))",
        "POLYGON((3 3, 7 3, 7 7, 3 7, 3 3))",
        "POLYGON((0 0, 10 0, 10 10, 5 2, 0 10, 0 0))",
        "MULTIPOLYGON(((1 1, 3 1, 3 3, 1 3, 1 1)), ((20 20, 40 20, 40 40, 20 40, 20 20)))",
    ];

    #[test]
    fn short_cuts_agree_with_the_matrix() {
        for (a, b) in SHAPES.iter().cartesian_product(SHAPES) {
            let (left, right) = (shape(a), shape(b));
            let matrix = left.geometry().unwrap().relate(&right.geometry().unwrap());
            assert_eq!(Topology::Intersects.holds(&left, &right), matrix.is_intersects(), "{a} {b}");
            assert_eq!(Topology::Inside.holds(&left, &right), matrix.is_within(), "{a} {b}");
            assert_eq!(Topology::Covers.holds(&left, &right), matrix.is_covers(), "{a} {b}");
        }
    }

    #[test]
    fn regions_are_in_exactly_one_rcc8_relation_and_other_shapes_in_none() {
        for (a, b) in SHAPES.iter().cartesian_product(SHAPES) {
            let holding = Topology::NAMED
                .iter()
                .filter(|(name, relation)| name.starts_with("rcc8") && relation.holds(&shape(a), &shape(b)));
            assert_eq!(
                holding.count(),
                usize::from(a.contains("POLYGON") && b.contains("POLYGON")),
                "{a} {b}"
            );
        }
    }
}
