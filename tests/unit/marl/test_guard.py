from dataclasses import replace

import numpy as np

from slotwise.marl.board import paper_board
from slotwise.marl.guard import UNPLACED, guard
from slotwise.marl.health import K


def test_the_guard_moves_only_as_many_as_are_overbooked():
    board = paper_board(np.random.default_rng(0), 500)
    guarded = guard(board, board.day)
    overbooked = np.maximum(board.loads(board.day) - board.target, 0).sum(axis=1)
    assert (board.loads(guarded) == board.target).all()
    assert ((guarded != board.day).sum(axis=1) == overbooked).all()


def test_the_guard_leaves_out_the_lightest_when_there_is_no_room():
    board = paper_board(np.random.default_rng(0), 1, patients=3, target=[1, 1])
    lightest, middling, heaviest = (int(np.argmax(k == K)) for k in (1, 3, 6))
    board = replace(board, category=np.array([[lightest, heaviest, middling]]))
    assert guard(board, np.zeros((1, 3), int)).tolist() == [[UNPLACED, 0, 1]]
