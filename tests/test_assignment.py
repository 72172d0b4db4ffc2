"""Who gets which condition, schedule and seat."""

import subprocess
import sys
import time
from collections import Counter

import pytest

from studytui import StudyError
from studytui.lab.assignment import is_complete
from studytui.monitor.sessions import SessionReader, count_cells
from studytui.store.marks import add_mark
from studytui.store.recorder import Recorder, SessionBusyError
from tests.helpers import unwrapped, write_protocol
from tests.lab_helpers import LAB, SHORT, admit, opened, write_study

THREE = 'protocols = ["secret-a", "secret-b", "secret-c"]\nn = 4'
ONE = 'protocols = ["secret-a"]\nn = 2'
GAME_BOTS = ("random", "favouring")
NO_HOLD = f"[lab]\nhold_minutes = 0\n{LAB}"


def order(folder, top, lab=LAB):
    folder.mkdir(exist_ok=True)
    with opened(write_study(folder, top, lab)) as site:
        sessions = [admit(site, f"P{n}", finish=False) for n in range(13)]
    assert sessions.pop() is None
    return "".join(session.protocol.name[-1] for session in sessions)


def place(session):
    return session.protocol.name, session.schedule


def exclude(site, session):
    with site.store.writing():
        add_mark(site.store, session.id, "exclude", "asleep")


def test_each_block_holds_every_condition_once_in_an_order_that_the_seed_fixes(tmp_path):
    first = order(tmp_path / "first", THREE)
    blocks = [first[start : start + 3] for start in range(0, 12, 3)]
    assert {"".join(sorted(block)) for block in blocks} == {"abc"}
    assert len(set(blocks)) > 1
    assert order(tmp_path / "again", THREE) == first
    assert order(tmp_path / "other", THREE, f"[lab]\nseed = 2\n{LAB}") != first


def test_unequal_targets_fill_in_proportion(tmp_path):
    got = order(tmp_path, 'protocols = [{ name = "secret-a", n = 8 }, "secret-b"]\nn = 4')
    assert {"".join(sorted(got[start : start + 3])) for start in range(0, 12, 3)} == {"aab"}


STATION = """
import sys
from pathlib import Path
from tests.lab_helpers import admit, opened
print(flush=True)
input()
with opened(Path(sys.argv[1])) as site:
    for number in range(5):
        admit(site, f"{sys.argv[2]}{number}", finish=False)
"""


@pytest.mark.slow
def test_stations_that_start_at_the_same_moment_fill_each_place_once(tmp_path, sql):
    study = write_study(tmp_path, THREE)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    stations = [
        subprocess.Popen([sys.executable, "-c", STATION, study, s], **pipes) for s in "WXYZ"
    ]
    for station in stations:
        station.stdout.readline()
    for station in stations:
        station.stdin.write(b"\n")
        station.stdin.flush()
    for station in stations:
        station.communicate(timeout=120)
        assert station.returncode == 0
    assert sorted(sql("SELECT protocol, schedule FROM session_list")) == [
        (f"secret-{name}", number) for name in "abc" for number in (1, 2, 3, 4)
    ]
    assert sql("SELECT count(*) FROM people") == sql("SELECT count(*) FROM visits") == [(12,)]


def test_a_drop_outs_place_goes_to_the_next_person_once_the_hold_is_over(tmp_path):
    with opened(write_study(tmp_path)) as site:
        left = admit(site, "P1", finish=False)
        assert all(place(admit(site, f"P{n}")) != place(left) for n in (2, 3, 4))
        assert admit(site, "P5") is None
        assert not is_complete(site.store, site.conditions)
    with opened(write_study(tmp_path, lab=NO_HOLD)) as site, Recorder(site.store) as recorder:
        assert place(admit(site, "P5")) == place(left)
        assert is_complete(site.store, site.conditions)
        assert site.readmit(recorder, site.visit_of("P1")) is None


def test_someone_at_a_station_keeps_their_place_and_an_unreplaced_drop_out_gets_it_back(tmp_path):
    with opened(write_study(tmp_path, ONE, NO_HOLD)) as site:
        with Recorder(site.store) as station:
            slow = site.admit(station, "P1", "I agree")
            assert admit(site, "P2").schedule == 2
            assert admit(site, "P3") is None
            with pytest.raises(SessionBusyError):
                admit(site, "p1")
        with Recorder(site.store) as station:
            assert site.has_room(station)
            assert site.visit_of("P1").part.status == "released"
            assert site.readmit(station, site.visit_of("P1")).id == slow.id
            assert admit(site, "P3") is None


def test_an_excluded_person_is_replaced_on_the_same_schedule(tmp_path, cli, sql):
    with opened(write_study(tmp_path, f"first_schedule = 101\n{ONE}")) as site:
        first, second = admit(site, "P1"), admit(site, "P2")
        assert (first.schedule, second.schedule) == (101, 102)
        exclude(site, first)
        assert admit(site, "P3").schedule == 101
        assert admit(site, "P4") is None
    # The excluded person and their replacement each get a twin of their own.
    assert cli("run", "secret-a.toml", "--bot", "random", "--match", "human").status == 0
    assert sql("SELECT schedule FROM sessions WHERE kind = 'bot' ORDER BY 1") == [
        (101,),
        (101,),
        (102,),
    ]


