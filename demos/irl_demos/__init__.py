"""Demonstrations: the recording format, the recorder, and keyboard and gamepad input."""

import irl_envs  # noqa: F401 - registers the worlds that recordings name, and quiets pygame
