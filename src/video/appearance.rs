//! What is inside a box: a colour histogram to know it again by, and the name of its colour.

use itertools::Itertools;
use opencv::core::{Mat, Rect as Region, Size, Vec3b};
use opencv::imgproc;
use opencv::prelude::*;

use crate::camera::Detection;

/// The middle of a box is sampled at this many points a side. Its rim is mostly background.
const SIDE: usize = 16;
const MIDDLE: f64 = 0.7;
/// Each with the hue, in degrees, at which it ends.
const HUES: [(f32, &str); 7] = [
    (18.0, "Red"),
    (42.0, "Orange"),
    (70.0, "Yellow"),
    (175.0, "Green"),
    (260.0, "Blue"),
    (325.0, "Purple"),
    (360.0, "Red"),
];
/// Each with the brightness, of 255, at which it ends.
const SHADES: [(u8, &str); 3] = [(95, "Black"), (195, "Grey"), (255, "White")];
/// The difference between a pixel's strongest and weakest channel from which it has a hue.
const MIN_CHROMA: u32 = 28;
/// Windows, wheels and shadow take up most of a car, so this share of one hue decides.
const HUED_SHARE: f64 = 0.13;
/// For blue and green, which sky and verge lend to any box.
const AMBIENT_SHARE: f64 = 0.2;

pub fn describe(image: &Mat, detection: &mut Detection) -> opencv::Result<()> {
    let (centre, width, height) =
        (detection.rect.centre, detection.rect.width * MIDDLE, detection.rect.height * MIDDLE);
    let middle = Region::new(
        (centre.x - width / 2.0) as i32,
        (centre.y - height / 2.0) as i32,
        (width as i32).max(1),
        (height as i32).max(1),
    );
    let (mut small, mut hsv) = (Mat::default(), Mat::default());
    imgproc::resize(
        &image.roi(middle)?,
        &mut small,
        Size::new(SIDE as i32, SIDE as i32),
        0.0,
        0.0,
        imgproc::INTER_LINEAR,
    )?;
    imgproc::cvt_color_def(&small, &mut hsv, imgproc::COLOR_BGR2HSV)?;
    let pixels = hsv.data_typed::<Vec3b>()?;
    detection.appearance = histogram(pixels);
    detection.colour = Some(colour(pixels));
    Ok(())
}

/// OpenCV's hues are halved degrees.
fn hue(pixel: &Vec3b) -> Option<f32> {
    let has_hue = u32::from(pixel[1]) * u32::from(pixel[2]) / 255 >= MIN_CHROMA && pixel[1] >= 64;
    has_hue.then_some(f32::from(pixel[0]) * 2.0)
}

/// Eight hues and four shades, for the upper and the lower half. Square roots give it length 1.
fn histogram(pixels: &[Vec3b]) -> Vec<f32> {
    let mut bins = [0.0_f32; 24];
    for (index, pixel) in pixels.iter().enumerate() {
        // Red lies on both sides of 0°.
        let bin = hue(pixel).map_or(8 + usize::from(pixel[2] / 64), |hue| ((hue + 22.5) / 45.0) as usize % 8);
        bins[2 * index / pixels.len() * 12 + bin] += 1.0 / pixels.len() as f32;
    }
    bins.map(f32::sqrt).into()
}

fn colour(pixels: &[Vec3b]) -> &'static str {
    let named = pixels
        .iter()
        .filter_map(hue)
        .filter_map(|hue| HUES.iter().find(|(end, _)| hue <= *end))
        .map(|(_, name)| *name);
    let share = |name| if matches!(name, "Blue" | "Green") { AMBIENT_SHARE } else { HUED_SHARE };
    match named.counts().into_iter().max_by_key(|&(name, count)| (count, name)) {
        Some((name, count)) if count as f64 >= share(name) * pixels.len() as f64 => name,
        _ => {
            // The paint is among the brighter pixels.
            let brightness =
                pixels.iter().map(|pixel| pixel[2]).sorted().nth(pixels.len() * 7 / 10).unwrap_or(0);
            SHADES.iter().find(|(end, _)| brightness <= *end).map_or("White", |(_, name)| name)
        }
    }
}
