from byheart.agent.examiners import Recorded
from byheart.agent.kit import Kit
from byheart.agent.routes import Player
from byheart.experience.episode import Episode
from byheart.experience.messages import UNTAUGHT
from byheart.models.base import Reply
from tests.agent.desk import chat


class Right:
    takes_adapters = False

    def complete(self, prompt):
        return Reply("Paris")


def test_a_recorded_wrong_turn_is_not_asked_for(memory):
    asked, wrong = chat("The capital of France?", "Lyon")
    probe = Episode([asked, wrong | UNTAUGHT, *chat("No. Again?", "Paris")], success=True)
    kit = Kit(Player(memory.store, Right()))
    assert Recorded().score(kit, probe, memory.live, "base")[0] == 1
