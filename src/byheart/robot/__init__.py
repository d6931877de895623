"""A robot that works from pixels: an interpreter of scenes, and a planner of actions."""
