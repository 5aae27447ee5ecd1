import numpy as np
import scenes

from energies.births import BirthMap
from mpp.candidates.refinement import head_start
from mpp.io.image import open_image
from mpp.maps.maps import make_maps
from mpp.maps.problem import build
from mpp.model.model_file import changed, load_model


def problem_on(picture):
    model = changed(load_model(None), {"diameter": 20, "polarity": "bright"})
    return build(model, make_maps(open_image(picture), model))


def test_one_suggestion_across_two_discs_leads_to_both():
    centres = np.array([(50, 50), (68, 50)])
    weight = np.zeros((200, 300))
    weight[50, 59] = 1
    births = BirthMap(weight, a=19.0, b=10.0, angle=0.0, expected=1)
    process = problem_on(scenes.discs(centres)).process
    scenes.assert_found(head_start(process, [births], 300, 0, None), centres)


def test_fixed_objects_are_neither_repeated_nor_returned():
    problem = problem_on(scenes.discs())
    every = head_start(problem.process, problem.births, 150, 0, None)
    scenes.assert_found(every)
    rest = head_start(problem.process, problem.births, 150, 0, every[every.y < 100])
    scenes.assert_found(rest, scenes.SIX[3:])
