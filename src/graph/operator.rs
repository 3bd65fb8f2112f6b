//! The events that are searched for.

use super::series::BITS;
use super::{Edge, Frames, Graph, Relation};

/// Seconds for which one must be seen behind another to follow it, unless the window is too short for that.
const FOLLOWING: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// It was behind the other, and is ahead.
    PassBy,
    /// It is behind the other and in line with it, whenever both can be told.
    Follows,
    /// It came into line with the other or left it, by its own swerve.
    LaneChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    /// The one that acts, then the other.
    pub nodes: [u32; 2],
    /// The first and the last.
    pub frames: [usize; 2],
}

impl Operator {
    pub const ALL: [Self; 3] = [Self::PassBy, Self::Follows, Self::LaneChange];

    pub const fn name(self) -> &'static str {
        match self {
            Self::PassBy => "passBy",
            Self::Follows => "follows",
            Self::LaneChange => "laneChange",
        }
    }

    pub fn relations(self) -> &'static [Relation] {
        match self {
            Self::PassBy => &[Relation::Behind],
            Self::Follows => &[Relation::Behind, Relation::Left, Relation::Right],
            Self::LaneChange => &[Relation::Left, Relation::Right, Relation::Swerves],
        }
    }
}

impl Frames {
    pub fn least_following(&self) -> usize {
        self.count(FOLLOWING).min(self.range.len().div_ceil(2))
    }
}

impl Graph {
    /// The events of the nodes that `is_wanted` accepts. Those of one pair come together, in time order.
    pub fn search(&self, operator: Operator, is_wanted: impl Fn(u32) -> bool) -> Vec<Event> {
        let (mut events, least) = (Vec::new(), self.frames.least_following());
        for edge in &self.edges {
            for subject in (0..2).filter(|&subject| is_wanted(edge.nodes[subject])) {
                let nodes = [edge.nodes[subject], edge.nodes[1 - subject]];
                let found = |frame| events.push(Event { nodes, frames: [frame; 2] });
                match operator {
                    Operator::PassBy => self.passes(edge, subject, found),
                    Operator::LaneChange => self.lane_changes(edge, subject, found),
                    Operator::Follows => events
                        .extend(self.following(edge, subject, least).map(|frames| Event { nodes, frames })),
                }
            }
        }
        events
    }

    fn passes(&self, edge: &Edge, subject: usize, mut found: impl FnMut(usize)) {
        let behind = self.series(edge, subject, Relation::Behind);
        for (index, word) in behind.words.iter().enumerate() {
            behind.frames(index, behind.changes(index) & !word.truth).for_each(&mut found);
        }
    }

    fn lane_changes(&self, edge: &Edge, subject: usize, mut found: impl FnMut(usize)) {
        let [left, right, swerves] = [Relation::Left, Relation::Right, Relation::Swerves]
            .map(|relation| self.series(edge, subject, relation));
        for (index, word) in swerves.words.iter().enumerate() {
            left.frames(index, (left.changes(index) | right.changes(index)) & word.truth)
                .for_each(&mut found);
        }
    }

    fn following(&self, edge: &Edge, subject: usize, least: usize) -> Option<[usize; 2]> {
        let [behind, left, right] = [Relation::Behind, Relation::Left, Relation::Right]
            .map(|relation| self.series(edge, subject, relation));
        let (mut count, mut first, mut last) = (0, usize::MAX, 0);
        for (index, word) in behind.words.iter().enumerate() {
            let (left, right) = (left.words[index], right.words[index]);
            if word.falsehood() | word.truth & (left.truth | right.truth) != 0 {
                return None;
            }
            let (in_line, start) =
                (word.truth & left.known & right.known, (behind.first_word + index) * BITS);
            if in_line != 0 {
                count += in_line.count_ones() as usize;
                first = first.min(start + in_line.trailing_zeros() as usize);
                last = start + in_line.ilog2() as usize;
            }
        }
        (count >= least).then_some([first, last])
    }
}
