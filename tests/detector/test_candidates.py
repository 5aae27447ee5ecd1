import numpy as np
import scenes

from energies.births import BirthMap
from mpp.candidates.candidates import make_candidates
from mpp.io.image import open_image
from mpp.maps.preparation import make_maps
from mpp.model.model_file import changed, load_model
from mpp.selection.selection import greedy


def problem_on(picture):
    model = changed(
        load_model(preset="blobs"), {"diameter": 20, "polarity": "bright", "descent": 300}
    )
    return make_maps(open_image(picture), model).problem(model)


def test_one_proposal_across_two_discs_leads_to_both():
    centres = np.array([(50, 50), (68, 50)])
    weight = np.zeros((200, 300))
    weight[50, 59] = 1
    problem = problem_on(scenes.discs(centres))
    problem.births = [BirthMap(weight, a=19.0, b=10.0, angle=0.0, expected=1)]
    candidates = make_candidates(problem, 0)
    scenes.assert_found(greedy(problem.process, candidates, candidates[:0]), centres)


def test_fixed_objects_are_neither_repeated_nor_returned():
    problem = problem_on(scenes.discs())
    candidates = make_candidates(problem, 0)
    every = greedy(problem.process, candidates, candidates[:0])
    scenes.assert_found(every)
    rest = greedy(problem.process, candidates, every[every.y < 100])
    scenes.assert_found(rest, scenes.SIX[3:])
