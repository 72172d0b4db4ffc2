from pathlib import Path

import pytest

from studytui.core.engine import Response
from studytui.core.events import Checked
from studytui.core.population import HUMANS, Population
from studytui.lab.admission import open_study
from studytui.store.database import Store
from studytui.store.marks import add_mark
from tests.helpers import exported, make_protocol, record_sessions, unwrapped
from tests.result_helpers import MockModel

RULES = "[exclude]\nmin_median_rt_ms = 300\nmax_failed_checks = 0"


class Scripted(MockModel):
    """The first is too fast, and the second fails a check."""

    def __init__(self, number):
        super().__init__(number)
        self.rt_ms = 100 if number == 1 else 900
        self.notes = [Checked(attempt=1, wrong=(), passed=number != 2)]

    async def respond(self, turn):
        notes, self.notes = self.notes, []
        return Response((await super().respond(turn)).value, self.rt_ms, notes)


def write_study(rules=RULES, name="study.toml"):
    Path(name).write_text(f'protocols = ["short.toml"]\n{rules}\n', encoding="utf-8")
    return name


def reasons(cli, *flags):
    return [row["exclusion"] for row in exported(cli, "sessions", *flags)]


def mark(session, *types):
    with Store(Path("participants.db")) as store, store.writing():
        for type_ in types:
            add_mark(store, session, type_, "Took a call")


@pytest.fixture
def people(cli, sql, tmp_path):
    record_sessions(
        tmp_path / "participants.db", make_protocol(tmp_path), HUMANS, range(1, 7), Scripted
    )
    return [session for (session,) in sql("SELECT id FROM sessions ORDER BY schedule")]


def test_every_exclusion_is_counted_marked_and_kept_out_of_the_statistics(cli, sql, people):
    mark(people[2], "exclude")
    mark(people[4], "exclude", "include")
    sql("UPDATE sessions SET role = 'pilot' WHERE schedule = 4")
    cli("amend", "--rules", write_study())
    shown = unwrapped(cli("compare").out)
    assert "human: 3 excluded (1 experimenter, 1 failed check, 1 too fast), 1 pilot." in shown
    expected = ["too_fast", "failed_check", "experimenter", "pilot", "", ""]
    assert reasons(cli) == expected
    assert [row["exclusion"] for row in exported(cli, "decisions")][::3] == expected
    summary = exported(cli, "summary")[0]
    assert [summary[name] for name in ("n", "excluded", "pilot")] == ["2", "3", "1"]

    assert reasons(cli, "--keep-excluded") == ["", "", "", "pilot", "", ""]
    summary = exported(cli, "summary", "--pilots")[0]
    assert (summary["n"], summary["purpose"]) == ("1", "pilot")


def test_rules_hold_without_study_until_a_study_file_changes_them(cli, people):
    assert not any(reasons(cli))
    cli("run", write_study(), "--bot", "ucb")
    cli("run", write_study("", "bots.toml"), "--bot", "ucb")
    assert "Rules of study.toml, as last read" in cli("compare").out
    assert reasons(cli)[:2] == ["too_fast", "failed_check"]
    assert not any(reasons(cli, "--study", write_study("")))
    assert cli("amend", "--rules", write_study("")).status == 0
    assert not any(reasons(cli))


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize(
    "command",
    ["compare", "report", "export", "power --difference 0.2", "power --difference 0.2 --bot ucb"],
)
def test_a_command_that_reads_changes_no_result(cli, sql, people, monkeypatch, command):
    monkeypatch.setattr("studytui.analysis.power.STUDIES", 100)
    cli("run", write_study(), "--bot", "ucb", "-n", 5)
    other = write_study(
        '[[hypotheses]]\nname = "h"\nmeasure = "si"\nexpect = "greater"\n'
        'a = { population = "human" }\nb = { population = "ucb" }\n[exclude]\nmax_pastes = 3',
        "other.toml",
    )

    def stored():
        tables = sql("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'copies'")
        return [sql(f"SELECT * FROM {name}") for (name,) in tables]

    before = cli("compare").out, stored()
    assert cli(*command.split(), "--study", other).status == 0
    assert (cli("compare").out, stored()) == before


