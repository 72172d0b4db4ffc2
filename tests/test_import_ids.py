"""Which person an imported ID stands for, and that nobody is stored twice."""

import shutil
from pathlib import Path

import pytest

from tests.import_helpers import KITE, WINDS, case_loader, survey


@pytest.fixture
def load(cli, tmp_path):
    return case_loader(cli, tmp_path)


def test_a_survey_whose_ids_all_changed_is_not_stored_twice(load):
    text = "id,a1,a2,b1,b2\n001,1,2,3,4\n002,2,3,4,5\n003,5,4,3,2\n"
    load("a.csv", protocol="traits.toml", text=text)
    again = load("a.csv", protocol="traits.toml", text=text.replace("00", ""))
    assert "already imported under another ID" in again.err


def test_nor_is_one_that_has_also_grown(load):
    rows = ["Timestamp,a,b,c,d,e", "3/1 10:00:01,1,2,3,4,5", "3/1 10:04:09,2,2,3,1,5"]
    load("a.csv", protocol=survey("a b c d e"), text="\n".join(rows))
    grown = "\n".join([*rows, "3/1 11:00:00,5,5,5,5,5"]).replace("3/1", "01.03.")
    assert "under another ID" in load("a.csv", protocol="own.toml", text=grown).err


@pytest.mark.parametrize(
    ("header", "first", "resaved"),
    [
        ("Timestamp", "2026/03/01 2:0{}:31 PM GMT+1", "01.03.26 14:0{}"),
        ("Timestamp", "3/1/2026 10:0{}:01", "2026-03-01 10:0{}:01"),
        ("Timestamp", "3/1/2026 {}:00:01", "46082,{}"),
        ("id", "00{}", "{}"),
    ],
)
@pytest.mark.parametrize("earlier", [1, 3])
def test_nor_one_of_a_single_item(load, sql, header, first, resaved, earlier):
    def form(spelling, people):
        parts = ["125", "25", "375", "5"] if "46082" in spelling else [3, 6, 9, 0]
        rows = [f"{spelling.format(part)};{tea}" for part, tea in zip(parts, "4242", strict=True)]
        return "\n".join([f"{header};tea", *rows[:people]])

    load("a.csv", protocol="tea.toml", text=form(first, earlier))
    refused = load("a.csv", protocol="tea.toml", text=form(resaved, 4))
    assert "already imported under another ID" in refused.err
    assert sql("SELECT count(*) FROM sessions") == [(earlier,)]


def test_a_second_form_may_hold_the_same_answers(load):
    load("a.csv", protocol="tea.toml", text="Timestamp,tea\n3/1 10:00,4\n3/1 10:05,2\n")
    text = "Timestamp,tea\n3/8 10:00,4\n3/8 10:05,2\n3/8 10:09,1\n"
    assert "(3 completed)" in load("b.csv", protocol="tea.toml", text=text).out


def test_two_people_in_the_same_second_are_two(load):
    text = "Timestamp,a,b\n10:00,1,\n10:00,,2\n10:00,3,4\n"
    assert "(3 completed)" in load("a.csv", protocol=survey("a b"), text=text).out
    assert "(3 already there)" in load("a.csv", protocol="own.toml").out
    assert "answers twice" in load("a.csv", protocol="own.toml", text=text + "10:00,3,4").err


def test_the_row_names_of_two_files_never_make_one_person(load):
    Path("b.csv").write_text('"","a","b"\n"1",NA,2\n')
    done = load("a.csv", "b.csv", protocol=survey("a b"), text='"","a","b"\n"1",1,NA\n')
    assert (done.status, "--id-prefix" in done.err) == (1, True)


