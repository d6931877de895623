from typing import TYPE_CHECKING

from byheart.envs.load import load_environment
from tests.agent.desk import Desk

if TYPE_CHECKING:
    from pathlib import Path


class Stocked(Desk):
    def __init__(self, data: Path | None = None):
        super().__init__()
        self.data = data


def test_a_maker_s_annotations_may_be_for_type_checkers_alone(tmp_path):
    assert load_environment(f"{__name__}:Stocked", tmp_path).data == tmp_path
