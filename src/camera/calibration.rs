//! The mapping between an image and flat ground, fitted to point pairs.

use geo_types::Coord;
use itertools::Itertools;
use nalgebra::{Matrix3, SMatrix, SVector, Vector3};

use crate::diagnostic::{Diagnostic, Result};
use crate::model::Crs;
use crate::spatial::{Frame, norm};

/// Below this share of the largest, an eigenvalue of the fit is no constraint.
const DEGENERATE: f64 = 1e-7;
/// Metres beyond the furthest point of the calibration at which a pixel says nothing any more.
const MAX_RANGE: f64 = 300.0;

#[derive(Clone, Copy)]
pub struct PointPair {
    pub pixel: Coord,
    pub world: Coord,
}

#[derive(Clone)]
pub struct Calibration {
    pub crs: Crs,
    /// The ground, in metres around the calibration's points.
    pub plane: Frame,
    to_ground: Matrix3<f64>,
    to_image: Matrix3<f64>,
    range: f64,
}

impl Calibration {
    /// The normalised direct linear transform: least squares where there are more than four pairs.
    pub fn fit(pairs: &[PointPair], crs: Crs) -> Result<Self> {
        if pairs.len() < 4 {
            return Err(Diagnostic::new(format!(
                "a calibration needs four point pairs, and this has {}",
                pairs.len()
            )));
        }
        let plane = Frame::at(crs, mean(pairs.iter().map(|pair| pair.world)));
        let (pixels, ground): (Vec<Coord>, Vec<Coord>) =
            pairs.iter().map(|pair| (pair.pixel, plane.project(pair.world))).unzip();
        let in_line = || {
            Diagnostic::new("the points do not span the ground")
                .hint("give four of which no three lie on one line")
        };
        let (from, to) = (normaliser(&pixels).ok_or_else(in_line)?, normaliser(&ground).ok_or_else(in_line)?);
        let mut normal = SMatrix::<f64, 9, 9>::zeros();
        for (pixel, place) in pixels.iter().zip(&ground) {
            let (p, q) = (from * homogeneous(*pixel), to * homogeneous(*place));
            for factors in [[1.0, 0.0, -q.x], [0.0, 1.0, -q.y]] {
                let row = SVector::<f64, 9>::from_fn(|index, _| factors[index / 3] * p[index % 3]);
                normal += row * row.transpose();
            }
        }
        let eigen = normal.symmetric_eigen();
        let order =
            (0..9).sorted_by(|&a, &b| eigen.eigenvalues[a].total_cmp(&eigen.eigenvalues[b])).collect_vec();
        let fitted = Matrix3::from_row_iterator(eigen.eigenvectors.column(order[0]).iter().copied());
        if eigen.eigenvalues[order[1]] < DEGENERATE * eigen.eigenvalues[order[8]]
            || fitted.determinant().abs() < DEGENERATE
        {
            return Err(in_line());
        }
        let to_ground = to.try_inverse().ok_or_else(in_line)? * fitted * from;
        // Scaled so that the third coordinate is positive on the ground's side of the horizon.
        let to_ground = to_ground / (to_ground * homogeneous(pixels[0])).z;
        if pixels.iter().any(|pixel| apply(&to_ground, *pixel).is_none()) {
            let cause = Diagnostic::new(
                "no camera sees the ground like this: the points lie on both sides of the horizon",
            );
            return Err(cause.hint("look for two rows whose places are swapped"));
        }
        let range = ground.iter().copied().map(norm).fold(0.0, f64::max) + MAX_RANGE;
        Ok(Self { crs, plane, to_ground, to_image: to_ground.try_inverse().ok_or_else(in_line)?, range })
    }

    /// Metres in `plane`; `None` at the horizon or above it.
    pub fn ground(&self, pixel: Coord) -> Option<Coord> {
        apply(&self.to_ground, pixel).filter(|place| norm(*place) <= self.range)
    }

    /// `None` behind the camera.
    pub fn pixel(&self, world: Coord) -> Option<Coord> {
        apply(&self.to_image, self.plane.project(world))
    }

    /// Rows run down and north runs up, so a true view turns the sense of rotation round.
    pub fn is_mirrored(&self) -> bool {
        self.to_ground.determinant() > 0.0
    }
}

fn homogeneous(point: Coord) -> Vector3<f64> {
    Vector3::new(point.x, point.y, 1.0)
}

fn apply(matrix: &Matrix3<f64>, point: Coord) -> Option<Coord> {
    let mapped = matrix * homogeneous(point);
    (mapped.z > 0.0).then(|| Coord { x: mapped.x, y: mapped.y } / mapped.z)
}

fn mean(points: impl ExactSizeIterator<Item = Coord>) -> Coord {
    let count = points.len() as f64;
    points.fold(Coord::zero(), |sum, point| sum + point / count)
}

/// Moves the points' middle to the origin and their mean distance from it to 1.
fn normaliser(points: &[Coord]) -> Option<Matrix3<f64>> {
    let middle = mean(points.iter().copied());
    let scale = points.len() as f64 / points.iter().map(|point| norm(*point - middle)).sum::<f64>();
    scale
        .is_normal()
        .then(|| Matrix3::new(scale, 0.0, -scale * middle.x, 0.0, scale, -scale * middle.y, 0.0, 0.0, 1.0))
}
