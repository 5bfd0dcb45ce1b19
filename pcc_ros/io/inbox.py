"""Which frame to work on next, and with what pose. The caller supplies the clock, so nothing here waits."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.transforms import NotYetError, TransformBuffer, TransformError, frame_name

Message = TypeVar("Message")

PATIENCE = 1.0  # seconds that a frame waits for its transform
_CAPACITY, _MAX_BYTES = 64, 48_000_000
SUPERSEDED, NO_TRANSFORM, BAD = "superseded", "no_transform", "bad"


@dataclass(frozen=True)
class Frame(Generic[Message]):
    """A cloud as it arrived."""

    message: Message
    frame_id: str
    stamp: float  # seconds; 0 if the driver gave none
    arrived: float  # seconds on a steady clock
    size: int = 0  # bytes that count against the inbox's limit; a replay, which skips no frame, gives none


class Placement(NamedTuple):
    """Where a frame was taken."""

    world_from_sensor: Array | None  # None: find the floor in the cloud
    sensor_from_cloud: Array | None  # None: the cloud is in the sensor's frame


class Inbox(Generic[Message]):
    """Holds frames until their transforms arrive, and hands out the newest one that is ready.

    Until some frame has been connected to `fixed_frame`, frames go out without a pose. From then on, a frame
    without one is dropped. With no `fixed_frame`, no frame gets a pose.
    """

    def __init__(self, transforms: TransformBuffer, fixed_frame: str | None, sensor_frame: str = "") -> None:
        self.dropped: Counter[str] = Counter()
        self.posed = False  # whether any frame has had a pose
        self.trouble = ""  # why the last frame that was dropped or went without a pose had no transform
        self._transforms, self._fixed_frame, self._sensor_frame = transforms, fixed_frame, frame_name(sensor_frame)
        self._waiting: deque[Frame[Message]] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, frame: Frame[Message]) -> None:
        """Add the newest frame."""
        name = frame_name(frame.frame_id)
        if not self._sensor_frame and self._fixed_frame and name == frame_name(self._fixed_frame):
            raise InputError(f"the cloud is already in {name!r}, which hides its viewpoint; set sensor_frame")
        reason = NO_TRANSFORM if self.trouble else SUPERSEDED
        while self._waiting and (
            len(self._waiting) == _CAPACITY or frame.arrived - self._waiting[0].arrived > 1.5 * PATIENCE
        ):
            self._drop(1, reason)
        self._waiting.append(frame)
        while len(self._waiting) > 2 and sum(each.size for each in self._waiting) > _MAX_BYTES:
            # Thin them evenly. Dropping the oldest would let none wait long enough for a late transform.
            times = [each.arrived for each in self._waiting]
            del self._waiting[min(range(1, len(times) - 1), key=lambda k: times[k + 1] - times[k - 1])]
            self.dropped[reason] += 1

    def take(self, now: float) -> tuple[Frame[Message], Placement] | None:
        """The newest frame that is ready. Older ones are dropped, as are those that have waited too long."""
        for index in reversed(range(len(self._waiting))):
            frame = self._waiting[index]
            try:
                placement = self._place(frame)
            except TransformError as error:
                if now - frame.arrived < PATIENCE:
                    continue
                self.trouble = str(error)
                self._drop(index + 1, NO_TRANSFORM)
                return None
            self._drop(index, SUPERSEDED)
            return self._waiting.popleft(), placement
        return None

    def take_oldest(self, now: float) -> tuple[Frame[Message], Placement] | None:
        """For a replay, which skips no frame: the oldest one, once it is ready."""
        while self._waiting:
            try:
                placement = self._place(self._waiting[0])
            except TransformError as error:
                if now - self._waiting[0].arrived < PATIENCE:
                    return None
                self.trouble = str(error)
                self._drop(1, NO_TRANSFORM)
            else:
                return self._waiting.popleft(), placement
        return None

    def _drop(self, count: int, reason: str) -> None:
        self.dropped[reason] += count
        for _ in range(count):
            self._waiting.popleft()

    def _place(self, frame: Frame[Message]) -> Placement:
        sensor, stamp = self._sensor_frame or frame_name(frame.frame_id), frame.stamp or None
        moved = sensor != frame_name(frame.frame_id)
        sensor_from_cloud = self._transforms.lookup(sensor, frame.frame_id, stamp) if moved else None
        if self._fixed_frame is None:
            return Placement(None, sensor_from_cloud)
        try:
            pose = self._transforms.lookup(self._fixed_frame, sensor, stamp)
        except TransformError as error:
            # A transform that is only late is worth waiting for. One in another clock will never come.
            if self.posed or (isinstance(error, NotYetError) and error.lag < PATIENCE):
                raise
            self.trouble = str(error)
            return Placement(None, sensor_from_cloud)
        self.posed, self.trouble = True, ""
        return Placement(pose, sensor_from_cloud)
