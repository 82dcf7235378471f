"""Make the shipped car recordings. Scripts drive them all."""

from pathlib import Path

import irl

SHIPPED = Path(__file__).resolve().parent.parent / "recordings" / "irl_recordings"

if __name__ == "__main__":
    car = irl.make_world("car")
    for driver in car.demonstrators:
        irl.record(car, driver, episodes=10, path=SHIPPED / f"car-{driver}", force=True)
