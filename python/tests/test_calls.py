"""Errors, threads, standing queries, proofs and studies."""

import io
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import pytest

import wayside

#: It takes minutes, in little memory.
SLOW = "q(count(*)) : pos(v, p)[line, all], pos(w, _)[all] @ t, distance(buffer(p, 1 + (t - now()) / 1000), p) > 9"


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "wayside", *arguments], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def demo():
    return wayside.open("demo")


def test_exceptions_have_a_kind_and_a_place(demo, tmp_path):
    with pytest.raises(wayside.QueryError, match="did you mean `Vehicle`") as caught:
        demo.query("# a comment\nq(x) : Vehicel(x)")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.source, error.line, error.column) == ("query", 2, 8)
    (tmp_path / "a.facts").write_text("Car(c1)\nCar(c2")
    with pytest.raises(wayside.DataError) as caught:
        wayside.open(tmp_path / "a.facts")
    assert (caught.value.source, caught.value.line) == (str(tmp_path / "a.facts"), 2)
    with pytest.raises(wayside.QueryError, match="no parameter `tcc`"):
        demo.events("near-miss", tcc=2)
    with pytest.raises(wayside.LimitError, match="more than 0.2s"):
        wayside.open("demo", timeout=0.2).query(SLOW)
    with pytest.raises(ValueError, match="no time zone"):
        demo.query("speeding", at="2026-05-01 10:30")


def test_other_threads_run_meanwhile_and_ctrl_c_cancels(demo):
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer could not fire while the query held the GIL.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        demo.query(SLOW)
    assert list(demo.query("q(v) : Bus(v)")) == [("bus1",)]


@pytest.mark.parametrize(("pattern", "head"), [("stop", "stop"), ("speeding", "sped"), ("lane-flow", "flowByPeriod")])
def test_watch_gives_the_changes_of_the_command(demo, pattern, head):
    lines = command("watch", pattern, "--name", head, "--data", "demo", "--every", "2s", "--format", "json")
    expected = [(tick["at"], len(tick["added"]), len(tick["removed"])) for tick in map(json.loads, lines.splitlines())]
    other = demo.watch("queue-length")
    found = []
    for change in demo.watch(pattern, every=2, head=head):
        found.append((change.at.timestamp(), len(change.added), len(change.removed)))
        next(other, None)
    assert found and found == [tick for tick in expected if any(tick[1:])]


def test_watch_follows_facts_from_another_thread():
    kb = wayside.open()

    def feed():
        for second, kmh in enumerate([30, 70, 30, 30]):
            time.sleep(0.05)
            kb.add(io.StringIO(f"speed(c1, {kmh}) @ {second}"))

    changes = kb.watch("q(v) : speed(v, kmh)[0s], kmh > 50", follow=True, lateness=0)
    threading.Thread(target=feed).start()
    first, second = next(changes), next(changes)
    assert (first.at.second, list(first.added), second.at.second, list(second.removed)) == (1, [("c1",)], 2, [("c1",)])
    assert "speed(c1, 70) @ 00:00:01" in repr(first.added.why())


def test_markup_stays_text():
    name = "<img src=x>"
    answer = wayside.open(io.StringIO(f'Car("{name}")')).query('q(v) : Vehicle(v) says "{v} is one"')
    for shown in answer._repr_html_(), answer.why()._repr_html_():
        assert "&lt;img src=x&gt;" in shown and name not in shown


def test_a_study_leaves_no_gates_behind(tmp_path):
    ways = [(1, 0), (0, 1), (-1, 0), (0, -1)] * 6
    rows = [
        f"{20 * car + step},c{car},{east * (10 * step - 70) + 2 * north},{north * (10 * step - 70) - 2 * east}"
        for car, (east, north) in enumerate(ways)
        for step in range(15)
    ]
    kb = wayside.open(io.StringIO("\n".join(["time,id,x,y", *rows])))
    report = kb.report(period=60, title="<b>Main</b>")
    report.save(tmp_path / "study.html")
    assert "&lt;b&gt;Main" in (tmp_path / "study.html").read_text() and "<b>" not in report._repr_html_()
    assert (tmp_path / "study.gates.geojson").exists() and len(kb.query("q(g) : Gate(g)")) == 0


def test_a_database_answers_as_its_files_and_is_never_written():
    server = os.environ["WAYSIDE_TEST_DB"]
    subprocess.run(["psql", server, "-qc", "CREATE DATABASE python"], check=True)
    url = f"{server.rsplit('/', 1)[0]}/python"
    with pytest.raises(wayside.DatabaseError, match="holds no Wayside data"):
        wayside.open(db=url)
    command("ingest", "--db", url, "--data", "demo")
    kb = wayside.open(db=url)
    assert list(kb.events("speeding")) == list(wayside.open("demo").events("speeding"))
    assert [len(change.added) for change in kb.watch("speeding")] == [1, 0]
    kb.add(io.StringIO("Tram(t1)"))
    assert "red-light violation" in kb.report()._repr_html_()
    assert [len(own.query("q(v) : Tram(v)")) for own in (kb, wayside.open(db=url))] == [1, 0]
