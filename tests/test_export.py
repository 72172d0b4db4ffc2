import json
import re
from pathlib import Path

import pytest
from scipy import stats

from studytui import StudyError
from studytui.core.calls import Call
from studytui.export import writing
from studytui.export.files import STANDARD, Dialect, replacing
from studytui.export.reference import columns_page
from studytui.export.writing import write_export
from studytui.lab.seating import seat_person
from studytui.store.database import Store
from studytui.store.event_log import append_events
from studytui.store.recorder import Recorder
from tests.helpers import make_protocol, read_csv, record_bots, record_person
from tests.result_helpers import record_mock_model

REPLY = 'Zoë 张 said "yes",\r\nthen\rleft;\n'
PROMISED = {
    "decisions": "session protocol population kind participant schedule round job job_class group"
    " position success points rt_ms",
    "sessions": "session protocol population kind participant schedule status si si_excess",
    "summary": "protocol population measure n mean ci_low ci_high",
    "contrasts": "protocol_a population_a protocol_b population_b measure design n_a n_b"
    " difference ci_low ci_high effect_size p p_adjusted",
    "events": "session seq time type",
    "codebook": "file column type description",
}
# In R, SPSS or Stata.
RESERVED = re.compile(
    "all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with|byte|double|float|if|in|int|long|using|"
    r"str\d+|else|repeat|while|function|for|next|break"
)


def export(db, out, dialect=STANDARD):
    with Store(db, purpose=None) as store:
        write_export(store, out, dialect)
    return out / "hiring"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    path, protocol = folder / "study.db", make_protocol(folder, "rounds = 12")
    for bot in ("greedy", "ucb"):
        record_bots(path, protocol, bot, range(1, 6))
    record_mock_model(path, protocol, "=cmd|mock", REPLY)
    with Store(path) as store, Recorder(store) as recorder:
        seat_person(recorder, protocol, "PROLIFIC-77")
    return path


@pytest.fixture(scope="module")
def folder(db):
    return export(db, db.parent / "out")


def test_the_codebook_lists_every_column_and_all_suit_statistics_packages(folder):
    headers = {
        path.name: path.read_text("utf-8").splitlines()[0].split(",") for path in folder.iterdir()
    }
    listed = [(row["file"], row["column"]) for row in read_csv(folder / "codebook.csv")]
    assert sorted(listed) == sorted({(file, name) for file in headers for name in headers[file]})
    for _, name in listed:
        assert re.fullmatch("[a-z]([a-z0-9_]{0,30}[a-z0-9])?", name) and not RESERVED.fullmatch(
            name
        )
    for file, names in PROMISED.items():
        assert set(names.split()) <= set(headers[f"{file}.csv"])


def test_no_file_is_empty_and_no_measure_is_blank(folder):
    assert all(read_csv(path) for path in folder.iterdir())
    assert not (folder / "priors.csv").exists() and (folder / "learner_fits.csv").exists()
    sessions = read_csv(folder / "sessions.csv")
    names = list(sessions[0])
    measures = names[names.index("exclusion") + 1 : names.index("seat")]
    assert "si" in measures
    assert [name for name in measures if not any(row[name] for row in sessions)] == []


def test_every_value_has_its_declared_type(folder):
    patterns = {"integer": r"\d*", "number": r"(-?\d+(\.\d+)?(e-\d+)?)?", "text": "(?s).*"}
    tables = {path.name: read_csv(path) for path in folder.iterdir()}
    for column in tables["codebook.csv"]:
        for value in {row[column["column"]] for row in tables[column["file"]]}:
            assert re.fullmatch(patterns[column["type"]], value), column


def test_the_results_can_be_recomputed_from_sessions_csv(folder):
    sessions = read_csv(folder / "sessions.csv")
    greedy, ucb = (
        [float(row["si"]) for row in sessions if row["population"] == bot]
        for bot in ("greedy", "ucb")
    )
    summary = {(row["population"], row["measure"]): row for row in read_csv(folder / "summary.csv")}
    interval = [float(summary["greedy", "si"][end]) for end in ("ci_low", "ci_high")]
    assert interval == pytest.approx(stats.ttest_1samp(greedy, 0).confidence_interval())
    assert [summary["human", "si"][name] for name in ("n", "mean", "unfinished")] == ["0", "", "1"]

    tested = [row for row in read_csv(folder / "contrasts.csv") if row["p"]]
    (si,) = (row for row in tested if (row["population_a"], row["measure"]) == ("greedy", "si"))
    assert si["design"] == "paired"
    assert float(si["p"]) == pytest.approx(stats.ttest_rel(greedy, ucb).pvalue)
    adjusted = stats.false_discovery_control([float(row["p"]) for row in tested])
    assert [float(row["p_adjusted"]) for row in tested] == pytest.approx(adjusted)


