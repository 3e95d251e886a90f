# SPDX-License-Identifier: GPL-2.0
"""The arithmetic and the report of make bench. No guest runs here."""
import json
from xml.etree import ElementTree

import pytest

from bench import chart, report, rows, tally
from bench.figures import Figure, Goal, Outcome, per_unit
from lab.report import LabError


def costs(**given):
    return {**dict.fromkeys(report.CARD_COLUMNS, 0), "seconds": 1, "instructions": 100,
            "packets_sent": 1, **given}


def outcome(name, linof, intree):
    return Outcome(*rows.select([name]), linof, intree)


def test_a_unit_costs_neither_start_up_nor_idle_time():
    def run(units):
        seconds = 2 + units * 0.01
        return {"seconds": seconds, "interrupts": 7 + units * 2,
                "instructions": 5_000_000 + units * 3000 + seconds * 40_000}

    assert per_unit(run(900), run(100), 800, idle_rate=40_000) == pytest.approx(
        {"seconds": 0.01, "interrupts": 2, "instructions": 3000, "background_instructions": 400})


def test_a_figure_is_the_median_and_half_the_range():
    figure = Figure.of([30, 10, 11])
    assert (figure.median, figure.spread) == (11, 10)


def test_ratios_are_taken_within_a_round():
    slow_spell = outcome("cm-connect", [costs(seconds=s) for s in (1, 10, 2)],
                         [costs(seconds=s) for s in (2, 20, 4)])
    assert slow_spell.ratio("seconds") == Figure(0.5, 0.5, 0.5)


@pytest.mark.parametrize("values, verdict", [
    ([0.8, 0.9, 1.0], "met"),
    ([0.9, 1.0, 1.1], "met, but not in every round"),
    ([1.0, 1.001, 1.1], "MISSED, but not in every round"),
    ([1.001, 1.1, 1.2], "MISSED"),
])
def test_verdicts(values, verdict):
    assert report.verdict(Goal("", Figure.of(values), 1)) == verdict


@pytest.mark.parametrize("name, ours, rung, met", [
    ("ipoib-tcp-send", costs(send_doorbells=32, packets_sent=512), 0.0625, True),
    # Datagrams that never left the card do not thin the doorbells out.
    ("ipoib-small-packets", costs(send_doorbells=0.2, packets_sent=0.5), 0.4, False),
    ("srp-1m-stream", costs(send_doorbells=2, packets_sent=256), 2, False),
])
def test_doorbell_goals(name, ours, rung, met):
    goal = outcome(name, [ours], [costs(send_doorbells=999)]).goals()[1]
    assert (goal.figure.median, goal.met) == (rung, met)


@pytest.mark.parametrize("values, text", [
    ([20884.6, 20874, 20896], "20,885 ±11"), ([2, 2.5, 3], "2.50 ±0.50"),
    ([0.0625], "0.062 ±0.000"), ([-0.0001, 0.0001], "0"),
])
def test_figures_as_text(values, text):
    assert report.show(Figure.of(values)) == text


def test_the_report_names_a_missed_goal_and_quotes_no_wall_time():
    outcomes = [outcome("srp-4k-depth-32", [costs(instructions=110, send_doorbells=0.2)] * 2,
                        [costs(seconds=4, send_doorbells=3)] * 2)]
    text = report.as_text(outcomes, {"rounds": 2})
    assert "1.100 ±0.000  MISSED" in text and "1 of 2 goals met" in text

    row, = json.loads(json.dumps(report.as_json(outcomes, {})))["rows"]
    assert [goal["met"] for goal in row["goals"]] == [False, True]
    assert row["wall_time_ratio"]["median"] == 0.25 and "seconds" not in row["linof"]


def test_rows_are_chosen_by_the_beginnings_of_their_names():
    assert rows.select([]) == rows.select([" "]) == rows.ROWS
    assert [row.name for row in rows.select(["CM-a,\tsrp-4k\r\n", "srp-4k-depth-1"])] == [
        "srp-4k-depth-1", "srp-4k-depth-32", "cm-accept"]
    with pytest.raises(LabError, match="'nfs'; the rows are ipoib-flood-send"):
        rows.select(["nfs"])


def test_a_row_with_a_baseline_is_judged_against_it():
    def with_limit(limit):
        row = rows.Row("ours", "map", 8, "ours", baseline=rows.Baseline("slow way", "slow", limit))
        return Outcome(row, [costs(instructions=20)], [costs()])

    goal, = with_limit(0.1).goals()
    assert (goal.figure.median, goal.met) == (0.2, False)
    assert with_limit(None).goals() == []
    text = report.as_text([outcome("cm-accept", [costs()], [costs()]), with_limit(0.1)], {})
    assert "LinOF over slow way" in text and text.count("wall-time ratio") == 2


def test_addresses_are_named_by_function_and_sorted_into_parts():
    symbols = tally.Symbols("ffffffffc0001000 t poll.cold\t[ib_ipoib]\n"
                            "ffffffff81000000 T tcp_ack\n"
                            "ffffffffc0002000 t run\t[post_probe]\n"
                            "ffffffffc0003000 T rdma_connect\t[rdma_cm]\n")
    names = [symbols.name(address) for address in (
        0x401000, 0xffffffff81000000, 0xffffffffc0001fff, 0xffffffffc0002000, 0xffffffffc0003010)]
    assert names == ["in user -", "in vmlinux tcp_ack", "in ib_ipoib poll", "in post_probe run",
                     "in rdma_cm rdma_connect"]
    assert list(map(tally.part_of, names)) == ["load", "kernel", "stack", "load", "kernel"]


def test_a_profile_is_the_mean_of_the_rounds():
    rounds = [costs(**{"in ib_srp post": 10}),
              costs(**{"in ib_srp post": 30, "in vmlinux schedule": 100})]
    assert report.parts(rounds) == {"stack": 20, "kernel": 50, "load": 0}
    assert "ib_srp post" in report.as_text([outcome("srp-4k-depth-1", rounds, rounds)], {})


def test_the_chart_has_a_bar_for_each_goal():
    outcomes = [outcome("cm-connect", [costs(instructions=50)], [costs()]),
                outcome("cm-accept", [costs(instructions=900)], [costs()]),
                outcome("footprint-target", [{"KiB": 1}], [{"KiB": 2}])]
    bars = [(shape.get("stroke"), shape.get("d").partition("L")[2].split()[0])
            for shape in ElementTree.fromstring(chart.draw(outcomes))
            if shape.get("stroke-width") == "12"]
    assert bars == [(chart.MET, "480.0"), (chart.MISSED, "865.0")]
    assert "KiB of kernel memory per unit" in report.as_text(outcomes, {})
