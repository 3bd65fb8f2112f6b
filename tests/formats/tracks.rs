//! Tables as data sets and spreadsheets write them, and GPX.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::common::{Database, Folder};
use crate::samples::{GPX, LONG_TABLE, VISSIM};

const LAST: &str = "q(v, t, s, h) : Car(v), pos(v, p)[all] @ t, distance(p, POINT(0 10)) < 0.3, speed(v, w)[last, all], s = round(w),
                    heading(v, g)[last, all], h = round(g)";

fn last(table: &str, flags: &str) -> Value {
    Folder::new().with("t.csv", table).query(LAST, &format!("--data t.csv {flags}")).rows()
}

#[test]
fn every_layout_gives_a_car_that_drives_north_at_36() {
    let tables = [
        ("Time,ID,Type,X,Y\n1,1,Car,0,10\n0,1,Car,0,0\n", ""),
        (
            "track_id,frame_id,timestamp_ms,agent_type,x,y,vx,vy,psi_rad\n1,1,1000,car,0,7.75,0,10,1.57079\n",
            "",
        ),
        (
            "Vehicle_ID,Frame_ID,Global_Time,Local_X,Local_Y,v_Class,v_Vel\n1,1,0,0,0,2,32.81\n1,2,1000,0,32.81,2,32.81\n",
            "",
        ),
        ("Counts of May;;\n\ntime;id;type;x [m];y [m];speed (m/s);heading\n1,0;1;Car;0,0;10,2;10,0;0\n", ""),
        (
            "Zeit,Nr,Art,Ost,Nord,v\n0,1,car,0,0,10\n1000,1,car,0,1000,10\n",
            "--columns time=Zeit:ms,id=Nr,type=Art,x=Ost:cm,y=Nord:cm,speed=v:m/s",
        ),
        (
            "date,time,id,type,x,y\n01.01.1970,01:00:00,1,Car,0,0\n01.01.1970,01:00:01,1,Car,0,10\n",
            "--tz +01:00",
        ),
        (VISSIM, ""),
        (LONG_TABLE, ""),
    ];
    for (table, flags) in tables {
        assert_eq!(last(table, flags), json!([["1", 1, 36, 0]]), "{table}");
    }
}

#[test]
fn ind_takes_its_classes_and_frame_rate_from_the_files_beside_it() {
    let folder = Folder::new()
        .with(
            "d/00_tracks.csv",
            "recordingId,trackId,frame,xCenter,yCenter,heading,xVelocity,yVelocity\n0,1,50,0,7.75,90,0,10\n",
        )
        .with("d/00_tracksMeta.csv", "recordingId,trackId,class\n0,1,car\n")
        .with("d/00_recordingMeta.csv", "recordingId,frameRate\n0,50\n");
    for data in ["d", "d/00_tracks.csv"] {
        assert_eq!(folder.query(LAST, &format!("--data {data}")).rows(), json!([["1", 1, 36, 0]]));
    }
}

#[test]
fn what_is_ambiguous_gets_a_message() {
    let export = |table: &str, flags: &str| {
        Folder::new().with("t.csv", table).run(&format!("export --data t.csv {flags}"))
    };
    let dated = "time,id,x,y\n02/03/1970 00:00:00,1,0,0\n";
    export(dated, "").fails_with(&["t.csv:2", "ambiguous", ":dmy"]);
    assert!(export(dated, "--columns time=time:mdy --tz UTC").stdout.contains(&format!("@ {}", 33 * 86_400)));
    export("time,id,x,y\n2024-10-27 02:30:00,1,0,0\n", "--tz Europe/Berlin").fails_with(&["comes twice"]);
    export("time,id,x,y\n1704067200000,1,0,0\n", "").fails_with(&["--columns time=time:ms"]);
    export("time,id,x,y,heading (rad)\n0,1,0,0,1\n", "").says(&["ambiguous", "rad-east"]);
    export("time,id,x,y,speed\n0,1,0,0,10\n1,1,0,10,10\n2,1,0,20,10\n3,1,0,30,10\n", "").says(&["is in m/s"]);
}

#[test]
fn metres_are_put_on_the_globe() {
    let off = |row: &str, flags: &str, expected: &str| {
        let query = format!("q(d) : pos(v, p), d = round(10 * distance(p, POINT({expected})))");
        Folder::new()
            .with("t.csv", format!("time,id,x,y\n0,1,{row}\n"))
            .query(&query, &format!("--data t.csv {flags}"))
            .rows()
    };
    // A thousandth of a degree at 52° north is 68.68 m to the east and 111.27 m to the north.
    assert_eq!(off("68.68,111.27", "--origin 10,52", "10.001 52.001"), json!([[0]]));
    // UTM zone 32 has its middle at 9° east, and 52° north is 5,761,038.21 m up.
    assert_eq!(off("500000,5761038.21", "--crs EPSG:32632", "9 52"), json!([[0]]));
}

#[test]
fn a_gpx_track_is_a_road_user_and_a_waypoint_a_place() {
    let query = "q(v, s, h, w) : Bicycle(v), speed(v, k)[last, all], s = round(k), heading(v, h)[last, all], name(w, Home), hasGeo(w, g)";
    assert_eq!(
        Folder::new().with("ride.gpx", GPX).query(query, "--data ride.gpx").rows(),
        json!([["ride", 18, 0, "ride_waypoint1"]])
    );
}

#[test]
fn a_table_that_is_ingested_in_parts_gives_what_the_file_gives_in_any_order() {
    const SECONDS: i32 = 25_000;
    for is_ordered in [true, false] {
        let mut table = String::from("time,id,type,x,y\n");
        for (step, vehicle) in (0..SECONDS).flat_map(|step| (0..10).map(move |vehicle| (step, vehicle))) {
            let second = if is_ordered { step } else { step * 7 % SECONDS };
            writeln!(table, "{second},v{vehicle},Car,{vehicle},{}", second * 5 + second % 3).unwrap();
        }
        let (folder, database) = (Folder::new().with("t.csv", table), Database::new());
        folder.run(&format!("ingest --db {} t.csv", database.url)).succeeded();
        let query =
            "q(v, n, s) : Car(v), speed(v, k)[0s, hold 1s], speed(v, n)[count, all], speed(v, s)[max, all]";
        let stored = folder.query(query, &format!("--db {}", database.url)).rows();
        assert_eq!(
            stored,
            Value::from_iter((0..10).map(|vehicle| json!([format!("v{vehicle}"), SECONDS, 21.6])))
        );
    }
}
