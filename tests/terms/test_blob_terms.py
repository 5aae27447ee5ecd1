import numpy as np
import pytest
import scenes

import energies
from mpp.sampler.measure import measure, measure_pairs
from mpp.shapes.objects import ELLIPSE, Objects


def ellipses(*rows):
    return Objects(np.array([(*row, 0, 0) for row in rows], float), (ELLIPSE,))


def test_a_dip_between_two_discs_is_a_seam_and_a_plain_edge_is_none():
    picture = scenes.discs([(50, 50), (66, 50), (200, 100)], dtype=float)
    picture[43:58, 57:60] *= 0.75
    shapes = ellipses((50, 50, 8, 10), (58, 50, 18, 11), (200, 100, 10, 10))
    touching, joined, lone = measure(energies.seams(picture), shapes)
    assert touching > 0.02
    assert max(joined, lone) < touching / 3


def test_hidden_outlines_are_less_clear_and_an_empty_image_is_neither():
    crowd = scenes.discs(scenes.lattice((200, 300), 18, jitter=2))
    assert energies.clarity(crowd) < energies.clarity(np.ones((50, 50))) == 0
    assert energies.clarity(scenes.discs()) > 0


def test_a_flat_border_gives_no_edge():
    term = energies.edges(scenes.discs())
    on_border, on_disc = measure(term, ellipses((0, 100, 10, 10), (50, 40, 10, 10)))
    assert abs(on_border) < on_disc / 20


def test_intrusion_grows_with_the_share_hidden_and_with_size():
    shapes = ellipses((0, 0, 20, 20), (0, 0, 20, 20), (0, 0, 5, 5), (38, 0, 20, 20), (0, 0, 5, 5))
    values = measure_pairs(
        energies.intrusion(10), shapes, np.array([(0, 1), (0, 2), (0, 3), (2, 4)])
    )
    assert values == pytest.approx([0.81 * 2, 0.81 * 2, 0, 0.81 / 2])
