"""A visit of several parts, for people, models and bots, from the study file to the results."""

import asyncio
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from scipy import stats

from studytui.lab.flow import run_visit
from studytui.monitor.actions import mark
from studytui.store.visits import Ending
from tests.helpers import exported, read_csv, read_export, unwrapped, write_protocol
from tests.lab_helpers import DEMOGRAPHICS, GAME, LAB, PAY, SHORT, opened
from tests.mock_server import completion
from tests.scripted_front_end import LEAVE, STOP, ScriptedFrontEnd

SURVEY = """
paradigm = "survey"
seed = 1
values.word = "plain"

[[pages]]
body = "This is NAME, told in a {word} way."

[[pages.items]]
name = "rating"
kind = "number"
question = "How much?"
minimum = 0
maximum = 100
"""
FACTOR = """
[[parts.factors]]
name = "tone"
levels.low = { values.word = "quiet" }
levels.high = { values.word = "loud" }
"""
HYPOTHESIS = """
[[hypotheses]]
name = "loud-is-more"
measure = "rating"
effect = { tone = ["high", "low"] }
a = { population = "WHO" }
b = 0
expect = "greater"
"""


def part(*protocols, more=""):
    return f"[[parts]]\nprotocols = {[f'{each}.toml' for each in protocols]}\n{more}\n"


def write(*parts, n=2, lab=LAB, top=""):
    for name in re.findall(r"(\w+)\.toml", "".join(parts)):
        if name.startswith("hire"):
            write_protocol(Path(), SHORT, name)
        elif name.startswith("game"):
            write_protocol(Path(), GAME, name, extends="ingroup-visible")
        else:
            Path(f"{name}.toml").write_text(SURVEY.replace("NAME", name), "utf-8")
    Path("study.toml").write_text(f"n = {n}\n{top}\n{''.join(parts)}{lab}", "utf-8")


class Person(ScriptedFrontEnd):
    """`rate` answers a survey's page from its words. They stop at the page that holds `stop_at`."""

    def __init__(self, rate=lambda text: 50, stop_at=None, **script):
        super().__init__(**script)
        self._rate, self._stop_at = rate, stop_at

    async def ask(self, view):
        text, name = view.page.text(), view.page.name.replace("_", " ")
        if self._stop_at and self._stop_at in text:
            self._script[name] = STOP
        elif "How much?" in text:
            self._script[name] = self._rate(text)
        return await super().ask(view)


async def visiting(recruitment_id, **how):
    person = Person(**how)
    with opened(Path("study.toml")) as site:
        person.ending = await run_visit(site, person, recruitment_id)
    return person


def visit(recruitment_id, **how):
    return asyncio.run(visiting(recruitment_id, **how))


def payments(cli):
    assert cli("pay").status == 0
    return {
        row["id"]: (row["outcome"], row["total"])
        for row in read_csv(next(Path().glob("**/payments.csv")))
    }


def test_one_consent_one_debrief_and_a_bonus_summed_over_the_parts(cli):
    write(part("hire1"), part("mood"), part("hire2"), lab=LAB + DEMOGRAPHICS)
    person = visit("P1")
    assert person.ending == Ending.COMPLETED
    assert (person.names.count("consent"), person.names.count("debrief")) == (1, 1)
    labels = [page.status[0] for page in person.pages if page.status]
    assert [*dict.fromkeys(labels)][:4] == [*(f"Part {n} of 3" for n in "123"), "Question 1 of 3"]
    progress = [page.progress for page in person.pages if page.progress is not None]
    assert progress == sorted(progress)
    assert sum("goes on with the next" in view.notice for view in person.views) == 2
    # 3.10, and four points at 0.0725.
    assert "3.39 GBP" in person.last_text and payments(cli) == {"P1": ("completed", "3.39")}

    (row,) = exported(cli, "participants")
    sessions = read_export("hiring/sessions") + read_export("survey/sessions")
    assert [each["participant"] for each in sessions] == [row["participant"]] * 3
    assert (row["mood.rating"], row["mood.position"], row["about.hand"]) == ("50", "2", "Left")
    assert len(read_export("hiring/demographics")) == 3


