"""Returns, losses and steps, against Stable-Baselines3, PyTorch and explicit solves."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import distributions, nn
from toy_envs import Cue

from rl_core.contracts.errors import InputError
from rl_core.learning.on_policy.actor_critic import ActorCritic
from rl_core.learning.on_policy.algorithms import ALGORITHMS
from rl_core.learning.on_policy.config import A2cConfig, AcktrConfig, PpoConfig
from rl_core.learning.on_policy.distributions import HEADS
from rl_core.learning.on_policy.kfac import Kfac, decompose
from rl_core.learning.on_policy.normalisers import Normaliser
from rl_core.learning.on_policy.rollout_buffer import Rollout

T = 12
N = 3
SEEDS = st.integers(0, 2**32)
SPACES = {
    "discrete": gymnasium.spaces.Discrete(3),
    "continuous": gymnasium.spaces.Box(-1, 1, (3,)),
    "binary": gymnasium.spaces.MultiBinary(3),
}


class Plain(nn.Module):
    def forward(self, observations):
        return observations["x"]


def random_rollout(rng, kind="discrete", memory=0):
    """A third of its episodes' ends are time limits."""
    ends = rng.random((T, N)) < 0.25
    log_probabilities, values, rewards, final_values = rng.normal(size=(4, T, N)).astype("f4")
    actions = {
        "discrete": rng.integers(3, size=(T, N)),
        "continuous": rng.normal(size=(T, N, 3)).astype("f4"),
        "binary": rng.integers(2, size=(T, N, 3)).astype("f4"),
    }
    return Rollout(
        {"x": rng.normal(size=(T, N, 2)).astype("f4")},
        rng.normal(size=(T, N, memory)).astype("f4"),
        np.vstack([np.ones((1, N), bool), ends[:-1]]),
        actions[kind],
        0.2 * log_probabilities - {"discrete": 1.1, "continuous": 4.2, "binary": 2.1}[kind],
        values,
        rewards,
        ends & (rng.random((T, N)) < 0.67),
        final_values,
    )


def fill(buffer, rollout):
    """Stable-Baselines3 adds the value at a time limit to the reward."""
    late = np.vstack([rollout.starts[1:], np.zeros((1, N), bool)]) & ~rollout.terminal
    rewards = rollout.rewards + buffer.gamma * rollout.final_values * late
    for t in range(T):
        known = torch.tensor(rollout.values[t]), torch.tensor(rollout.log_probabilities[t])
        seen = rollout.observations["x"][t]
        buffer.add(seen, rollout.actions[t], rewards[t], rollout.starts[t], *known)
    buffer.compute_returns_and_advantage(
        torch.tensor(rollout.final_values[-1]), rollout.terminal[-1]
    )


@given(SEEDS, st.floats(0, 1), st.floats(0, 1))
def test_advantages_and_returns_are_those_of_sb3(seed, discount, gae_lambda):
    rollout = random_rollout(rng := np.random.default_rng(seed))
    spaces = Cue.observation_space, SPACES["discrete"]
    fill(buffer := RolloutBuffer(T, *spaces, "cpu", gae_lambda, discount, N), rollout)
    (batch,) = rollout.batches(rollout.advantages(discount, gae_lambda), 1, rng, "cpu")
    assert batch.advantages.numpy() == pytest.approx(buffer.advantages.ravel(), abs=1e-4)
    assert batch.returns.numpy() == pytest.approx(buffer.returns.ravel(), abs=1e-4)


