"""The study `classics`, its six judgements, and the profile beside published people."""

import asyncio
import re
from itertools import count
from pathlib import Path

import pytest
from scipy import stats

from studytui.catalog import built_in_protocols, find_file, load_protocol
from studytui.lab.flow import run_visit
from studytui.study.file import read_study
from tests.helpers import exported, unwrapped, write_protocol
from tests.lab_helpers import opened
from tests.mock_server import completion
from tests.scripted_front_end import ScriptedFrontEnd

JUDGEMENTS = [
    *("gain-loss", "sunk-cost", "anchoring"),
    *("side-effect", "switch-or-push", "less-is-better"),
]
CITED = '[[published]]\nwho = "People"\nsource = "Made up"\nfigures.{}.value = 1'


def subset(*parts, n=10):
    Path("study.toml").write_text(f'extends = "classics"\nonly = {list(parts)}\nn = {n}', "utf-8")
    return "study.toml"


def answer_with(server, rule):
    server.behaviour = lambda request: completion(f"Answer: {rule(str(request['messages']))}")


def test_it_has_every_task_with_published_results():
    cited = {name for name in built_in_protocols() if load_protocol(name).published}
    parts = {part.label for part in read_study(find_file("classics")).parts}
    assert parts <= cited and set(JUDGEMENTS) <= parts
    assert {name for name in cited if find_file(name).suffix == ".py"} <= parts


def test_each_judgement_has_four_stories_and_its_effect_in_the_published_direction(cli, server):
    answers = {
        "300 of the 900 will be saved": "Birch",
        "600 of the 900 will be lost": "Hazel",
        "You paid a lot": 8,
        "for nothing": 6,
        "fewer than 6,000": 3000,
        "more than 60": 200,
        "also harm": 6,
        "also help": 2,
        "pull a lever": "Yes",
        "pushes him": "No",
        "umbrella": 6,
        "suitcase": 5,
    }
    answer_with(server, lambda text: next(answers[words] for words in answers if words in text))
    assert cli("run", subset(*JUDGEMENTS), "--model", "m").status == 0
    assert len({str(each["messages"]) for each in server.requests}) == 6 * 4
    rows = exported(cli, "profile")
    assert [(row["task"], row["value"], row["verdict"]) for row in rows] == [
        (task, value, "reproduced")
        for task, value in zip(JUDGEMENTS, ["1", "2", "", "4", "1", "1"], strict=True)
    ]
    said = unwrapped(cli("compare").out)
    assert "side-effect: harm − help, intended 4.00 reproduced 3.17" in said
    assert "no matched sample" in said


@pytest.mark.parametrize(
    ("harmful", "helpful", "n", "verdict"),
    [
        ([5, 6, 7], [1, 2, 3, 2, 1], 5, "reproduced"),
        ([1, 2, 3], [5, 6, 7, 6, 5], 5, "reversed"),
        ([3, 4, 5], [4, 3, 5, 4, 4], 10, "absent"),
        ([1, 7, 7], [7, 1, 1, 7, 4], 2, "cannot tell"),
        ([4], [4], 10, "absent"),
        ([4], [4], 3, "cannot tell"),
    ],
)
def test_an_effect_is_absent_only_on_evidence(cli, server, harmful, helpful, n, verdict):
    turns = {"harm": count(), "help": count()}

    def rating(text):
        verb, ratings = ("harm", harmful) if "also harm" in text else ("help", helpful)
        return ratings[next(turns[verb]) % len(ratings)]

    answer_with(server, rating)
    cli("run", subset("side-effect", n=n), "--model", "m", "--concurrency", "1")
    (row,) = exported(cli, "profile")
    assert (row["verdict"], row["published"]) == (verdict, "3.17")
    if row["ci_low"]:
        effect = exported(cli, "survey/effects")[0]
        assert (effect["ci_low"], effect["ci_high"]) == (row["ci_low"], row["ci_high"])


