"""A window that shows pictures."""

import os

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # SDL would turn SIGTERM into a closed window

import pygame

_FIRST_SIZE = (960, 720)


def _connect() -> bool:
    chosen = os.environ.get("SDL_VIDEODRIVER")
    if not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    # When no screen answers, SDL quietly draws into memory.
    return bool(chosen) or pygame.display.get_driver() not in ("offscreen", "dummy")


def open_display() -> None:
    """Connect to the screen; raise `InputError` if there is none."""
    if not _connect():
        raise InputError(
            "The live view needs a display, and none answers (DISPLAY, WAYLAND_DISPLAY). "
            "Use gui:=false; the run's report has an animation."
        )


def close_display() -> None:
    """Close any window and let go of the screen."""
    pygame.display.quit()


class Window:
    """A resizable window, in which the picture keeps its proportions."""

    def __init__(self, title: str) -> None:
        open_display()
        pygame.display.set_mode(_FIRST_SIZE, pygame.RESIZABLE)
        pygame.display.set_caption(title)
        pygame.font.init()
        self._picture = pygame.Surface(_FIRST_SIZE)
        text = pygame.font.Font(size=36).render("Waiting for the simulator", True, "gray")
        self._picture.blit(text, text.get_rect(center=self._picture.get_rect().center))
        self._draw()

    def show(self, picture: Array) -> None:
        """Show (H, W, 3) uint8 RGB."""
        self._picture = pygame.image.frombytes(picture.tobytes(), picture.shape[1::-1], "RGB")
        self._draw()

    def wants_to_close(self) -> bool:
        """Handle what the user did since the last call."""
        events = pygame.event.get()
        if any(event.type in (pygame.WINDOWEXPOSED, pygame.WINDOWRESIZED) for event in events):
            self._draw()
        return any(
            event.type == pygame.QUIT
            or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE)
            for event in events
        )

    def _draw(self) -> None:
        if (screen := pygame.display.get_surface()) is not None:
            place = self._picture.get_rect().fit(screen.get_rect())
            screen.fill("black")
            screen.blit(pygame.transform.smoothscale(self._picture, place.size), place)
            pygame.display.flip()
