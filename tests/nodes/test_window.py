"""The live view's window, on SDL's dummy display."""

import numpy as np
import pytest


def test_the_window_shows_the_picture_and_can_be_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    from rl_nodes.common.window import Window, close_display, pygame

    window = Window("test")
    picture = np.zeros((30, 80, 3), np.uint8)
    picture[:, 40:] = (200, 100, 0)
    window.show(picture)
    screen = pygame.display.get_surface()
    assert screen.get_at((900, 360))[:3] == pytest.approx((200, 100, 0), abs=3)
    assert screen.get_at((60, 360))[:3] == screen.get_at((900, 10))[:3] == (0, 0, 0)
    assert not window.wants_to_close()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert window.wants_to_close()
    close_display()
