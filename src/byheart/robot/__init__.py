"""A robot that works from pixels: an interpreter of scenes, and a planner of actions."""

from byheart.errors import extra

with extra("robot"):
    from byheart.robot.actions import Action, Point, Thing
    from byheart.robot.pilot import Robot
    from byheart.robot.sam import Sam

__all__ = ["Action", "Point", "Robot", "Sam", "Thing"]
