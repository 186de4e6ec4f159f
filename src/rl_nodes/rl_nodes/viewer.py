"""Shows a running simulation in a window."""

from rl_core.storage.messages.sensors import read_color
from rl_nodes.common.node import Node
from rl_nodes.common.window import Window, close_display
from rl_nodes.messages import topics


class Viewer(Node):
    """Shows the spectator's pictures. Closing the window lets the run go on at full speed."""

    def run(self) -> None:
        """Show pictures until the window is closed, then idle until stopped."""
        window = Window("ros2-robot-learning (close this window to run at full speed)")
        view = self.subscribe(topics.PACED_VIEW, lambda image: window.show(read_color(image)))
        self.status = "showing"
        while not window.wants_to_close():
            self.check_stopping()
            self.spin_once()
        self.ros.destroy_subscription(view)
        close_display()
        self.serve()


NODE = Viewer
