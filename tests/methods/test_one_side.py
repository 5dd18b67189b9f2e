import numpy as np

from repcause_baselines.controls.one_side import OneSide

RNG = np.random.RandomState(0)
GRID = RNG.randint(5, size=(4, 500, 3)).astype(float)
MEASURED = RNG.standard_t(4, (4, 500, 3)) + RNG.standard_normal((4, 500, 1))


def test_a_grid_wins_all_three_votes_in_either_place():
    assert (OneSide().score(GRID, MEASURED) == 3).all()
    assert (OneSide().score(MEASURED, GRID) == -3).all()


def test_tails_alone_and_correlation_alone_are_one_vote_each():
    assert (OneSide().score(MEASURED[..., :1], MEASURED[..., :1] ** 3) == 1).all()
    assert (OneSide().score(MEASURED, np.sort(MEASURED, axis=1)) == 1).all()


def test_the_order_of_a_sides_rows_casts_no_vote():
    assert (OneSide().score(MEASURED, MEASURED[:, ::-1]) == 0).all()