@pytest.mark.parametrize("rule", ["min_median_rt_ms = 300", "pilots_until = 2999-01-01"])
def test_someone_whom_the_rules_leave_out_is_replaced(tmp_path, cli, rule):
    def counts():
        (cell,) = count_cells(SessionReader(site.store).read(time.time()), [])
        return cell.done, cell.excluded

    with opened(write_study(tmp_path, f"{ONE}\n[exclude]\n{rule}")) as site:
        assert [admit(site, f"P{n}", rt_ms=50).schedule for n in (1, 2, 3)] == [1, 1, 1]
        assert not is_complete(site.store, site.conditions)
        assert counts() == (0, 3)
        if "rt_ms" in rule:
            assert [admit(site, f"P{n}", rt_ms=900).schedule for n in (4, 5)] == [1, 2]
            assert admit(site, "P6") is None
            assert is_complete(site.store, site.conditions)
            return
        assert cli("amend", "--rules", write_study(tmp_path, ONE)).status == 0
        assert admit(site, "P4") is None
        assert counts() == (3, 0)


def test_running_another_study_does_not_replace_the_rules_unasked(tmp_path, cli):
    with opened(write_study(tmp_path, f"{ONE}\n[exclude]\nmin_median_rt_ms = 300")) as site:
        admit(site, "P1", rt_ms=50)
        (tmp_path / "other.toml").write_text(f"{ONE}\n[exclude]\nmax_pastes = 3")
        run = ("run", "other.toml", "--bot", "random")
        refused = cli(*run)
        assert refused.status == 1 and "amend --rules" in unwrapped(refused.err)
        assert admit(site, "P2", rt_ms=900).schedule == 1
        assert cli("amend", "--rules", "other.toml").status == cli(*run).status == 0
        assert admit(site, "P3") is None


def test_pilots_and_bots_take_nobodys_place(tmp_path, cli):
    study = write_study(tmp_path, ONE)
    with opened(study, pilot=True) as site:
        assert [admit(site, f"P{n}").schedule for n in (1, 2, 3)] == [1, 2, 3]
    assert cli("run", study, "--bot", "random").status == 0
    with opened(study) as site:
        assert not site.played_before("P1")
        assert [admit(site, f"P{n}").schedule for n in (1, 2)] == [1, 2]


def test_the_persons_seat_rotates_and_each_mix_is_a_condition(tmp_path):
    write_protocol(tmp_path, "", "game", "ingroup-visible")
    top = 'protocols = ["game"]\nn = 3'
    with pytest.raises(StudyError, match="mixes"), opened(write_study(tmp_path, top)):
        pass
    mixes = "".join(f'\n[[mixes]]\nseats = ["human", "{bot}"]' for bot in GAME_BOTS)
    with opened(write_study(tmp_path, top + mixes)) as site:
        sessions = [admit(site, f"P{n}", finish=False) for n in range(6)]
    assert Counter((session.population, session.seat) for session in sessions) == {
        (f"human among {bot}", seat): 1 for bot in GAME_BOTS for seat in range(3)
    }


def test_people_continue_a_chain_and_an_exclusion_starts_it_again(tmp_path):
    write_protocol(tmp_path, f"{SHORT}\ngenerations = 2", "chain", "hiring-chain")
    with opened(write_study(tmp_path, 'protocols = ["chain"]\nn = 1')) as site:
        founder, heir = admit(site, "P1"), admit(site, "P2")
        assert (founder.generation, heir.generation, heir.schedule) == (1, 2, 1)
        assert admit(site, "P3") is None
        assert is_complete(site.store, site.conditions)
        exclude(site, founder)
        assert admit(site, "P3", finish=False).generation == 1
        assert admit(site, "P4") is None
        assert not is_complete(site.store, site.conditions)


def test_a_person_waits_for_the_generation_that_a_bot_plays(tmp_path, cli):
    write_protocol(tmp_path, f"{SHORT}\ngenerations = 2", "chain", "hiring-chain")
    top = 'protocols = ["chain"]\nn = 1\n[[mixes]]\ngenerations = ["random", "human"]'
    with opened(study := write_study(tmp_path, top)) as site:
        assert admit(site, "P1") is None
        cli("run", study)
        assert admit(site, "P1").generation == 2
        assert is_complete(site.store, site.conditions)


def test_a_study_without_n_has_room_for_everyone(tmp_path, cli):
    with opened(study := write_study(tmp_path, 'protocols = ["secret-a", "secret-b"]')) as site:
        places = Counter(admit(site, f"P{number}").protocol.name for number in range(6))
    assert places == {"secret-a": 3, "secret-b": 3}
    assert "3/" not in cli("monitor", study).out


def test_a_study_without_n_has_one_plan_for_people_and_for_bots(tmp_path, cli, sql):
    hypothesis = 'name = "h"\nmeasure = "si"\na = { population = "human" }\nb = 0'
    study = write_study(tmp_path, f'protocols = ["secret-a"]\n[[hypotheses]]\n{hypothesis}')
    with opened(study) as site:
        admit(site, "P1")
    cli("run", study, "--bot", "random")
    assert sql("SELECT count(*) FROM sessions") == [(2,)]
    assert sql("SELECT count(*) FROM plans") == [(1,)]
