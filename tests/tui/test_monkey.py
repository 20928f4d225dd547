"""Random keys, clicks and resizes never crash the app: `run_test` raises whatever it would have died of."""

import json
from random import Random
from threading import Event

import pytest
from textual import events as input_events

from inspector.lessons.courses import built_in_courses
from inspector.tui.keys import ALL_KEYS
from scripts.loopback import Answer, events
from scripts.mutate import damaged
from scripts.pilot import using
from scripts.synthetic import tool_loop
from tests.support.helpers import TOUR, write, write_log

KEYS = sorted({name for key in ALL_KEYS for name in key.keys.split()} - {"q"}) + ["enter", "escape", "down"] * 9
# What a burst is made of: commands, the letters of the menus, and the keys that leave a dialog. None quits.
BURST = "aefduvtgh/:nxccccbriopzwyZ,.jk[]+-" + "\n\x1b\t" * 5


async def flail(person, dice, steps):
    for _ in range(steps):
        (width, height), chance = person.app.size, dice.random()
        if chance < 0.06:
            await person.pilot.resize_terminal(dice.randint(40, 170), dice.randint(10, 50))
        elif chance < 0.14:
            await person.pilot.click(offset=(dice.randrange(width), dice.randrange(height)), times=dice.randint(1, 2))
        elif chance < 0.16:
            person.app.post_message(input_events.Paste(dice.choice(["[", "messages.2", '{"role": "user"}', "\0"])))
        elif chance < 0.3:
            await person.type("".join(dice.choices(BURST, k=6)))
        else:
            await person.pilot.press(dice.choice(KEYS))
    assert person.app.is_running


# The last lesson is left out, because it starts an agent.
SCENES = {
    "welcome": lambda dice: using(),
    "lesson": lambda dice: using(start=dice.choice(built_in_courses()[0].lessons), size=(80, 24)),
    "damaged request": lambda dice: using(write(damaged(json.loads(TOUR.read_text()), dice, 12)), size=(100, 30)),
    "damaged log": lambda dice: using(write_log(damaged(list(tool_loop(6, 50)), dice, 25)), size=(40, 10)),
    "loading": lambda dice: using(write_log(tool_loop(150, 200)), size=(80, 24), loaded=False),
}


@pytest.mark.parametrize("scene", SCENES)
async def test_flailing(scene, seed=1, steps=50):
    async with SCENES[scene](dice := Random(seed)) as person:
        await flail(person, dice, steps)


async def test_flailing_while_a_reply_streams(server, seed=1, steps=40):
    server.answers.append(Answer([*events("The pass is open.")[:4], Event()]))
    async with using(write(TOUR.read_bytes()), size=(80, 24)) as person:
        await person.press("s")
        await person.see("Send this request?")
        await person.press("enter")
        await person.see("The pass")
        await flail(person, Random(seed), steps)
