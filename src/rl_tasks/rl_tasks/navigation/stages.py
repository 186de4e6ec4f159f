"""The stages of training, and the switches that say where each one's gradients go."""

from typing import Literal

from pydantic import Field, model_validator

from rl_core.config.units import Share
from rl_core.contracts.config import Section

Part = Literal["encoder", "decoder", "motion", "policy"]
Loss = Literal["visual", "motion", "policy"]
_LOSS_OF: dict[Part, Loss] = {"decoder": "visual", "motion": "motion", "policy": "policy"}


class TrainingStage(Section):
    """A phase of training, and its losses. A frozen part still passes gradients to the encoder."""

    share: float = Field(default=1.0, gt=0)  # of train.steps, relative to the other stages'
    losses: tuple[Loss, ...] = Field(default=("policy",), min_length=1)
    frozen: tuple[Part, ...] = ("encoder", "decoder", "motion")
    method: Literal["cloning", "ppo"] = "ppo"  # of the policy loss
    end_to_end: bool = False  # the policy loss reaches the encoder
    learning_rate: float = Field(default=5e-4, gt=0, le=0.1)  # of the policy loss, at first
    pictures: Share = 0.25  # of those collected, that the visual and motion losses learn from

    def trains(self, role: str) -> bool:
        """Return whether a role of the weights changes. The projection serves two parts."""
        if role == "projection":
            return self.trains("motion") or self.trains("policy")
        return role not in self.frozen

    @model_validator(mode="after")
    def _makes_sense(self) -> "TrainingStage":
        encoder = self.trains("encoder")
        losses = self.losses
        for part, loss in _LOSS_OF.items():
            if self.trains(part) and loss not in losses:
                raise ValueError(f"the {part} learns only from the {loss} loss; add it, or freeze")
        if "visual" in losses and not encoder:
            raise ValueError("the visual loss needs an encoder that is not frozen")
        if self.end_to_end and not (encoder and "policy" in losses):
            raise ValueError("end_to_end needs the policy loss, and an encoder that is not frozen")
        if "motion" in losses and not (encoder or self.trains("motion")):
            raise ValueError("the motion loss has nothing to train")
        if "policy" in losses and not (self.end_to_end or self.trains("policy")):
            raise ValueError("the policy loss has nothing to train; try end_to_end")
        if encoder and losses == ("policy",) and not self.end_to_end:
            raise ValueError("no loss reaches the encoder; freeze it, or set end_to_end")
        return self


_ALL: tuple[Loss, ...] = ("visual", "motion", "policy")
_ALL_BUT_ENCODER: tuple[Part, ...] = ("decoder", "motion", "policy")
RECIPES = {
    "staged": (
        TrainingStage(share=0.015, losses=("visual", "motion"), frozen=("policy",), pictures=1),
        TrainingStage(share=0.025, losses=_ALL, frozen=(), method="cloning", learning_rate=1e-3),
        TrainingStage(share=0.16, losses=_ALL, frozen=(), learning_rate=1e-3),
        TrainingStage(share=0.8, learning_rate=7e-4),
    ),
    "new_appearance": (
        TrainingStage(losses=_ALL, frozen=_ALL_BUT_ENCODER, method="cloning", end_to_end=True),
    ),
    "new_task": (TrainingStage(),),
    "pictures_only": (TrainingStage(losses=("visual",), frozen=_ALL_BUT_ENCODER, pictures=1),),
}
# `staged` for `depth` in pointnav. Its plan is a good guide from the start, so it needs few steps.
WITH_PLAN = (
    TrainingStage(share=0.2, method="cloning", learning_rate=1e-3),
    TrainingStage(share=0.8, learning_rate=4e-4),
)
