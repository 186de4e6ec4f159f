"""Trains perception without rewards: to rebuild colour, depth and normals, and to read motion."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from rl_core.contracts.data import Array, Transition
from rl_tasks.navigation.actions import UNKNOWN, choice_of
from rl_tasks.navigation.agent.learned_policy import LearnedPolicy
from rl_tasks.navigation.agent.networks import CHOICES, NEARNESS, NORMALS, RGB, as_encoder_input
from rl_tasks.navigation.agent.surfaces import nearness_of, normals_of
from rl_tasks.navigation.stages import TrainingStage

BATCH = 32
_RATE = 2e-3
_WEIGHTS = {"rgb": 0.25, "depth": 6.0, "normals": 1.0, "egomotion": 0.05, "next_feature": 0.1}
_MOTION_SHARE = 4  # one in so many pictures has its successor encoded too
_MIRRORED = np.array([0, 2, 1, UNKNOWN])


class AuxiliaryTrainer:
    """Trains perception by the visual and motion losses of one stage."""

    def __init__(self, policy: LearnedPolicy, stage: TrainingStage, focal_length: float) -> None:
        self._roles = policy.roles
        self._tensor = policy.as_tensor
        self._stage = stage
        self._focal_length = focal_length
        roles = [part for role, part in policy.roles.items() if role != "policy"]
        self._trained = [each for part in roles for each in part.parameters() if each.requires_grad]
        self.optimiser = torch.optim.Adam(self._trained, _RATE, fused=True)

    def train(
        self, steps: Sequence[Transition], count: int, remaining: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Learn from about `count` of the steps, at the `remaining` share of the rate."""
        self.optimiser.param_groups[0]["lr"] = _RATE * remaining
        logged: dict[str, list[float]] = {}
        batch_count = max(round(count / BATCH), 1)
        for batch in np.resize(rng.permutation(len(steps)), (batch_count, BATCH)):
            losses = self.losses([steps[k] for k in batch], rng)
            if losses:
                self.optimiser.zero_grad()
                torch.autograd.backward([_WEIGHTS[name] * loss for name, loss in losses.items()])
                torch.nn.utils.clip_grad_norm_(self._trained, 1.0, foreach=True)
                self.optimiser.step()
            for name, loss in losses.items():
                logged.setdefault(f"{name}_loss", []).append(loss.item())
        return {name: float(np.mean(values)) for name, values in logged.items()}

    def losses(
        self, steps: Sequence[Transition], rng: np.random.Generator | None = None
    ) -> dict[str, torch.Tensor]:
        """Return the stage's losses. With `rng`, pictures are mirrored, blurred and noisy."""
        mirrored = rng is not None and rng.random() < 0.5
        direction = -1 if mirrored else 1
        choices = np.array([choice_of(step.decision.action) for step in steps])
        if mirrored:
            choices = _MIRRORED[choices]
        pairs = np.flatnonzero((choices != UNKNOWN) & ("motion" in self._stage.losses))
        pairs = pairs[: max(len(steps) // _MOTION_SHARE, 1)]
        seen = [step.observation for step in steps]
        seen += [steps[k].next_observation for k in pairs.tolist()]
        pictures = as_encoder_input(self._tensor([each["rgb"][:, ::direction] for each in seen]))
        features = self._roles["encoder"](self._augment(pictures, rng) if rng else pictures)
        losses: dict[str, torch.Tensor] = {}
        count = len(steps)
        if "visual" in self._stage.losses:
            depth = np.array([each["depth"][:, ::direction] for each in seen[:count]])
            losses |= self._visual_losses(features[:count], pictures[:count], depth)
        if len(pairs):
            chosen = self._tensor(choices[pairs])
            losses |= self._motion_losses(features[self._tensor(pairs)], features[count:], chosen)
        return losses

    def _augment(self, pictures: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        blur, gain, noise_scale = rng.uniform((0, 0.85, 0), (0.8, 1.15, 0.04)).tolist()
        blurred = functional.avg_pool2d(pictures, 3, stride=1, padding=1, count_include_pad=False)
        noise = self._tensor(rng.standard_normal(pictures.shape[1:], np.float32))
        return torch.lerp(pictures, blurred, blur**2).mul(gain).add(gain - 1 + noise_scale * noise)

    def _visual_losses(
        self, features: torch.Tensor, pictures: torch.Tensor, depth: Array
    ) -> dict[str, torch.Tensor]:
        decoded = self._roles["decoder"](features).contiguous()
        normals = self._tensor(normals_of(depth, self._focal_length))
        known = self._tensor(depth > 0)
        errors = (decoded[:, NEARNESS] - self._tensor(nearness_of(depth))).abs()
        predicted = decoded[:, NORMALS]
        cosines = (predicted * normals).sum(1) * torch.rsqrt(predicted.square().sum(1) + 1e-3)
        return {
            "rgb": (decoded[:, RGB] - pictures).abs().mean(),
            "depth": (errors * known).sum() / known.sum().clamp(min=1),
            "normals": 1 - cosines.sum() / normals.square().sum().clamp(min=1),
        }

    def _motion_losses(
        self, before: torch.Tensor, after: torch.Tensor, choices: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        heads = self._roles["motion"]
        project = self._roles["projection"]
        before = project(before)
        after = project(after)
        chosen = functional.one_hot(choices, CHOICES)
        logits = heads.get_submodule("egomotion")(torch.cat([before, after], 1))
        expected = before + heads.get_submodule("change")(torch.cat([before, chosen], 1))
        return {
            "egomotion": functional.cross_entropy(logits, choices),
            "next_feature": 1 - functional.cosine_similarity(expected, after.detach()).mean(),
        }
