"""RGB-D frames to point clouds, top-down maps and foreground masks."""

from rl_core.perception.cloud import PointCloud, point_cloud
from rl_core.perception.config import ClothPerceptionConfig, MapGrid, PerceptionConfig
from rl_core.perception.maps import TopDownMaps, top_down_maps
from rl_core.perception.robot import RobotFilter
from rl_core.perception.table import Table

__all__ = [
    "ClothPerceptionConfig",
    "MapGrid",
    "PerceptionConfig",
    "PointCloud",
    "RobotFilter",
    "Table",
    "TopDownMaps",
    "point_cloud",
    "top_down_maps",
]