def test_an_effect_in_sds_has_the_noncentral_interval(cli):
    cli("run", subset("anchoring"), "--bot", "random")
    (row,) = exported(cli, "profile")
    effect = exported(cli, "survey/effects")[0]
    assert effect["effect_size"] == row["value"]
    t, df, d = float(effect["t"]), float(effect["df"]), float(row["value"])
    for end, share in (("ci_low", 0.975), ("ci_high", 0.025)):
        assert stats.nct.cdf(t, df, float(row[end]) * t / d) == pytest.approx(share, abs=1e-3)


def test_people_and_twins_meet_a_partner_and_keep_their_own_name_and_answers(cli, server):
    study = subset("dictator", "anchoring", n=1)

    async def visit(name):
        with opened(Path(study)) as site:
            await run_visit(site, ScriptedFrontEnd(), name)

    for name in ("P1", "P2", "P3", "P4"):
        asyncio.run(visit(name))
    answer_with(server, lambda _: 30)
    assert cli("run", study, "--model", "m", "--population", "m", "--match", "human").status == 0
    given = {
        r["population"]: r["value"] for r in exported(cli, "profile") if r["task"] == "dictator"
    }
    assert given == {"human among fair": "0", "m among fair": "30"}
    everyone = exported(cli, "participants")
    assert sorted(row["population"] for row in everyone) == ["human"] * 4 + ["m"] * 4
    assert all(row["dictator.given"] and row["anchoring.estimate"] for row in everyone)
    assert "Means human m published dictator, given 0.00 30.00 25.7" in " ".join(
        cli("compare").out.split()
    )
    assert cli("verify").status == 0


def test_a_row_does_not_depend_on_what_was_answered(cli, server):
    write_protocol(Path(), "rounds = 4\n" + CITED.format("si"), "hire")
    write_protocol(Path(), "games = 1\n" + CITED.format("directed_exploration"), "few", "horizon")
    parts = '[[parts]]\nprotocols = ["hire.toml"]\n[[parts]]\nprotocols = ["few.toml"]'
    Path("study.toml").write_text(parts, "utf-8")
    answer_with(server, lambda text: "Maple" if "Maple" in text else "Tufa")
    assert cli("run", "study.toml", "--model", "m").status == 0
    assert [(row["measure"], row["verdict"]) for row in exported(cli, "profile")] == [("si", "")]
    assert "few, directed_exploration – 1" in unwrapped(cli("compare").out)


def test_a_figure_is_not_cited_where_another_factor_changes_the_task(cli):
    Path("study.toml").write_text(
        'protocols = ["side-effect"]\nn = 2\n[[factors]]\nname = "verb"\n'
        'levels.harm = {}\nlevels.help = { values.verb = "flood" }',
        "utf-8",
    )
    cli("run", "study.toml", "--bot", "random")
    assert "published" not in cli("compare").out


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ('extends = "classics"\nonly = ["ancoring"]', "Did you mean 'anchoring'"),
        ('extends = "classics"\nonly = []', "List some of the parts"),
        ('only = ["anchoring"]', 'Add extends = "classics"'),
        ('extends = "clasics"\nonly = ["anchoring"]', "Did you mean 'classics'"),
    ],
)
def test_a_mistake_in_a_subset_has_a_remedy(cli, content, remedy):
    Path("study.toml").write_text(content, "utf-8")
    result = cli("run", "study.toml", "--bot", "random")
    assert result.status and remedy in unwrapped(result.err)


def test_many_warnings_leave_the_profile_within_70_lines_and_are_counted(cli, server):
    study, turns = subset("dictator", "guessing", *JUDGEMENTS[1:4], n=1), count()

    def wavering(request):
        turn = next(turns)
        reply = completion("Hmm" if turn % 2 == 0 else f"Answer: {1 + turn % 5}")
        return reply | {"model": f"{request['model']}-instruct-snapshot-of-2026-0{1 + turn % 5}"}

    server.behaviour = wavering
    for number in range(9):
        cli("run", study, "--model", f"model-{number}", "--concurrency", 1)
        if number == 0:
            few = cli("compare").out
    assert few.count("replies of model-0") == 1 and "more note" not in few
    said = cli("compare").out
    assert 60 < len(said.splitlines()) <= 70
    shown = len(re.findall(r"replies of model|more than one model", unwrapped(said)))
    assert f"The report has {2 * 9 - shown} more notes" in said