def test_only_the_last_part_speaks_of_a_last_question(cli):
    write(part("mood"), part("sleep"))
    first, last = (page.body for page in visit("P1").pages if page.name == "closing")
    assert "last question" not in first
    assert "last question" in last


def test_a_visit_that_stops_on_any_page_goes_on_there(cli, sql):
    write(part("hire1"), part("mood"), n=20)
    whole = [page.text() for page in visit("P0").pages]
    first_of_second = next(at for at, text in enumerate(whole) if "Part 2" in text)
    for stop in (first_of_second - 1, first_of_second, first_of_second + 1):
        assert visit(f"P{stop}", stop_at=whole[stop]).ending == Ending.STOPPED
        assert [page.text() for page in visit(f"P{stop}").pages][:-1] == whole[stop:-1]
    assert sql("SELECT status, count(*) FROM sessions GROUP BY 1") == [("completed", 8)]
    assert cli("verify").status == 0


def test_each_part_is_balanced_and_n_is_the_least_in_a_condition(cli, sql):
    write(part("a", more=FACTOR + "\n"), part("b", "c", "d"))
    endings = [visit(f"P{number}").ending for number in range(7)]
    assert endings == [Ending.COMPLETED] * 6 + [Ending.FULL]
    counts = dict(sql("SELECT protocol, count(*) FROM session_list GROUP BY 1"))
    assert counts == {"a+low": 3, "a+high": 3, "b": 2, "c": 2, "d": 2}


def test_someone_on_their_way_holds_a_later_place_until_they_have_left(cli, sql):
    write(part("hire1"), part("mood"), n=1)
    visit("P1", closing=STOP)
    assert visit("P2").ending == Ending.FULL
    assert payments(cli) == {"P1": ("unfinished", "")}

    Path("participants.db").unlink()
    write(part("hire1"), part("mood"), n=1, lab=f"[lab]\nhold_minutes = 0\n{LAB}")
    visit("P1", closing=STOP)
    assert visit("P2").ending == Ending.COMPLETED
    assert sql("SELECT count(*) FROM sessions WHERE status = 'completed'") == [(3,)]
    # The pay for leaving, and the two points of the part that they finished.
    assert payments(cli)["P1"] == ("dropped_out", "0.65")


def test_a_block_is_shuffled_and_the_order_is_stored(cli):
    write(part("a"), part("b", more='block = "x"'), part("c", more='block = "x"'), n=20)
    seen = Counter()
    for number in range(20):
        texts = "".join(page.text() for page in visit(f"P{number}").pages)
        seen["".join(re.findall(r"This is (\w)", texts))] += 1
    rows = exported(cli, "participants")
    assert seen.keys() == {"abc", "acb"}
    assert sum(row["b.position"] == "2" for row in rows) == seen["abc"]


async def test_a_later_part_may_be_a_game_with_a_lobby(cli, sql):
    mix = '[[mixes]]\nseats = ["human", "human", "random"]\n'
    write(part("hire1"), part("game"), part("mood"), lab=PAY + mix)
    people = await asyncio.gather(visiting("P1"), visiting("P2"))
    assert [each.ending for each in people] == [Ending.COMPLETED] * 2
    assert sql("SELECT count(*), count(DISTINCT session) FROM visit_parts") == [(6, 5)]
    alone = await visiting("P3", lobby=LEAVE)
    assert alone.ending == Ending.UNMATCHED and "0.90 GBP" in alone.last_text


