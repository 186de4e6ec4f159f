"""Visual navigation, as the episode loop, the commands and the nodes see it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from rl_core import capabilities
from rl_core.contracts.data import Arrays, Decision, Episode
from rl_core.contracts.protocols import (
    Panel,
    Perceiver,
    ReportRow,
    SceneFiles,
    Spectator,
    Task,
    World,
)
from rl_core.contracts.specs import ArraySpec, TaskSpec
from rl_core.control.driving import DRIVE_SPEC, EpisodeTracker
from rl_core.sim.fake_drivers.base_scene import FakeBaseScene
from rl_tasks.navigation.config import SPLITS, TRAIN, UNSEEN, NavigationConfig
from rl_tasks.navigation.perceiver import NavigationPerceiver
from rl_tasks.navigation.recordings import read_recording
from rl_tasks.navigation.report import decision_panels, report_rows, video_frames
from rl_tasks.navigation.scan import BINS
from rl_tasks.navigation.sim.fake_scene import FakeBuildingScene
from rl_tasks.navigation.sim.scenes import scene_notes
from rl_tasks.navigation.sim.world import STEP_SECONDS, NavigationWorld
from rl_tasks.navigation.tracker import STATS, NavigationTracker, episode_stats

_HEADLINES = {"pointnav": "spl", "explore": "cells", "flee": "distance"}
_LINE_EVERY = 50  # steps


class NavigationTask(
    Task,
    capabilities.DescribesScenes,
    capabilities.DrawsDecisions,
    capabilities.FilmsEpisodes,
    capabilities.HasDefaultRig,
    capabilities.HasFakeBaseScene,
    capabilities.HasOfflineSettings,
    capabilities.ReadsCameraBags,
    capabilities.ReadsLogs,
    capabilities.RunsOnBase,
):
    """Drive to a goal, explore or flee in an unknown building, by one camera and odometry."""

    config_type = NavigationConfig
    splits = SPLITS
    train_split = TRAIN
    eval_split = UNSEEN
    default_rig = "mobile_base"
    reads_camera_bags = True
    offline_settings = {
        "recipe": "pictures_only",
        "stages": [],
        "train": {"episodes_per_iteration": 4, "checkpoint_every": 10},
    }

    def __init__(self, config: NavigationConfig) -> None:
        self.config = config
        self.headline_metric = _HEADLINES[config.mode]

    @cached_property
    def spec(self) -> TaskSpec:
        shape = self.config.view.height, self.config.view.width
        scan = {"scan": ArraySpec("float32", (3, BINS))} if self.config.scan else {}
        return TaskSpec(
            {
                "rgb": ArraySpec("uint8", (*shape, 3)),
                "depth": ArraySpec("float32", shape),
                "odometry": ArraySpec("float32", (3,)),
                "goal": ArraySpec("float32", (2,)),
                **scan,
            },
            DRIVE_SPEC,
            {"tally": ArraySpec("float64", (len(STATS),)), "expert": ArraySpec("int64")},
            ("view",),
            lambda step: step.episode.split == UNSEEN,
        )

    def make_world(self, files: SceneFiles) -> World:
        return NavigationWorld(self.config, files)

    def scene_notes(self, files: SceneFiles) -> list[str]:
        """Return what was made of the user's map or world."""
        return scene_notes(self.config, files)

    def make_perceiver(self) -> Perceiver:
        return NavigationPerceiver(self.config)

    def make_journey(self) -> EpisodeTracker:
        return NavigationTracker(self.config)

    def make_stand_in(self, files: SceneFiles) -> FakeBaseScene:
        return FakeBuildingScene(self.config, files)

    def read_log(self, path: Path) -> Iterator[Episode]:
        """Yield clips of any robot's RGB-D bag."""
        return read_recording(self.config, path)

    def metrics(self, episode: Episode) -> Mapping[str, float | None]:
        """Score an episode. A real robot knows no shortest path, and so has no `spl`."""
        last = episode[-1]
        config = self.config
        stats = episode_stats(last.next_truth)
        scores = {name: stats[name] for name in ("cells", "distance", "travelled", "bumps")}
        if "contacts" in last.next_truth:  # on fake drivers, which the obstacle stop should prevent
            scores["contacts"] = float(last.next_truth["contacts"])
        if config.mode != "pointnav":
            return scores
        success = float(stats["distance"] < config.arrival)
        shortest = stats["first_distance"]
        efficiency = shortest / max(shortest, stats["travelled"]) if shortest else 1
        spl = success * efficiency
        lengths = {"straight": stats["straight"], "length": last.step + 1}
        if "pose" not in last.next_truth:  # only a simulator knows it
            return {"success": success, "straight_spl": spl, **scores, **lengths}
        return {"success": success, "spl": spl, **scores, "geodesic": shortest, **lengths}

    def progress(self, episode: Episode) -> str | None:
        """Tell of every fiftieth step, and of giving up."""
        last = episode[-1]
        if last.truncated and self.config.mode == "pointnav":
            left = episode_stats(last.next_truth)["distance"]
            return f"gave up {left:.1f} m from the goal, which may be unreachable"
        if (last.step + 1) % _LINE_EVERY:
            return None
        return f"step {last.step + 1}: {episode_stats(last.next_truth)['travelled']:.1f} m driven"

    def draw_decision(self, observation: Arrays, decision: Decision) -> Sequence[Panel]:
        return decision_panels(observation, decision, self.config)

    def report(self, episode: Episode) -> Sequence[ReportRow]:
        """Draw the trail, and a few steps."""
        return report_rows(episode, self.config)

    def film(self, episode: Episode, spectator: Spectator) -> None:
        """Make a video of what the camera sees, the choice, the trail and the policy's map."""
        for picture, steps in video_frames(episode, self.config):
            spectator(picture, steps * STEP_SECONDS)
