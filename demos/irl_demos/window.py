"""A window that shows a world's picture beside a panel of text."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from types import TracebackType
from typing import Literal, NamedTuple, Self

import pygame

from irl_envs.arrays import Array

PANEL_WIDTH, MARGIN, LEAST_HEIGHT = 340, 20, 520
ALERT_ROWS = 2  # are kept free, so that a message does not move the lines below it
_LABEL_WIDTH, _LEADING = 84, 4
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
        """Show a frame. The first opens the window, which grows if its text needs more room."""
        pictures = [picture for _, picture in sorted(self._pictures.items())]
        height = max(LEAST_HEIGHT, *(picture.get_height() for picture in pictures))
        panel = self._panel(lines, height)
        columns = 1 + max((x for _, x, _ in panel), default=0) // PANEL_WIDTH
        width = MARGIN + sum(one.get_width() + MARGIN for one in pictures) + columns * PANEL_WIDTH
        if self._screen is None or width > self._screen.get_width():
            self._screen = pygame.display.set_mode((width, height + 2 * MARGIN))
        screen, left = self._screen, MARGIN
        screen.fill(_BACKGROUND)
        for picture in pictures:
            screen.blit(picture, (left, (screen.get_height() - picture.get_height()) // 2))
            left += picture.get_width() + MARGIN
        for text, x, y in panel:
            screen.blit(text, (left + x, MARGIN + y))
        pygame.display.flip()

    def _panel(self, lines: Sequence[Line], height: int) -> list[tuple[pygame.Surface, int, int]]:
        """Each piece of text, and its place. What does not fit goes on in another column."""
        widths = (self._fonts[line.style].size(f"{line.label}   ")[0] for line in lines)
        label_width = min(max([_LABEL_WIDTH, *widths]), PANEL_WIDTH // 2)
        pieces, left, top = [], 0, 0
        for text, style, label in lines:
            font, colour = self._fonts[style], _STYLES[style][1]
            indent, pitch = label_width * bool(label), font.get_linesize() + _LEADING
            rows = _wrapped(text, font, PANEL_WIDTH - MARGIN - indent)
            rows += [""] * (ALERT_ROWS - len(rows)) * (style == "alert")
            labels = _wrapped(label, font, label_width)
            for row_label, row in zip_longest(labels, rows, fillvalue=""):
                if top + pitch > height and (row_label or row):
                    left, top = left + PANEL_WIDTH, 0
                if row_label:
                    pieces.append((font.render(row_label, True, "white"), left, top))
                if row:
                    pieces.append((font.render(row, True, colour), left + indent, top))
                top += pitch
        return pieces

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
