"""Frames in and out."""

import io
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import geopandas
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import wayside

CSV = """time,id,type,x,y,speed,plate
2026-05-01T08:30:00Z,7,bus,605000.0,5792000.0,36,A 1
2026-05-01T08:30:01Z,7,bus,605010.0,5792000.0,36.1,
2026-05-01T08:30:01Z,9007199254740993,car,605000.0,5792020.0,,B 2
"""
ALL = """fact(v, Pos, p, t) : pos(v, p)[all] @ t
fact(v, Speed, s, t) : speed(v, s)[all] @ t
fact(v, Plate, s, t) : plate(v, s)[all] @ t
fact(v, Bus, 0, 0) : Bus(v)"""


def table():
    return pd.read_csv(io.StringIO(CSV), parse_dates=["time"])


def as_points():
    frame = table()
    return geopandas.GeoDataFrame(frame.drop(columns=["x", "y"]), geometry=geopandas.points_from_xy(frame.x, frame.y))


FRAMES = {
    "pandas": table,
    "categories and narrow numbers": lambda: table().astype(
        {"type": "category", "plate": "category", "speed": "float32"}
    ),
    "a time index": lambda: table().set_index("time"),
    "a shuffled index": lambda: table().iloc[[2, 0, 1]],
    "polars": lambda: pl.read_csv(io.StringIO(CSV), try_parse_dates=True),
    "polars, as text": lambda: pl.read_csv(io.StringIO(CSV), infer_schema=False),
    "pyarrow, in batches": lambda: pa.table(table()).to_reader(max_chunksize=1),
    "duckdb": lambda: duckdb.from_df(table()).select("* replace (speed::decimal(5, 1) as speed)"),
    "geopandas": as_points,
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_a_frame_gives_the_facts_of_its_file(make, tmp_path):
    (tmp_path / "tracks.csv").write_text(CSV)
    expected = list(wayside.open(tmp_path / "tracks.csv", crs=32632).query(ALL))
    assert len(expected) == 8
    assert list(wayside.open(make(), crs="EPSG:32632").query(ALL)) == expected


def test_geometries_keep_their_coordinate_system():
    points = as_points().set_crs(32632)
    found = wayside.open(points).query("q(v, p) : Car(v), pos(v, p)[1s]").to_geopandas()
    assert found.crs == "EPSG:4326" and found.geometry.name == "p"
    assert found.to_crs(32632).distance(points.geometry[2])[0] < 0.001
    assert geopandas.GeoDataFrame.from_arrow(wayside.open(points).query("q(p) : pos(_, p)[1s]")).crs == "OGC:CRS84"
    assert wayside.open("demo").events("red-light-violation").to_geopandas().crs is None


def test_a_frame_of_lines_gives_gates():
    lines = geopandas.GeoSeries.from_wkt(["LINESTRING(-50 -20, -50 20)"])
    kb = wayside.open("demo", gates=geopandas.GeoDataFrame({"name": ["West"]}, geometry=lines), crs="local")
    assert set(kb.events("gate-counts").to_polars()["gate"]) == {"West"}


def test_results_are_typed_in_every_library():
    kb = wayside.open(table(), tz="Europe/Berlin")
    answer = kb.query("q(v, kmh, i, true) : speed(v, kmh)[max, 5s] @ i", at="2026-05-01 10:30:01")
    start = datetime(2026, 5, 1, 8, 30, tzinfo=timezone.utc)
    assert list(answer) == [("7", 36.1, (start, start + timedelta(seconds=1)), True)]
    stamp = pa.timestamp("us", "Europe/Berlin")
    assert answer.to_arrow().schema.types == [pa.string(), pa.float64(), stamp, stamp, pa.bool_()]
    assert answer.to_pandas()["i_start"][0].isoformat() == "2026-05-01T10:30:00+02:00"
    assert answer.to_polars()["i_end"].dtype == pl.Datetime("us", "Europe/Berlin")
    assert duckdb.sql("select kmh from answer").fetchall() == [(36.1,)]


def test_missing_values_are_null_and_no_events_still_have_times():
    kb = wayside.open("demo")
    pet = kb.events("conflicts").to_pandas()["pet"]
    assert pet.dtype == "float64" and pet.isna().any()
    assert pa.types.is_timestamp(kb.events("wrong-way").to_arrow()["start"].type)


def test_durations_are_seconds_and_nested_columns_draw_a_warning():
    frame = pa.table({"time": [timedelta(seconds=1.5)], "id": ["a"], "speed": [Decimal("3.5")], "tags": [[1]]})
    with pytest.warns(wayside.WaysideWarning, match="frame 1: the column `tags` is nested") as caught:
        kb = wayside.open(frame)
    assert caught[0].filename == __file__
    assert list(kb.query("q(s) : speed(_, s)[0s]", at=1.5)) == [(3.5,)]


def test_a_bad_frame_is_named_with_its_row_and_adds_nothing():
    kb = wayside.open("demo")
    bad = pl.DataFrame({"time": ["1", "soon"], "id": ["a", "a"], "x": [0, 1], "y": [0, 0]})
    with pytest.raises(wayside.DataError, match=r"^frame 2: row 2: .*`soon`"):
        kb.add(io.StringIO("Tram(t1)"), bad)
    assert len(kb.query("q(v) : Tram(v)")) == 0
    with pytest.raises(wayside.DataError, match="mixed coordinate systems"):
        kb.add(pl.DataFrame({"time": [1], "id": ["a"], "lon": [10.5], "lat": [52.3]}))
    with pytest.raises(wayside.DataError, match="no `time` and no `id`"):
        wayside.open(pl.DataFrame({"a": [1], "b": [2]}))
    with pytest.raises(TypeError, match="this is a dict"):
        wayside.open({"time": [1]})