def test_withdrawal_merging_and_exclusion_go_by_person(cli, sql):
    write(part("hire1"), part("mood"), n=5)
    visit("P1")
    visit("P2", closing=STOP)
    assert cli("backup", "early.db").status == 0
    visit("P2")
    assert cli("merge", "participants.db", "--db", "early.db").status == 0
    assert sql("SELECT count(*) FROM visit_parts WHERE session != ''", db="early.db") == [(4,)]

    sql(
        "INSERT INTO marks SELECT 'm', id, created, 'exclude', 'x' FROM sessions ORDER BY 3 LIMIT 1"
    )
    rows = exported(cli, "participants")
    reasons = sorted((row["hire1.exclusion"], row["mood.exclusion"]) for row in rows)
    assert reasons == [("", ""), ("experimenter", "experimenter")]

    assert cli("withdraw", "P1", "--yes").status == 0
    assert sql("SELECT count(*) FROM visit_parts") == [(2,)]
    assert len(exported(cli, "participants")) == 1 and cli("verify").status == 0


def test_a_rule_judges_the_whole_visit(cli, sql):
    write(part("hire1"), part("mood"), top="exclude.min_median_rt_ms = 500")

    class Timed(Person):
        async def ask(self, view):
            response = await super().ask(view)
            return replace(response, rt_ms=100 if self.quick_in in view.page.text() else 1000)

    for name, quick_in in (("P1", "Part 1"), ("P2", "Part 2")):
        (person := Timed()).quick_in = quick_in
        with opened(Path("study.toml")) as site:
            asyncio.run(run_visit(site, person, name))
    rows = exported(cli, "participants")
    reasons = sorted((row["hire1.exclusion"], row["mood.exclusion"]) for row in rows)
    assert reasons == [("", ""), ("too_fast", "too_fast")]


def test_runs_and_imported_people_are_excluded_whole(cli, sql):
    write(part("a"), part("b"), n=8, top="exclude.max_failed_checks = 0")
    check = (
        'name = "check"\nquestion = "Say yes?"\noptions = ["Yes", "No"]\nattention_check = "Yes"'
    )
    Path("b.toml").write_text(f"{SURVEY}[[pages.items]]\n{check}")
    Path("old.csv").write_text(
        "participant,protocol,rating,check\n"
        + "".join(f"S{n},a,{n},\nS{n},b,9,{'Yes' if n else 'No'}\n" for n in range(3))
    )
    how = "--study", "study.toml", "--map", "protocol=protocol", "--population", "old"
    assert cli("import", "old.csv", *how).status == 0
    assert cli("run", "study.toml", "--bot", "random").status == 0
    rows = exported(cli, "participants")
    assert all(row["a.exclusion"] == row["b.exclusion"] for row in rows)
    kept = {row["population"]: row for row in rows if not row["a.exclusion"]}
    assert {row["population"] for row in rows if row["a.exclusion"]} == {"old", "random"}

    for row in kept.values():
        mark(Path("participants.db"), row["a.session"], "odd", "exclude")
    rows = exported(cli, "participants")
    by_hand = {row["participant"] for row in rows if row["b.exclusion"] == "experimenter"}
    assert by_hand == {row["participant"] for row in kept.values()} and len(by_hand) == 2


def test_the_monitor_counts_people(cli):
    write(part("a"), part("b"), n=5)
    visit("P1")
    visit("P2", stop_at="This is b")
    visit("P3", closing=STOP)
    out = cli("monitor").out
    assert "People in study: 1 did every part · 1 in part 2 · 1 before part 2" in out
    assert re.search(r"stopped .* 2/2 +b ", out)


def test_bots_play_whole_visits_and_take_in_earlier_sessions(cli, sql):
    write(part("hire1", "hire2"), part("a", "b", "c"))
    assert cli("run", "hire1.toml", "--bot", "random", "-n", 2).status == 0
    for _ in range(2):
        assert cli("run", "study.toml", "--bot", "random").status == 0
    assert sql("SELECT count(*), count(DISTINCT participant) FROM sessions") == [(12, 6)]
    rows = exported(cli, "participants")
    assert Counter(row["hire1.protocol"] for row in rows) == {"hire1": 3, "hire2": 3}
    assert Counter(row["a.protocol"] for row in rows) == dict.fromkeys("abc", 2)

    assert cli("run", "study.toml", "--bot", "random", "-n", 4).status == 0
    assert sql("SELECT count(*), count(DISTINCT participant) FROM sessions") == [(24, 12)]
    assert sql("SELECT 1 FROM sessions GROUP BY participant HAVING count(*) != 2") == []
    assert cli("verify").status == 0