def test_incomplete_sessions_are_listed_with_their_replies_and_no_measures(folder):
    rows = [row for row in read_csv(folder / "sessions.csv") if row["kind"] == "llm"]
    names = ("status", "failure", "replies", "refused", "prompt_tokens", "reasoning_tokens")
    assert [[row[name] for name in names] for row in rows[1:]] == [
        ["completed", "", "12", "0", "120", ""],
        ["failed", "refused", "2", "1", "10", ""],
        ["unfinished", "", "2", "1", "10", ""],
    ]
    assert [bool(row["si"]) for row in rows] == [True, True, False, False]


def test_every_round_and_event_is_exported(db, folder):
    decisions = read_csv(folder / "decisions.csv")
    assert len(decisions) == 12 * 12 + 2
    assert [row["round"] for row in decisions[:12]] == [str(n) for n in range(1, 13)]
    assert {row["success"] for row in decisions} == {"0", "1"}
    logged = [row for row in read_csv(folder / "events.csv") if row["type"] == "decision"]
    assert [row["page"] for row in decisions] == [row["page"] for row in logged]
    with Store(db, purpose=None) as store:
        assert len(read_csv(folder / "events.csv")) == store.db.table("events").count


def test_text_survives_and_never_becomes_a_formula(folder):
    call = read_csv(folder / "calls.csv")[0]
    assert (call["reply"], call["population"]) == (REPLY, "'=cmd|mock")


def test_free_text_is_restored_in_the_events(tmp_path):
    protocol = make_protocol(tmp_path, "rounds = 2", extends="hiring-chain")
    record_person(tmp_path / "db", protocol, "P1", "Zoë said so")
    events = export(tmp_path / "db", tmp_path).with_name("hiring-chain") / "events.csv"
    data = [json.loads(row["data"]) for row in read_csv(events)]
    assert "Zoë said so" in [each.get("value") for each in data]
    assert "$text" not in str(data)


def test_only_text_is_guarded(tmp_path):
    STANDARD.write(tmp_path / "f", [["-1+2", " @a", "\t+b", "a=b", -0.5, -3, -0.0, None, "-2"]])
    assert (tmp_path / "f").read_bytes() == b"'-1+2,' @a,'\t+b,a=b,-0.5,-3,0,,-2\r\n"


def test_recruitment_ids_are_never_exported(folder):
    assert b"prolific" not in b"".join(contents(folder).values()).lower()
    assert read_csv(folder / "sessions.csv")[0]["kind"] == "human"


def test_a_decimal_comma_comes_with_semicolons(db, folder, tmp_path):
    german = export(db, tmp_path, Dialect("utf-8-sig", ","))
    rows = read_csv(german / "summary.csv", "utf-8-sig", delimiter=";")
    expected = [row["mean"].replace(".", ",") for row in read_csv(folder / "summary.csv")]
    assert [row["mean"] for row in rows] == expected
    assert read_csv(german / "calls.csv", "utf-8-sig", delimiter=";")[0]["reply"] == REPLY


def test_exporting_again_gives_the_same_files_and_spares_the_users_own(db, folder, tmp_path):
    (tmp_path / ".export-in-progress" / "new").mkdir(parents=True)
    (tmp_path / "hiring").mkdir()
    (tmp_path / "hiring" / "notes.csv").write_bytes(b"mine")
    for name in ("summary.csv", "likelihoods.csv"):
        (tmp_path / "hiring" / name).write_bytes(b"stale")
    (tmp_path / "hiring" / "codebook.csv").write_bytes(b"file,column\r\nlikelihoods.csv,page\r\n")
    again = export(db, tmp_path)
    assert contents(again) == contents(folder) | {"notes.csv": b"mine"}
    assert all(path.is_file() for path in again.iterdir())


def write_set(folder, content):
    with replacing(folder, ["a", "b", "last"]) as workspace:
        for name in ("a", "b", "last"):
            (workspace / name).write_bytes(content)


