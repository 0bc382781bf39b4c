"""Stacks that run side by side, as the test targets do."""

import sys

from deploy.local.processes import free_port
from tests.deploy.programs import ROOT, run


def test_a_port_whose_server_is_not_listening_yet_is_given_to_no_other_stack():
    ours = free_port()
    asking = f"from deploy.local.processes import free_port; print(free_port({ours}))"
    assert int(run(sys.executable, "-c", asking, cwd=ROOT)) != ours