@pytest.mark.parametrize("kind", SPACES)
@pytest.mark.parametrize("method", ["ppo", "a2c"])
def test_the_losses_and_the_step_are_those_of_sb3(method, kind):
    torch.manual_seed(0)
    network = ActorCritic(Plain(), 2, (kind, 3), 0, 64)
    rng = np.random.default_rng(0)
    shared = {"n_steps": T, "ent_coef": 0.01, "device": "cpu"}
    if method == "ppo":
        config = PpoConfig(epochs=1, minibatches=1)
        options = {"learning_rate": 2.5e-4, "n_epochs": 1, "batch_size": T * N, "clip_range": 0.1}
    else:
        config = A2cConfig()
        options = {}
    environments = DummyVecEnv([lambda: Cue(SPACES[kind])] * N)
    peer = {"ppo": PPO, "a2c": A2C}[method]("MlpPolicy", environments, **shared, **options)
    policy = peer.policy
    theirs = policy.mlp_extractor.policy_net, policy.mlp_extractor.value_net, policy.value_net
    pairs = [*zip((network.actor, network.critic, network.value), theirs, strict=True)]
    pairs.append((network.head.linear, policy.action_net))
    for own, other in pairs:
        other.load_state_dict(own.state_dict())
    first = network.actor[0].weight.detach().clone()
    fill(peer.rollout_buffer, rollout := random_rollout(rng, kind))
    peer.set_logger(Logger(None, []))
    peer.train()
    ours = ALGORITHMS[method](network, config, "cpu").train(rollout, 1, rng)
    logged = peer.logger.name_to_value
    names = {"value_loss": "value_loss", "policy_loss": "policy_loss"}
    if method == "ppo":
        names |= {"policy_loss": "policy_gradient_loss", "loss": "loss", "clipped": "clip_fraction"}
        assert 0.2 < ours["clipped"] < 1
    for name, other in names.items():
        assert ours[name] == pytest.approx(logged[f"train/{other}"], abs=1e-5)
    assert ours["entropy"] == pytest.approx(-logged["train/entropy_loss"], abs=1e-5)
    for own, other in pairs:
        torch.testing.assert_close(own.state_dict(), other.state_dict(), atol=1e-5, rtol=0)
    assert (network.actor[0].weight - first).abs().max() > 1e-4


@pytest.mark.parametrize("method", ALGORITHMS)
def test_the_rate_falls_to_zero_and_then_nothing_moves(method):
    network = ActorCritic(Plain(), 2, ("continuous", 3), 4, 8)
    rng = np.random.default_rng(0)
    config = {"a2c": A2cConfig, "ppo": PpoConfig, "acktr": AcktrConfig}[method](decay_steps=100)
    learning = ALGORITHMS[method](network, config, "cpu")
    rollout = random_rollout(rng, "continuous", 4)
    for steps, share in ((0, 1), (75, 0.25), (120, 0)):
        before = [each.detach().clone() for each in network.parameters()]
        figures = learning.train(rollout, config.progress_remaining(steps), rng)
        assert figures["learning_rate"] == share * config.learning_rate
        moved = [not torch.equal(*pair) for pair in zip(before, network.parameters(), strict=True)]
        assert moved == [share > 0] * len(moved)


@pytest.mark.parametrize("kind", HEADS)
def test_a_head_draws_from_the_distribution_that_it_scores(kind):
    torch.manual_seed(0)
    head = HEADS[kind](2, 3)
    rng = np.random.default_rng(0)
    for parameter in head.parameters():
        nn.init.normal_(parameter, std=0.6)
    parameters = head(torch.ones(4000, 2)).detach()
    drawn = torch.tensor(np.array([head.sample(row, rng) for row in parameters.numpy()]))
    surprise = -head.log_probability(parameters, drawn).mean()
    assert abs(surprise - head.entropy(parameters)[0]) < 0.06
    likeliest = torch.tensor(head.sample(parameters[0].numpy(), None))[None]
    assert (
        head.log_probability(parameters[:1], likeliest)
        >= head.log_probability(parameters, drawn).max()
    )


def test_the_memory_is_a_gru_that_starts_again_where_it_is_told():
    network = ActorCritic(Plain(), 2, ("discrete", 3), 4, 0)
    rng = np.random.default_rng(0)
    cell = nn.GRUCell(2, 4)
    rollout = random_rollout(rng, memory=4)
    for suffix, layer in (("ih", network.memory.of_input), ("hh", network.memory.of_memory)):
        getattr(cell, f"weight_{suffix}").data, getattr(cell, f"bias_{suffix}").data = (
            layer.parameters()
        )
    batches = list(rollout.batches(rollout.rewards, 2, rng, "cpu"))
    assert sorted(batch.starts.shape for batch in batches) == [(T, 1), (T, 2)]
    batch = batches[0]
    memory = 0
    values = []
    for seen, stored, start in zip(
        batch.observations["x"].view(T, -1, 2), batch.memories, batch.starts, strict=True
    ):
        memory = cell(seen, torch.where(start[:, None], stored, memory))
        values.append(network.value(memory)[:, 0])
    output = network(batch.observations, batch.memories, batch.starts)
    torch.testing.assert_close(output.values, torch.cat(values))


