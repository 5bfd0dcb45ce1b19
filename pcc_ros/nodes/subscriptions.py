"""A subscription that takes on its publisher's reliability."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pcc_ros.io.drivers import remedy_for
from pcc_ros.nodes.runner import steady_clock

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ModuleNotFoundError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class MatchedSubscription:
    """Reliable when every publisher offers that, and best effort otherwise.

    Best effort loses most large clouds, while a reliable subscriber gets nothing from a best-effort driver. So it
    subscribes only once a publisher is there, and again whenever the publishers change.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, callback: Callable[[Any], None], depth: int) -> None:
        self.name: str = node.resolve_topic_name(topic)
        self.trouble, self.lost, self.lost_at = "", 0, -float("inf")
        self._node, self._type, self._topic, self._callback, self._depth = node, message_type, topic, callback, depth
        self._subscription: Any = None
        self._match()
        node.create_timer(0.2, self._match, clock=steady_clock())

    @property
    def reliable(self) -> bool:
        """Whether lost messages are sent again."""
        return (
            self._subscription is not None and self._subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        )

    def _match(self) -> None:
        everyone, wanted = self._node.get_publishers_info_by_topic(self._topic), self._type.__name__
        publishers = [info for info in everyone if info.topic_type.endswith(f"/{wanted}")]
        self.trouble = ""
        if not everyone:
            self.trouble = f"nothing publishes {self.name}"
        elif not publishers:
            remedy = remedy_for(everyone[0].topic_type) or "choose another topic"
            self.trouble = f"{self.name} carries {everyone[0].topic_type}, not {wanted}; {remedy}"
        if not publishers:
            return
        reliable = all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers)
        if self._subscription is None or reliable != self.reliable:
            if self._subscription is not None:
                self._node.destroy_subscription(self._subscription)
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            qos = QoSProfile(depth=self._depth, reliability=reliability)
            events = SubscriptionEventCallbacks(message_lost=self._on_lost)
            self._subscription = self._node.create_subscription(
                self._type, self._topic, self._callback, qos, event_callbacks=events
            )

    def _on_lost(self, event: Any) -> None:
        self.lost, self.lost_at = self.lost + event.total_count_change, time.monotonic()