@pytest.mark.parametrize("carried", [False, True])
def test_a_twin_has_its_persons_conditions_and_order(cli, server, carried):
    server.behaviour = lambda _: completion("Answer: 7")
    blocks = part("a", more=f'block = "x"{FACTOR}'), part("b", "c", "d", more='block = "x"')
    model = f'[[models]]\nmodel = "m"\nconcurrency = 1\ncarry_chat = {str(carried).lower()}\n'
    write(*blocks, lab=LAB + model)
    told = r"This is \w, told in a \w+ way"
    met = [re.findall(told, "".join(p.text() for p in visit(name).pages)) for name in ("P1", "P2")]
    result = cli("run", "study.toml", "--match", "human")
    assert result.status == 0, result.err
    chats = [re.findall(told, str(request["messages"])) for request in server.requests]
    wanted = [chat for own in met for chat in (own[:1], own if carried else own[1:])]
    assert sorted(chats) == sorted(wanted)
    rows = {row["participant"]: row for row in exported(cli, "participants")}
    twins = [row for row in rows.values() if row["kind"] == "llm"]
    assert len(twins) == 2
    for twin in twins:
        assert all(twin[key] == rows[twin["twin_of"]][key] for key in ("a.tone", "b.protocol"))


def test_a_dry_run_counts_a_carried_chat(cli, server):
    server.behaviour = lambda _: completion("Answer: 7")
    write(part("a"), part("b"), part("c"), top='models = [{ model = "m", carry_chat = true }]')
    estimate = re.search(r"total +6 +6 +([\d,]+)", cli("run", "study.toml", "--dry-run").out)
    assert cli("run", "study.toml").status == 0
    sent = sum(len(m["content"]) / 4 + 4 for each in server.requests for m in each["messages"])
    assert int(estimate[1]) == pytest.approx(sent, rel=0.15)


@pytest.mark.usefixtures("blank_figures")
def test_measures_are_correlated_across_parts_within_their_conditions(cli):
    write(part("a", more=FACTOR), part("b"), n=12, lab=LAB + HYPOTHESIS.replace("WHO", "human"))
    rng = Random(0)
    for number in range(24):
        trait = rng.randint(10, 40)
        visit(f"P{number}", rate=lambda t, own=trait: own + rng.randint(0, 9) + 40 * ("loud" in t))
    rows = exported(cli, "participants")
    means = {
        tone: sum(float(row["a.rating"]) for row in rows if row["a.tone"] == tone) / 12
        for tone in ("low", "high")
    }
    pairs = [(float(r["a.rating"]) - means[r["a.tone"]], float(r["b.rating"])) for r in rows]
    rho = stats.spearmanr(*zip(*pairs, strict=True)).statistic
    (found,) = read_export("part_correlations")
    assert float(found["rho"]) == pytest.approx(rho) and rho > 0.8
    out = cli("compare", "--study", "study.toml").out
    assert (
        re.search(rf"a, rating with b, rating +24 +{rho:.2f}", out)
        and "not supported" not in out.lower()
    )
    assert "a, rating: low − high" in out
    assert "Across parts" not in cli("compare", "--protocol", "a").out
    assert cli("report").status == 0


def test_no_name_repeats_in_a_study_of_one_part(cli):
    write(part("a"), n=3)
    assert cli("run", "study.toml", "--bot", "random").status == 0
    names = {row["participant"] for row in exported(cli, "participants")}
    assert names == {"{participant} #{session}".format(**r) for r in read_export("survey/sessions")}
    assert len(names) == 3


