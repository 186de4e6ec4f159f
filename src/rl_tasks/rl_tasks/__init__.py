"""The tasks of ros2-robot-learning, one folder each, and their Gymnasium ids."""

import gymnasium

# `gymnasium.make("rl_tasks:Cloth-v0")` imports this module, and then only the task that it names.
gymnasium.register("Cloth-v0", "rl_tasks.cloth.cloth_env:ClothEnv")
gymnasium.register("PushGrasp-v0", "rl_tasks.push_grasp.push_grasp_env:PushGraspEnv")
gymnasium.register("Articulated-v0", "rl_tasks.articulated.articulated_env:ArticulatedEnv")
gymnasium.register("Navigation-v0", "rl_tasks.navigation.navigation_env:NavigationEnv")
gymnasium.register("Reach-v0", "rl_tasks.pixels.reach_env:ReachEnv")