@given(SEEDS, st.integers(1, 40))
def test_batches_hold_every_step_once(seed, count):
    rollout = random_rollout(rng := np.random.default_rng(seed))
    rollout = replace(rollout, values=rollout.observations["x"][..., 0])
    batches = list(rollout.batches(rollout.rewards, count, rng, "cpu"))
    assert all(torch.equal(each.values, each.observations["x"][:, 0]) for each in batches)
    assert sorted(torch.cat([each.advantages for each in batches])) == sorted(
        rollout.rewards.ravel()
    )


@given(SEEDS, st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_a_normaliser_has_the_moments_of_all_its_batches(seed, sizes):
    values = np.random.default_rng(seed).normal(50, 3, (sum(sizes), 2))
    normaliser = Normaliser(2)
    for batch in torch.tensor(values).split(sizes):
        normaliser.update(batch)
    assert normaliser.mean.numpy() == pytest.approx(values.mean(axis=0))
    assert normaliser.variance.numpy() == pytest.approx(values.var(axis=0))


@pytest.mark.parametrize("trust_region", [1, 1e-5])
def test_a_kfac_step_is_the_explicit_kronecker_solve(trust_region):
    torch.manual_seed(0)
    conv = nn.Conv2d(2, 3, 2, 2)
    linear = nn.Linear(12, 4)
    network = nn.Sequential(conv, nn.Tanh(), nn.Flatten(), linear)
    config = AcktrConfig(trust_region=trust_region, momentum=0)
    pictures = torch.randn(30, 2, 4, 4)
    actions = torch.randint(4, (30,))
    weights = torch.randn(30)

    def chances(logits, taken):
        return distributions.Categorical(logits=logits).log_prob(taken)

    def joined(layer, of=lambda each: each):
        return torch.cat([of(layer.weight).flatten(1), of(layer.bias)[:, None]], 1).detach()

    # One sample at a time, and one patch at a time.
    inputs = {conv: [], linear: []}
    slopes = {conv: [], linear: []}
    for picture, action in zip(pictures, actions, strict=True):
        logits = linear(hidden := (first := conv(picture)).tanh().flatten())
        of_first, of_logits = torch.autograd.grad(chances(logits, action), [first, logits])
        inputs[linear].append(hidden.detach())
        slopes[linear].append(of_logits)
        for row, column in np.ndindex(2, 2):
            inputs[conv].append(
                picture[:, 2 * row : 2 * row + 2, 2 * column : 2 * column + 2].flatten()
            )
            slopes[conv].append(of_first[:, row, column])
    optimiser = Kfac(network, config)
    before = {layer: joined(layer) for layer in inputs}
    with optimiser.recording():
        likelihoods = chances(network(pictures), actions)
    optimiser.estimate(likelihoods)
    (weights * likelihoods).mean().backward()
    optimiser.step()
    natural = {}
    size = 0
    for layer in inputs:
        a = nn.functional.pad(torch.stack(inputs[layer]), (0, 1), value=1).double()
        g = torch.stack(slopes[layer]).double()
        gradient = joined(layer, lambda each: each.grad).double()
        fisher = torch.kron(g.T @ g / len(pictures), a.T @ a / len(a))
        damped = fisher + config.damping * torch.eye(len(fisher))
        natural[layer] = torch.linalg.solve(damped, gradient.flatten()).view_as(gradient)
        size += config.learning_rate**2 * (natural[layer] * gradient).sum()
    scale = min(1, (trust_region / size) ** 0.5)
    assert (scale < 1) == (trust_region < 1)
    for layer, step in natural.items():
        expected = (config.learning_rate * scale * step).float()
        torch.testing.assert_close(before[layer] - joined(layer), expected, atol=2e-7, rtol=2e-3)


@given(SEEDS, st.integers(0, 6), st.integers(-18, 15))
def test_a_factor_of_any_rank_and_scale_is_decomposed(seed, rank, exponent):
    rng = np.random.default_rng(seed)
    rows = torch.tensor(rng.normal(size=(rank, 6)) * 10.0 ** (exponent + rng.integers(-6, 1, 6)))
    values, vectors = decompose(factor := (rows.T @ rows).float())
    assert values.min() >= 0 and torch.allclose(vectors.T @ vectors, torch.eye(6), atol=1e-5)
    assert ((vectors * values) @ vectors.T - factor).abs().max() <= 1e-5 * factor.max() + 1e-37


def test_kfac_refuses_weights_that_it_would_leave_out():
    with pytest.raises(InputError, match="only linear and convolutional"):
        Kfac(nn.Sequential(nn.Linear(2, 2), nn.LayerNorm(2)), AcktrConfig())
