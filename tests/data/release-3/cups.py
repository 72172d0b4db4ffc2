"""A user's own task."""

from studytui.tasks import choice, record, show, task


@task(measures={"points": "Points"})
def cups(chance, rounds=2):
    for trial in range(1, rounds + 1):
        cup = yield choice("Which cup?", ["Left", "Right"], name="cup")
        points = int(cup == chance("ball", trial).choice(["Left", "Right"]))
        yield record(trial=trial, cup=cup, points=points)
        yield show("You get {points}.")


@cups.measure("Stays with a cup")
def stays(rows):
    return rows[0].cup == rows[-1].cup
