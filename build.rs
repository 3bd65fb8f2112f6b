//! Fetches the page's libraries, and triggers a build for a new file in a folder that is compiled in whole.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

const LIBRARIES: &str = include_str!("web/libraries.txt");

fn main() -> Result<(), Box<dyn Error>> {
    ["migrations", "queries", "web/page"]
        .iter()
        .for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
    ["WAYSIDE_MAPLIBRE", "WAYSIDE_ARCHIVES"]
        .iter()
        .for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let (out, mut is_online) = (PathBuf::from(std::env::var("OUT_DIR")?), true);
    std::fs::create_dir_all(out.join("libraries"))?;
    for line in LIBRARIES.lines().filter(|line| !line.starts_with('#')) {
        if let Err(cause) = unpack(line, &out, &mut is_online) {
            println!("cargo::warning=the page will lack its map or its editor: {cause}");
        }
    }
    Ok(())
}

/// After one download has failed no other is tried, since each may wait for minutes.
fn unpack(line: &str, out: &Path, is_online: &mut bool) -> Result<(), Box<dyn Error>> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [package, version, checksum, folder, files @ ..] = &words[..] else {
        return Err(format!("web/libraries.txt: `{line}` is too short").into());
    };
    let last_part = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let name = format!("{}-{version}.tgz", last_part(package));
    let url = format!("https://registry.npmjs.org/{package}/-/{name}");
    let own = std::env::var_os("WAYSIDE_MAPLIBRE").filter(|_| *folder == "maplibre").map(PathBuf::from);
    let archive = own.unwrap_or_else(|| {
        std::env::var_os("WAYSIDE_ARCHIVES").map_or(out.into(), PathBuf::from).join(&name)
    });
    let is_sound =
        || std::fs::read(&archive).is_ok_and(|bytes| hex::encode(Sha256::digest(bytes)) == *checksum);
    if !is_sound() && archive.starts_with(out) && *is_online {
        let arguments = ["-fsSL", "--retry", "2", "--max-time", "60", &url, "-o"];
        *is_online = run(Command::new("curl").args(arguments).arg(&archive)).is_ok();
    }
    if !is_sound() {
        return Err(format!("{name} is missing or has another checksum; put {url} in a folder, and name that in WAYSIDE_ARCHIVES").into());
    }
    let target = out.join("libraries").join(folder);
    std::fs::create_dir_all(&target)?;
    for file in files {
        let member = format!("package/{file}");
        run(Command::new("tar").arg("-xzf").arg(&archive).arg("-C").arg(out).arg(&member))?;
        std::fs::rename(out.join(&member), target.join(last_part(file)))?;
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let status = command.status().map_err(|cause| format!("{}: {cause}", command.get_program().display()))?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("{} ended with {status}", command.get_program().display()).into())
    }
}
