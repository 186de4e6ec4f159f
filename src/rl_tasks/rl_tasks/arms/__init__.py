"""What the tasks with robot arms share: cloth, push_grasp and articulated."""