class TestOneIdIsOnePerson:
    BY_COLUMN = (*KITE, "--map", "protocol=wind", "--codes", "protocol=c:kite+calm,g:kite+gusty")
    PEOPLE = "SELECT count(DISTINCT participant), count(*) FROM sessions"

    def rows(self, calm, gusty):
        rows = [f"{who},c,Wait,5,30" for who in calm] + [f"{who},g,Fly,1,30" for who in gusty]
        return "\n".join(["id,wind,risk,sure,age", *rows])

    def test_in_one_file_also_as_it_grows(self, cli, load, sql):
        done = load("a.csv", *self.BY_COLUMN, text=self.rows("ab", "A"))
        assert "Each counts as one person" in done.err
        load("a.csv", *self.BY_COLUMN, text=self.rows("ab", "Ab"))
        assert sql(self.PEOPLE) == [(2, 4)]
        assert "2 sessions" in cli("withdraw", "a", "--yes").out
        assert load("a.csv", *self.BY_COLUMN).out.count("1 withdrawn") == 2

    def test_although_another_population_has_the_id(self, cli, load, sql):
        Path("b.csv").write_text("id,tea\na,1\n")
        cli("import", "b.csv", "--protocol", "tea.toml", "--population", "other")
        load("a.csv", *self.BY_COLUMN, text=self.rows("a", "a"))
        assert sql(self.PEOPLE) == [(2, 3)]
        assert load("a.csv", *self.BY_COLUMN).out.count("1 already there") == 2

    @pytest.mark.parametrize(("answer", "people"), [("--same-people", 2), ("--other-people", 4)])
    @pytest.mark.parametrize("doubt", ["numbers", "sizes", "ages", "kept", "files", "commands"])
    def test_unless_it_may_have_been_used_again(self, load, sql, doubt, answer, people):
        ids, command = "12" if doubt == "numbers" else "ab", ["a.csv", *self.BY_COLUMN]
        Path("a.csv").write_text(self.rows(ids, ids))
        older = self.rows(ids, ids).replace("Fly,1,30", "Fly,1,61")
        if doubt == "sizes":
            Path("a.csv").write_text(self.rows(["P1", "P2"], ["P1", "P2", "P3"]))
        if doubt == "ages":
            Path("a.csv").write_text(older)
        if doubt == "kept":
            Path("a.csv").write_text(older.replace("age", "height"))
            command += ["--keep", "height"]
        if doubt in ("files", "commands"):
            Path("a.csv").write_text(self.rows(ids, ""))
            Path("b.csv").write_text(self.rows("", ids))
            if doubt == "commands":
                load(command.pop(0), *self.BY_COLUMN)
            command.insert(0, "b.csv")
        refused = load(*command)
        assert (refused.status, answer in refused.err) == (1, True)
        assert sql(self.PEOPLE) == [(2, 2) if doubt == "commands" else (0, 0)]
        assert load(*command, answer).status == 0
        assert load(*command).status == 0
        extra = doubt == "sizes"
        assert sql(self.PEOPLE) == [(people + extra, 4 + extra)]

    @pytest.mark.parametrize("commands", [1, 2])
    @pytest.mark.parametrize(
        "rows",
        [
            "P1,c,5, P2,c,4, P3,c,5, P1,g,1, P2,g,2, P3,g,3,",
            "1,c,5, 1,g,1, 2,g,2, 2,c,4, 3,c,5, 3,g,3,",
            "1,c,5,30 2,c,4,41 3,c,5,19 1,g,1,30 2,g,2,41 3,g,3,19",
        ],
    )
    def test_where_the_file_makes_it_plain(self, cli, load, sql, rows, commands):
        Path("a.csv").write_text("\n".join(["id,wind,sure,age", *rows.split()]))
        each = [(*KITE, "--protocol", f"kite+{w}", "--where", f"wind={w[0]}") for w in WINDS]
        for flags in 2 * (each if commands == 2 else [self.BY_COLUMN]):
            assert load("a.csv", *flags, "--map", "risk=").status == 0
        assert sql(self.PEOPLE) == [(3, 6)]
        assert "paired t" in cli("compare", "--measure", "sure").out

    def test_in_one_row_with_a_command_for_each_condition(self, load, sql):
        Path("a.csv").write_text("id,Q1,Q2\n1,5,1\n2,4,2\n")
        shutil.copy("tea.toml", "iced.toml")
        for protocol, header in (("tea.toml", "Q1"), ("iced.toml", "Q2")):
            load("a.csv", "--map", f"tea={header}", protocol=protocol)
        assert sql(self.PEOPLE) == [(2, 4)]

    def test_the_same_rows_are_not_quietly_put_in_a_second_condition(self, load):
        Path("a.csv").write_text(self.rows("a", "b"))
        assert [load("a.csv", *KITE, protocol=f"kite+{w}").status for w in WINDS] == [0, 1]

    def test_a_second_command_asks_as_one_command_would(self, load):
        Path("a.csv").write_text(self.rows("12", "12"))
        done = [
            load("a.csv", *KITE, "--where", f"wind={w[0]}", protocol=f"kite+{w}") for w in WINDS
        ]
        assert [each.status for each in done] == [0, 1]