def test_an_export_spares_the_researchers_own_list(cli):
    assert cli("run", "hiring", "--bot", "random").status == 0
    Path("participants.csv").write_text("name,email\n")
    assert "not from an export" in cli("export", "--out", ".").err
    assert Path("participants.csv").read_text() == "name,email\n"


def test_planning_and_importing(cli, monkeypatch):
    monkeypatch.setattr("studytui.analysis.power.STUDIES", 100)
    write(part("a", more=FACTOR), part("b"), lab=LAB + HYPOTHESIS.replace("WHO", "random"))
    text = cli("preregister", "study.toml").out
    assert "Part 2: **b**" in text and "**tone** has the levels low, high" in text
    assert "needs at least 4 participants" in text
    power = cli("power", "--study", "study.toml", "--bot", "random", "--difference", 20, "-n", 10)
    assert power.status == 0 and "loud-is-more" in power.out

    lines = [f"S{n},a+{('low', 'high')[n % 2]},{n}\nS{n},b,{2 * n}\n" for n in range(8)]
    Path("wide.csv").write_text("participant,protocol,rating\n" + "".join(lines))
    result = cli(
        "import",
        "wide.csv",
        "--study",
        "study.toml",
        "--map",
        "protocol=protocol",
        "--population",
        "earlier",
    )
    assert result.status == 0, result.err
    assert len(exported(cli, "participants")) == 8
    assert read_export("part_correlations")[0]["n"] == "8"


@pytest.mark.parametrize(
    ("parts", "top", "said"),
    [
        ([part("a"), part("b")], 'protocols = ["hiring"]', "Move this line into one"),
        ([part("a"), part("b", "a")], "", "a is in two parts"),
        ([part("a", more='block = "x"'), part("b")], "", "nothing is shuffled"),
        ([part("a"), '[[parts]]\nprotocols = ["hiring-chain"]\n'], "", "is a chain"),
        ([part("a"), part("b", more=FACTOR.replace("word", "wrod"))], "", "line 12"),
        ([part("a"), part("b"), HYPOTHESIS], "", "name one: a, b"),
        ([part("a")], 'models = [{ model = "m", carry_chat = true }]', "has carry_chat"),
    ],
)
def test_a_mistake_is_named(cli, parts, top, said):
    write(*parts, top=f'bots = ["random"]; {top}'.replace("; ", "\n"))
    result = cli("run", "study.toml", "--dry-run")
    assert result.status == 1 and said in unwrapped(result.err)


@pytest.mark.slow
def test_thirteen_parts_on_260_scripted_people(cli):
    effects = {f"e{number}": 0 if number < 3 else number + 2 for number in range(13)}
    write(*(part(name, more=f'block = "all"{FACTOR}') for name in effects), n=130)
    rng = Random(1)

    def rate(text):
        effect = effects[re.search(r"This is (\w+)", text)[1]] * ("loud" in text)
        return round(40 + effect + rng.gauss(0, 5))

    async def everyone():
        with opened(Path("study.toml")) as site:
            return [await run_visit(site, Person(rate), f"P{number}") for number in range(261)]

    assert Counter(asyncio.run(everyone())) == {Ending.COMPLETED: 260, Ending.FULL: 1}
    rows, out = exported(cli, "participants"), cli("compare").out
    assert len(out.splitlines()) < 40
    for name, effect in effects.items():
        assert Counter(row[f"{name}.tone"] for row in rows) == {"low": 130, "high": 130}
        found = re.search(rf"\b{name}, rating: low − high +130/130 +(\S+)", out)
        # Four standard errors, since the order of the parts, and so the noise, differs each time.
        assert -float(found[1]) == pytest.approx(effect, abs=4 * 5 * (2 / 130) ** 0.5)
    # No part's condition follows from another's.
    assert 90 < sum(row["e0.tone"] == row["e1.tone"] for row in rows) < 170
