"""ALFWorld: household tasks in text, played by the real package."""

from byheart.envs.alfworld.tasks import ALFWorld

__all__ = ["ALFWorld"]
