//! The page, the workbook and the CSV files.

use std::io::Read;

use super::{gates, study, table, text};
use crate::common::Folder;
use crate::scene::{SCENE, Scene};

const NAME: &str = "=1+1<script>";

fn one_crossing() -> Folder {
    Scene::without_map()
        .straight("c", 0.0)
        .folder()
        .with("g.geojson", gates(&[(NAME, [[1.0, 9.0], [1.0, -9.0]])]))
}

#[test]
fn a_users_text_stays_text_in_each_form() {
    let folder = one_crossing();
    study(&folder, &format!("{SCENE} --gates g.geojson --out s.html --out s.xlsx --title <i>"));
    assert_eq!(table(&folder, "gates", "gate"), [format!("'{NAME}")]);
    let page = text(&folder, "s.html");
    assert!(page.contains("=1+1&lt;script&gt;") && !page.contains("<script") && !page.contains("<i>"));

    let mut workbook =
        zip::ZipArchive::new(std::fs::File::open(folder.path().join("s.xlsx")).unwrap()).unwrap();
    let mut part = |name: &str| {
        let mut xml = String::new();
        workbook.by_name(&format!("xl/{name}.xml")).unwrap().read_to_string(&mut xml).unwrap();
        xml
    };
    assert!(part("workbook").contains(r#"name="gates" sheetId="3""#));
    assert!(part("sharedStrings").contains("=1+1&lt;script&gt;"));
    // The period is 1 January 1970 as a date, and the count is a number.
    let sheet = part("worksheets/sheet3");
    assert!(
        sheet.contains("<v>25569</v>") && sheet.contains(r#"<c r="E2"><v>1</v>"#) && !sheet.contains("<f>")
    );
}

#[test]
fn the_page_stands_alone_and_says_what_it_would_need() {
    let folder = Folder::new();
    study(&folder, "--data demo --out s.html --set ttc=1s");
    let page = text(&folder, "s.html");
    for part in ["<td>runner</td>", "<b>Gates</b> would need", "ttc&nbsp;=&nbsp;1s", "Turning diagram"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("src=") && !page.contains("href=\"http"));
    assert_eq!(table(&folder, "red_light", "vehicle kmh seconds_into_red"), ["runner 59.4 1.3"]);
}

#[test]
fn a_changed_pattern_takes_the_bundled_ones_place() {
    let folder = one_crossing();
    let pattern = folder.run("patterns gate-counts").succeeded().stdout;
    folder.write("own/gate-counts.cq", pattern.replace("classOf(v, class)", "class = Anyone"));
    study(&folder, &format!("{SCENE} --gates g.geojson --patterns own --out s.html"));
    assert_eq!(table(&folder, "gates", "class count"), ["Anyone 1"]);
    assert!(text(&folder, "s.html").contains("as changed in own"));
}

#[test]
fn what_cannot_be_done_is_refused_and_nothing_is_lost() {
    let tracks = "id,time,x,y\nc,0,0,0\nc,1,9,0\n";
    let folder = one_crossing().with("here/coverage.csv", tracks).with("map.facts", "Lane(a)");
    for (flags, parts) in [
        ("--data demo --out s.pdf", ["s.pdf", ".html or .xlsx"]),
        ("--data demo --out s.html --set tcc=1", ["tcc", "ttc"]),
        ("--data demo --out s.html --patterns missing", ["missing", "no such folder"]),
        ("--data map.facts --out s.html", ["nothing to study", "--data"]),
        ("--data here/coverage.csv --out here", ["overwrite", "--out"]),
    ] {
        folder.run(&format!("report {flags}")).fails_with(&parts);
    }
    assert_eq!(text(&folder, "here/coverage.csv"), tracks);
    assert!(!folder.path().join("s.html").exists());
}
