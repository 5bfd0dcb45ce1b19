"""A label over each object in RViz: its id and confidence, or why it was declined."""

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from pcc_ros.arrays import Array
from pcc_ros.geometry import transform
from pcc_ros.result import Scene

MAX_MARKERS = 100
_COMPLETED, _DECLINED = ColorRGBA(r=1.0, g=0.55, b=0.1, a=1.0), ColorRGBA(r=0.75, g=0.75, b=0.75, a=0.9)


def marker_message(header: Header, scene: Scene, outward: Array, text_height: float) -> MarkerArray:
    """Labels for the completed objects and then the largest others, moved by the 4x4 `outward`."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for each in sorted(scene.objects, key=lambda o: (o.declined is not None, -len(o.measured)))[:MAX_MARKERS]:
        marker = Marker(header=header, id=each.id % 2**31, type=Marker.TEXT_VIEW_FACING)
        marker.ns, marker.color = ("declined", _DECLINED) if each.declined else ("completed", _COMPLETED)
        marker.text = f"#{each.id} {each.declined or format(each.confidence, '.2f')}"
        centre = transform(outward, np.concatenate([each.measured, each.predicted]).mean(axis=0, keepdims=True))[0]
        marker.pose.position.x, marker.pose.position.y, marker.pose.position.z = centre.tolist()
        marker.scale.z, marker.lifetime.sec = text_height, 2
        markers.append(marker)
    return MarkerArray(markers=markers)
