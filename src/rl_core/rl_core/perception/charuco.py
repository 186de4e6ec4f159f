"""A ChArUco calibration board: how to draw it, and how to find its corners in a picture."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError

BOARD_CHORE = "board"
MIN_CORNERS = 8
_MARKER_SHARE = 0.75  # of a square's side


@dataclass(frozen=True)
class BoardDetection:
    """N corners of the board in an undistorted picture."""

    points: Array  # (N, 3) metres, in the board's frame
    pixels: Array  # (N, 2) column and row


@dataclass(frozen=True)
class Board:
    """A ChArUco board. Its origin is the top left corner: x right, y down, z into the paper."""

    columns: int
    rows: int
    square: float  # metres

    @cached_property
    def _board(self) -> Any:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_250)
        size = self.columns, self.rows
        return cv2.aruco.CharucoBoard(size, self.square, _MARKER_SHARE * self.square, markers)

    @property
    def size(self) -> Array:
        """Width and height in metres, (2,)."""
        return np.array([self.square * self.columns, self.square * self.rows])

    def picture(self, square_pixels: int, margin: int) -> Array:
        """Return (H, W) uint8, with a white `margin` of pixels around the squares."""
        size = [square_pixels * count + 2 * margin for count in (self.columns, self.rows)]
        return np.asarray(self._board.generateImage(size, marginSize=margin))

    def find(self, color: Array) -> BoardDetection | None:
        """Look for the board in (H, W, 3) RGB."""
        grey = cv2.cvtColor(color, cv2.COLOR_RGB2GRAY)
        # Markers of under three pixels a cell are read far more often when they are enlarged.
        large = cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        corners, ids, _, _ = cv2.aruco.CharucoDetector(self._board).detectBoard(large)
        if ids is None or len(ids) < MIN_CORNERS or self._board.checkCharucoCornersCollinear(ids):
            return None
        # Refined here, since OpenCV's releases differ by half a pixel in what they report.
        stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 50, 0.001
        apart = np.linalg.norm(np.diff(corners.reshape(-1, 2), axis=0), axis=1).min()
        window = max(int(apart * (1 - _MARKER_SHARE) / 2) - 1, 2)
        corners = cv2.cornerSubPix(large, corners, (window, window), (-1, -1), stop)
        points = self._board.getChessboardCorners()[ids.ravel()]
        pixels = (corners.reshape(-1, 2) - 0.5) / np.float64(2)  # before the enlargement
        return BoardDetection(points.astype(np.float64), pixels)


def parse_board(text: str) -> Board:
    """Return the board that a text such as 5x4x48 (columns, rows, millimetres) describes."""
    found = re.fullmatch(r"(\d\d?)[x×](\d\d?)[x×](\d+\.?\d*)(mm)?", "".join(text.lower().split()))
    if found:
        board = Board(columns=int(found[1]), rows=int(found[2]), square=float(found[3]) / 1000)
        if 4 <= board.columns <= 20 and 4 <= board.rows <= 20 and 0.01 <= board.square <= 0.3:
            return board
    raise InputError(
        f"The board {text!r} is not COLUMNSxROWSxMILLIMETRES, such as 5x4x48, with 4 to 20 "
        "squares a side, each of 10 to 300 mm."
    )