def test_a_later_mark_holds_over_one_from_a_fast_clock(cli, sql, people):
    mark(people[0], "exclude")
    sql("UPDATE marks SET time = '2999-01-01T00:00:00.000Z'")
    mark(people[0], "include")
    assert not any(reasons(cli))


def test_rules_hold_from_when_a_study_is_opened_to_people(cli, people):
    study = write_study(f'{RULES}\n[lab.consent]\ntext = "May we?"')
    with open_study(Path("participants.db"), Path(study)):
        assert reasons(cli)[:2] == ["too_fast", "failed_check"]


def test_a_model_is_never_too_fast(cli, tmp_path):
    model = Population("model", "llm")
    record_sessions(tmp_path / "participants.db", make_protocol(tmp_path), model, [1], Scripted)
    assert reasons(cli, "--study", write_study()) == [""]


def test_dates_choose_sessions_and_mark_pilots_with_the_day_included(cli, sql, people):
    sql("UPDATE sessions SET created = '2026-03-0' || schedule || 'T23:59:59.000Z'")
    dates = ("--since", "2026-03-02", "--until", "2026-03-04")
    assert [row["schedule"] for row in exported(cli, "sessions", *dates)] == ["2", "3", "4"]
    assert "begun on or after 2026-03-02" in cli("compare", *dates).out
    study = write_study("[exclude]\npilots_until = 2026-03-02")
    assert reasons(cli, "--study", study) == ["pilot", "pilot", "", "", "", ""]


def test_mistakes_get_a_remedy(cli, people):
    for flags, message in (
        (["--since", "03/04/2026"], "year, month and day"),
        (["--since", "2999-01-01"], "No session fits --since"),
        (["--margin", "si=0,2"], "decimal point"),
        (["--margin", "sii=0.2"], "Did you mean 'si'"),
        (["--study", "hiring"], "not a study file"),
        (["--study", write_study("[exclude]\nmin_rt_ms = 3")], "Did you mean 'min_median_rt_ms'"),
    ):
        result = cli("compare", *flags)
        assert result.status == 1 and message in result.err


def test_a_chain_is_one_unit_and_is_excluded_whole(cli, sql, tmp_path):
    make_protocol(tmp_path, "rounds = 4\ngenerations = 2", extends="hiring-chain")
    assert cli("run", "short.toml", "--bot", "random", "-n", 3).status == 0
    mark(sql("SELECT id FROM sessions WHERE schedule = 1 AND generation = 1")[0][0], "exclude")
    sessions = exported(cli, "sessions")
    assert [row["exclusion"] for row in sessions] == ["experimenter", "same_chain", *[""] * 4]
    assert sessions[1]["parent"] == sessions[1]["chain"] == sessions[0]["session"]
    assert {
        (row["n"], row["unit"]) for row in exported(cli, "summary") if row["measure"] == "si"
    } == {("2", "chain")}


def test_shadows_stand_apart_and_count_only_with_the_session_they_follow(cli, people):
    assert cli("run", "short.toml", "--bot", "greedy", "--shadow", "human").status == 0
    mark(people[0], "exclude")
    assert "greedy shadowing human in short: 5 of 6 scored" in cli("compare").out
    for name in ("sessions", "decisions", "summary"):
        assert {row["population"] for row in exported(cli, name)} == {"human"}
    picks = exported(cli, "shadows")
    assert len(picks) == 18 and picks[0]["parent"] == people[0]
    agreed = [row["picked"] == row["followed_pick"] for row in picks if not row["exclusion"]]
    row = next(row for row in exported(cli, "findings") if row["followed"])
    assert (row["population"], row["n"]) == ("greedy", "5")
    assert float(row["value"]) == pytest.approx(sum(agreed) / 15)
