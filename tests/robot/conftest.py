import pytest


@pytest.fixture(scope="session")
def demonstrations():
    from tests.robot.drawn import KINDS, demonstrated  # isort: skip
    from byheart.robot.demonstrations import demonstration_of
    from byheart.robot.segmenters import plain_table

    return {
        kind: [demonstration_of(demonstrated(kind, n), plain_table) for n in range(8)]
        for kind in KINDS
    }


@pytest.fixture(scope="session")
def skills(demonstrations):
    from byheart.robot.induction import induce

    return tuple(induce([shown for group in demonstrations.values() for shown in group]))
