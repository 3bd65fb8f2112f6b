//! The junctions of a Lanelet2 map, which has no word for them: they are where lanelets overlap, and some fork or merge.

use geo::{Area, BooleanOps, MapCoords};
use geo_types::Polygon;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::lanelets::{Lane, outline};
use crate::model::{Batch, Bounds, Crs};
use crate::spatial::{Frame, SpatialIndex, convex_hull};

/// Square metres that two lanelets must share. Neighbours share slivers where a map is drawn loosely.
const OVERLAP: f64 = 3.0;

/// `following` has the successors of each lane.
pub fn write(lanes: &[Lane], following: &[Vec<usize>], crs: Crs, batch: &mut Batch) {
    let mut preceding = vec![Vec::new(); lanes.len()];
    following
        .iter()
        .enumerate()
        .for_each(|(lane, all)| all.iter().for_each(|next| preceding[*next].push(lane)));
    let has_choice = |lane: &usize| {
        preceding[*lane].iter().any(|before| following[*before].len() > 1)
            || following[*lane].iter().any(|after| preceding[*after].len() > 1)
    };
    for members in
        overlapping(lanes, following, crs).into_iter().filter(|members| members.iter().any(has_choice))
    {
        let outside = |neighbours: &[Vec<usize>]| {
            members
                .iter()
                .flat_map(|lane| &neighbours[*lane])
                .copied()
                .filter(|lane| !members.contains(lane))
                .unique()
                .collect_vec()
        };
        let junction = lanes[members[0]].name.replace("lanelet", "junction");
        let corners = members
            .iter()
            .flat_map(|lane| lanes[*lane].bounds.iter().flatten())
            .map(|(_, position)| *position);
        batch.class("Intersection", &junction);
        convex_hull(corners.collect())
            .and_then(|hull| hull.geometry())
            .into_iter()
            .for_each(|hull| batch.geometry("hasGeo", &junction, hull));
        for (class, own) in
            [("Connector", members.clone()), ("LaneIn", outside(&preceding)), ("LaneOut", outside(following))]
        {
            for Lane { name, .. } in own.into_iter().map(|lane| &lanes[lane]) {
                batch.class(class, name);
                (class != "LaneOut").then(|| batch.link("isPartOf", name, &junction));
            }
        }
    }
}

/// The groups of lanes that overlap each other, with the lanes that lead from one of a group to another.
fn overlapping(lanes: &[Lane], following: &[Vec<usize>], crs: Crs) -> Vec<Vec<usize>> {
    let Some(plane) = lanes.first().map(|lane| Frame::at(crs, lane.bounds[0][0].1)) else {
        return Vec::new();
    };
    let outlines: Vec<Polygon> = lanes
        .iter()
        .map(|lane| outline(&lane.bounds[0], &lane.bounds[1]).map_coords(|vertex| plane.project(vertex)))
        .collect();
    let boxes = outlines
        .iter()
        .filter_map(|outline| outline.exterior().0.iter().copied().map(Bounds::at).reduce(Bounds::join))
        .collect_vec();
    let (index, mut groups, mut overlaps) = (
        SpatialIndex::new(boxes.iter().copied().enumerate()),
        UnionFind::new(lanes.len()),
        vec![false; lanes.len()],
    );
    for (lane, bounds) in boxes.iter().enumerate() {
        index.search(*bounds, |other| {
            let is_same_lanelet =
                lanes[lane].name.trim_end_matches("_back") == lanes[other].name.trim_end_matches("_back");
            if other > lane
                && !is_same_lanelet
                && outlines[lane].intersection(&outlines[other]).unsigned_area() > OVERLAP
            {
                groups.union(lane, other);
                (overlaps[lane], overlaps[other]) = (true, true);
            }
        });
    }
    let steps =
        || following.iter().enumerate().flat_map(|(lane, all)| all.iter().map(move |next| (lane, *next)));
    steps()
        .filter(|(lane, next)| overlaps[*lane] && overlaps[*next])
        .for_each(|(lane, next)| _ = groups.union(lane, next));
    for (before, lane) in steps() {
        if overlaps[before] && following[lane].iter().any(|after| groups.equiv(before, *after)) {
            groups.union(before, lane);
        }
    }
    let all = (0..lanes.len()).into_group_map_by(|lane| groups.find(*lane));
    all.into_values().filter(|members| members.len() > 1).sorted().collect()
}
