import json
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from tests.robot.drawn import COLOURS, Piece, alone, drawn

# isort: split
from byheart.errors import BadInput, ToolError
from byheart.robot.entities import Entity, colours_of, likeness
from byheart.robot.images import decoded, encoded, wrapped
from byheart.robot.interpreter import Interpreter
from byheart.robot.looks import learn_looks, look_of
from byheart.robot.matchers import LocalMatcher
from byheart.robot.overlay import Overlay
from byheart.robot.segmenters import plain_table

ELL = Piece("ell", "rot", (30, 30), 50)


def interpreter(pieces, *pictures, **options):
    sight = {"instruction": "", "pictures": pictures, "table": encoded(drawn(pieces))}
    return Interpreter(sight, LocalMatcher({}), **options)


def test_a_margin_round_the_table_is_no_thing():
    image = drawn([ELL, Piece("tray", "blau", (90, 14))])
    image[:2], image[:, -3:] = 240, 240
    assert len(plain_table(image)) == 2
    assert plain_table(drawn([])) == []


@pytest.mark.parametrize("seed", range(8))
def test_an_overlay_finds_the_place_and_the_angle(seed):
    random = Random(seed)
    moved = replace(ELL, at=(random.uniform(15, 110), 60), degrees=random.uniform(0, 360))
    image = drawn([ELL])
    fits = Overlay(Entity(image, plain_table(image)[0]), drawn([moved])).anywhere([])
    best = max(fits, key=lambda fit: fit.score)
    assert best.entity.distance(moved.at) < 3
    assert abs(wrapped(best.degrees - (moved.degrees - ELL.degrees))) < 8


def test_a_thing_is_told_from_its_colour_its_shape_and_what_it_lies_in():
    pieces = [
        Piece("tray", "blau", (30, 30)), ELL, Piece("tray", "rot", (100, 25)),
        Piece("wedge", "rot", (65, 60)), Piece("ell", "gelb", (100, 65)),
    ]  # fmt: skip
    seen = interpreter(pieces, alone(ELL), alone(pieces[0]))
    assert len(seen.extract_entities()) == 4
    assert seen.image_match(1)["id"] == 4
    assert seen.entities[4].distance(ELL.at) < 3
    assert seen.entities[seen.image_match(2)["id"]].size > 35


def test_twins_get_a_goal_each_and_a_stranger_on_a_goal_is_in_the_way():
    twins = [ELL, replace(ELL, at=(70, 20))]
    goal = drawn([replace(ELL, at=(20, 65)), replace(ELL, at=(100, 60))])
    strangers = [Piece("wedge", "blau", (100, 62)), Piece("wedge", "gelb", (60, 60))]
    found = interpreter(twins + strangers, encoded(goal)).scene_match(1)
    assert len({thing["id"] for thing in found["things"]}) == 2
    assert [round(thing["at"][0], -1) for thing in found["in_the_way"]] == [100]


def test_the_tools_say_why_they_cannot_answer():
    seen = interpreter([ELL], alone(ELL), encoded(drawn([ELL])), encoded(drawn([], (9, 9, 9))))
    for call, why in [
        (lambda: seen.image_match(4), "no picture 4"),
        (lambda: seen.image_match(2), "shows a scene"),
        (lambda: seen.scene_match(1), "shows one thing"),
        (lambda: seen.image_match(3), "blank"),
        (lambda: seen.semantic_match("rot"), "no word's look"),
    ]:
        with pytest.raises(ToolError, match=why):
            call()


def test_a_bad_image_is_refused():
    huge = encoded(np.zeros((8, 2000, 3), np.uint8))
    for url in ("table.png", "data:image/png;base64,AAAA", huge, alone(ELL)[:102]):
        with pytest.raises(BadInput, match="robot's image"):
            decoded(url)


def test_the_look_of_a_phrase_that_was_never_met_comes_from_its_words():
    def colours(phrase):
        return colours_of(np.array([COLOURS[word] for word in phrase.split(" und ")], np.uint8))

    met = ["rot und blau", "rot und gelb", "blau und lila", "gelb", "lila und rot"]
    looks = learn_looks([(phrase, colours(phrase)) for phrase in met])
    wanted = look_of("Gelb und blau", looks)
    best = max([*met, "blau und gelb"], key=lambda phrase: likeness(wanted, colours(phrase)))
    assert best == "blau und gelb"


def test_every_pictured_thing_of_the_recorded_episodes_is_found(shared_data):
    from tests.robot.recorded import folders, image, sight_in

    right = []
    for folder in folders(shared_data):
        sight, names = sight_in(folder)
        assets = json.loads((folder / "episode.json").read_text())["prompt_assets"]
        seen, truth = Interpreter(sight, LocalMatcher({})), image(folder / "segm_0.png")[..., 0]
        for number, name in enumerate(names, 1):
            if assets[name]["type"] == "object":
                found = seen.entities[seen.image_match(number)["id"]]
                right.append(
                    np.bincount(truth[found.mask]).argmax() == assets[name]["scene_obj_id"]
                )
    assert len(right) == 30
    assert all(right)
