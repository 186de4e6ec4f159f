"""Chooses actions, and takes a learner's weights between them."""

from typing import Any

from rl_core.contracts.errors import RobotLearningError
from rl_core.contracts.specs import check_finite
from rl_core.storage.messages import read_query, read_weights
from rl_interfaces.srv import SelectAction
from rl_nodes.common.direct_executor import DirectExecutor
from rl_nodes.common.task_node import TaskNode
from rl_nodes.messages import topics
from rl_nodes.messages.envelopes import write_decision


class PolicyNode(TaskNode):
    """Serves `select_action`. One thread runs both callbacks, so no decision mixes weights."""

    executor_type = DirectExecutor

    def run(self) -> None:
        self._setup = self.resolve_setup(device=True)
        self._policy = self._setup.make_policy()
        if self.parameter("learn"):
            self.subscribe(topics.WEIGHTS, self._on_weights)
            if self._setup.weights is None:
                self.wait_for("the learner's first weights", lambda: "weights" in self.diagnostics)
        self.ros.create_service(SelectAction, topics.SELECT_ACTION, self._select)
        self.serve()

    def _on_weights(self, message: Any) -> None:
        try:
            weights = read_weights(message, self._setup.task_name, self._setup.config.policy)
            check_finite("The weights", weights.tensors)
            self._policy.load(weights)
            self.diagnostics["weights"] = weights.version
        except RobotLearningError as error:
            self.warn(f"Kept the old weights. {error}")

    def _select(self, request: Any, response: Any) -> Any:
        try:
            query = read_query(request)
            self._setup.task.spec.check_observation(query.observation)
            check_finite("The policy's state", query.state)
            response.decision = write_decision(self._policy.act([query])[0])
        except RobotLearningError as error:
            response.error = str(error)
        return response


NODE = PolicyNode