def test_at_no_instant_are_old_and_new_files_mixed(tmp_path, monkeypatch):
    folder, instants, move = tmp_path / "out", [], Path.replace
    write_set(folder, b"old")
    monkeypatch.setattr(Path, "replace", lambda *p: (move(*p), instants.append(contents(folder))))
    write_set(folder, b"new")
    assert len(instants) == 6 and instants[-1] == dict.fromkeys(["a", "b", "last"], b"new")
    for files in instants:
        assert len(set(files.values())) <= 1
        assert ("last" in files) == (len(files) == 3)


def test_a_file_that_cannot_be_replaced_leaves_the_old_export_whole(tmp_path):
    folder = tmp_path / "out"
    write_set(folder, b"old")
    (folder / "b").unlink()
    (folder / "b" / "mine").mkdir(parents=True)
    with pytest.raises(StudyError, match="cannot be written"):
        write_set(folder, b"new")
    assert contents(folder) == {"a": b"old", "last": b"old"}
    assert (folder / "b" / "mine").is_dir()


def test_an_empty_database_exports_nothing(tmp_path):
    assert not export(tmp_path / "none.db", tmp_path).exists()


def test_the_command_writes_for_excel_under_exports(cli, db, tmp_path):
    result = cli("export", "--db", db, "--excel")
    assert result.status == 0, result.err
    written = [tmp_path / line for line in result.out.splitlines()]
    assert sorted(written) == sorted((tmp_path / "exports").glob("**/*.csv"))
    assert all(path.read_bytes().startswith(b"\xef\xbb\xbf") for path in written)


def test_the_column_reference_is_current():
    page = Path(__file__).parents[1] / "docs" / "columns.md"
    assert page.read_text("utf-8") == columns_page(), "Run the command at the top of the page."


def test_other_cores_write_the_same_files_of_the_same_moment(tmp_path, monkeypatch):
    db, protocol = tmp_path / "db", make_protocol(tmp_path, "rounds = 2", extends="hiring-beliefs")
    record_bots(db, protocol, "random", [1, 2, 3])
    record_person(db, protocol, "P-4711", "Zoë says: I am P-4711; 1.5")
    record_mock_model(db, make_protocol(tmp_path, name="other"))
    german = Dialect("utf-8-sig", ",")
    alone = contents(export(db, tmp_path / "alone", german))

    monkeypatch.setattr("studytui.export.stretches.EVENTS_A_STRETCH", 1)
    monkeypatch.setattr("studytui.store.cores._cores", lambda: 2)
    written_here, write_part, write_tables = [], Dialect.write_part, writing.write_tables

    def noting(dialect, path, *rows, **options):
        written_here.append(path.stem)
        write_part(dialect, path, *rows, **options)

    def after_a_session_went_on(source, *rest):
        (unfinished,) = (each for each in source.sessions if each.status == "unfinished")
        with Store(db) as other, other.writing():
            append_events(other, unfinished.id, [Call(outcome="refused", reply="Late").entry(2)])
        write_tables(source, *rest)

    monkeypatch.setattr(Dialect, "write_part", noting)
    monkeypatch.setattr(writing, "write_tables", after_a_session_went_on)
    assert contents(export(db, tmp_path / "shared", german)) == alone
    assert written_here.count("events") == written_here.count("calls") == 1
    assert b"I am [ID]" in alone["events.csv"]


def test_no_generated_file_cites_the_manual_which_an_install_lacks(cli, blank_figures):
    assert cli("run", "framing", "--bot", "random", "-n", 2).status == 0
    assert cli("preregister", "framing").status == 0
    for command in (["export"], ["export", "--format", "psych-ds"], ["report", "--all"]):
        assert cli(*command).status == 0
    files = [
        path for path in Path().rglob("*.*") if path.suffix in (".csv", ".json", ".html", ".md")
    ]
    texts = [
        columns_page().partition("## Files of every task")[2],
        *(path.read_text("utf-8") for path in files),
    ]
    assert len(files) > 20 and not re.findall(r"docs/|\w\.md\b", " ".join(texts))


def test_many_small_files_start_no_process(cli, monkeypatch):
    monkeypatch.setattr("studytui.store.cores._cores", lambda: 2)
    monkeypatch.setattr("studytui.store.cores.BATCHES_FOR_A_WORKER", 1)
    monkeypatch.setattr("studytui.store.cores.ProcessPoolExecutor", None)
    assert cli("run", "hiring", "--bot", "random").status == cli("export").status == 0
