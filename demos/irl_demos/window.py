"""A window that shows a world's picture beside a panel of text."""

import os
from collections.abc import Sequence
from types import TracebackType
from typing import Literal, NamedTuple, Self

import pygame

from irl_envs.arrays import Array

PANEL_WIDTH, MARGIN, LEAST_HEIGHT = 340, 20, 520
_BACKGROUND = "#20242c"
_STYLES = {  # size, colour
    "title": (36, "#ffffff"),
    "text": (22, "#d5dae3"),
    "quiet": (20, "#98a2b3"),
    "alert": (24, "#ffc857"),
}


class Line(NamedTuple):
    text: str = ""
    style: Literal["title", "text", "quiet", "alert"] = "text"
    label: str = ""  # set in a column of its own, before the text


class Window:
    """`advice` tells a user who has no display what to do instead."""

    def __init__(self, title: str, advice: str) -> None:
        try:
            pygame.display.init()
            # Without a display, SDL quietly falls back to a driver that shows nothing.
            invisible = pygame.display.get_driver() in ("offscreen", "dummy")
        except pygame.error:
            invisible = True
        if invisible and not (pygame.display.get_init() and os.environ.get("SDL_VIDEODRIVER")):
            pygame.display.quit()
            raise OSError(f"there is no display to open a window on; {advice}")
        pygame.font.init()
        pygame.display.set_caption(title)
        self._fonts = {style: pygame.font.Font(None, size) for style, (size, _) in _STYLES.items()}
        self._clock = pygame.time.Clock()
        self._pictures: dict[int, pygame.Surface] = {}
        self._screen: pygame.Surface | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        pygame.display.quit()

    def set_picture(self, frame: Array, place: int = 0) -> None:
        """`frame`: (height, width, 3) uint8. Pictures stand side by side, in order of `place`."""
        self._pictures[place] = pygame.surfarray.make_surface(frame.swapaxes(0, 1))

    def draw(self, lines: Sequence[Line]) -> None:
        pictures = [picture for _, picture in sorted(self._pictures.items())]
        if self._screen is None:
            width = sum(picture.get_width() + MARGIN for picture in pictures)
            height = max(LEAST_HEIGHT, *(picture.get_height() for picture in pictures))
            size = (MARGIN + width + PANEL_WIDTH, height + 2 * MARGIN)
            self._screen = pygame.display.set_mode(size)
        screen = self._screen
        screen.fill(_BACKGROUND)
        left, top = MARGIN, MARGIN
        for picture in pictures:
            screen.blit(picture, (left, (screen.get_height() - picture.get_height()) // 2))
            left += picture.get_width() + MARGIN
        for text, style, label in lines:
            font, colour = self._fonts[style], _STYLES[style][1]
            indent = 84 if label else 0
            screen.blit(font.render(label, True, "white"), (left, top))
            for row in _wrapped(text, font, PANEL_WIDTH - MARGIN - indent):
                screen.blit(font.render(row, True, colour), (left + indent, top))
                top += font.get_linesize() + 4
        pygame.display.flip()

    def wait(self, fps: float) -> None:
        """Sleep out the rest of a frame."""
        self._clock.tick(fps)


def _wrapped(text: str, font: pygame.font.Font, width: int) -> list[str]:
    """Break at spaces, or anywhere in a word that is too wide, such as a path."""
    rows = []
    while font.size(text)[0] > width:
        fits = next(n for n in range(len(text), 0, -1) if font.size(text[:n])[0] <= width)
        cut = text.rfind(" ", 1, fits + 1) + 1 or fits
        rows.append(text[:cut])
        text = text[cut:]
    return [*rows, text]
