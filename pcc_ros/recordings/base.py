"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

CLOUD, TF, ODOMETRY = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
IMAGES, CAMERA_INFO = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"), "sensor_msgs/msg/CameraInfo"


class Topic(NamedTuple):
    """A topic of a recording."""

    type: str
    size: int  # messages
    definition: str = ""  # its ROS 2 message definition, if the recording holds one
    digest: str = ""
    qos: tuple[Any, ...] = ()


class Record(NamedTuple):
    """A message, still serialised."""

    topic: str
    time_ns: int
    data: Any


class Recording(ABC):
    """Records in the order of time."""

    topics: dict[str, Topic]
    start_ns = 0
    is_ros1 = False

    @abstractmethod
    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """From the start. May be called again."""

    @abstractmethod
    def decode(self, record: Record) -> Any:
        """The message, with the fields of its ROS type."""

    @abstractmethod
    def cdr(self, record: Record) -> Any:
        """The message as ROS 2 serialises it."""
