"""VIMA-Bench, which users install themselves. The agent sees the prompt and the top view's RGB."""

from byheart.envs.vima.tasks import Vima

__all__ = ["Vima"]
