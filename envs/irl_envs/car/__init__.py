"""The toy car: its tracks, physics, sensors, scripted drivers and Gymnasium env."""
