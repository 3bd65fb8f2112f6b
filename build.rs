//! These folders are compiled in whole, so a new file in one must trigger a build.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=queries");
}
