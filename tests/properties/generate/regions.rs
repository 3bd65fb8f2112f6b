//! Regions with slopes, notches and holes, and the RCC8 relations between them.

use super::Dice;
use super::programs::columns;
use super::space::{PLACES, placed};
use crate::model::{Case, Literal, Name, Position, Query, Rule, Scene, Shape, Term, rectangle};

const RCC8: [Name; 8] =
    ["rcc8dc", "rcc8ec", "rcc8po", "rcc8eq", "rcc8tpp", "rcc8ntpp", "rcc8tppi", "rcc8ntppi"];

/// One query for each relation, over all pairs of places.
pub fn regions(dice: &mut Dice) -> Case {
    let mut shapes = dice.several(11..=11, shape);
    // Two equal regions, and a place that has two.
    shapes.extend([redrawn(&shapes[0]), shape(dice)]);
    let facts = PLACES.iter().cycle().zip(shapes).map(|(place, shape)| placed(place, shape)).collect();
    let query = |relation| {
        let [a, b, g, h] = ["a", "b", "g", "h"].map(Term::Variable);
        let body = vec![
            Literal::Atom("hasGeo", vec![a.clone(), g.clone()], None),
            Literal::Atom("hasGeo", vec![b.clone(), h.clone()], None),
            Literal::Topology(relation, dice.pick(&[a, g]), dice.pick(&[b, h])),
        ];
        Query::new(vec![Rule { name: "q", time: None, head: columns(&["a", "b"]), body }])
    };
    Case { scene: Scene::new(Vec::new(), facts), queries: RCC8.map(query).into() }
}

fn shape(dice: &mut Dice) -> Shape {
    let size = dice.pick(&[1, 1, 2, 2, 3, 4, 6]);
    let corner = Position::new(dice.roll(-3..=3 - size), dice.roll(-3..=3 - size));
    let at = |x: i32, y: i32| corner + Position::new(x, y);
    let square = rectangle(at(0, 0), at(size, size));
    match dice.roll(1..=12) {
        1 => Shape::Line(square),
        2 => Shape::Point(corner),
        3..=5 => {
            let mut triangle = square;
            triangle.remove(dice.index(4));
            Shape::region([triangle])
        }
        6..=7 if size > 1 => {
            Shape::region([vec![at(0, 0), at(size, 0), at(size, 1), at(1, 1), at(1, size), at(0, size)]])
        }
        8..=9 if size > 2 => Shape::region([square, rectangle(at(1, 1), at(size - 1, size - 1))]),
        _ => Shape::region([square]),
    }
}

/// The same points, from another corner and the other way round.
fn redrawn(shape: &Shape) -> Shape {
    let Shape::Region(rings) = shape else { return shape.clone() };
    Shape::region(rings.iter().map(|ring| ring.iter().rev().skip(1).copied().collect()))
}
