"""What the refiner sees from each site: where points lie around it, through windows of many shapes.

Made things repeat themselves along their axes. So beside balls, the windows are rods and slabs that reach far along
one or two axes, and some of them look at a mirror image of the scan.
"""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.gan.objects.base import INPUT_POINTS
from pcc_ros.sampling import spread_out

SITES = 768

# A window is its radius along each axis. A negative one looks at the points mirrored in that axis.
_BALL, _RODS, _SLABS = np.ones((1, 3)), 0.03 + 0.5 * np.eye(3), 0.5 - 0.475 * np.eye(3)
_X, _Y, _Z = 1 - 2 * np.eye(3)
_ON_SCAN = np.concatenate(
    [
        *(0.04 * _BALL, 0.1 * _BALL, 0.35 * _BALL, _RODS, _SLABS),
        *(each * _X for each in (0.04 * _BALL, 0.1 * _BALL, _RODS[1:], _SLABS)),
        *(0.06 * _BALL * _Y, _SLABS[1:2] * _Y, 0.06 * _BALL * _X * _Y, 0.06 * _BALL * _Z, _SLABS[2:] * _Z),
    ],
    dtype=np.float32,
)
_ON_DRAWING = np.concatenate([0.05 * _BALL, 0.14 * _BALL, _SLABS, 0.05 * _BALL * _X], dtype=np.float32)
_ON_SITES = (0.1 * _BALL).astype(np.float32)
CUES = 10 * (len(_ON_SCAN) + len(_ON_DRAWING) + len(_ON_SITES)) + 3


@kernel
def moments(sites: Array, points: Array, windows: Array) -> Array:
    """(M, W, 10) about the (3, N) points around each of the (3, M) sites, in units of each window.

    They are the total weight, the mean offset, and the covariance as xx, yy, zz, xy, xz and yz. A point's weight is
    (1 + r^2)^-4, whose long tail lets even an empty window point to the nearest ones.
    """
    found, one = np.empty((sites.shape[1], len(windows), 10), np.float32), np.float32(1)
    for k, (rx, ry, rz) in enumerate(windows):
        xs, ys, zs = points[0] / rx, points[1] / ry, points[2] / rz
        for i in range(len(found)):
            x0, y0, z0 = sites[0, i] / abs(rx), sites[1, i] / abs(ry), sites[2, i] / abs(rz)
            total = x = y = z = xx = yy = zz = xy = xz = yz = np.float32(0)
            for j in range(len(xs)):
                dx, dy, dz = xs[j] - x0, ys[j] - y0, zs[j] - z0
                weight = (one / (one + dx * dx + dy * dy + dz * dz)) ** 4
                wx, wy, wz = weight * dx, weight * dy, weight * dz
                total, x, y, z = total + weight, x + wx, y + wy, z + wz
                xx, yy, zz = xx + wx * dx, yy + wy * dy, zz + wz * dz
                xy, xz, yz = xy + wx * dy, xz + wx * dz, yz + wy * dz
            out, x, y, z = found[i, k], x / total, y / total, z / total
            out[0], out[1], out[2], out[3] = total, x, y, z
            out[4], out[5], out[6] = xx / total - x * x, yy / total - y * y, zz / total - z * z
            out[7], out[8], out[9] = xy / total - x * y, xz / total - x * z, yz / total - y * z
    return found


@kernel
def _squash(found: Array) -> None:
    """Bring rows of moments to like sizes, near or far."""
    for row in found:
        row[0] = np.log(row[0] + np.float32(1e-6)) / 4 + 0.5
        mean, spread = 2 / np.sqrt(0.5 + row[1] ** 2 + row[2] ** 2 + row[3] ** 2), 2 / (0.15 + row[4] + row[5] + row[6])
        for k in range(1, 10):
            row[k] *= mean if k < 4 else spread


def look_around(scan: Array, drawing: Array) -> tuple[Array, Array]:
    """(SITES, 3) sites spread evenly over a scan and the generator's drawing, and their (SITES, CUES) cues.

    The scan is (3, INPUT_POINTS) float32 and the drawing (3, 2 * INPUT_POINTS), both in random order.
    """
    both = np.concatenate([scan, drawing], axis=1)
    sites = both.take(np.resize(spread_out(both, SITES), SITES), 1)
    sources = ((scan, _ON_SCAN), (drawing[:, :INPUT_POINTS], _ON_DRAWING), (sites, _ON_SITES))
    found = np.concatenate([moments(sites, np.ascontiguousarray(each), windows) for each, windows in sources], axis=1)
    _squash(found.reshape(-1, 10))
    return sites.T, np.concatenate([found.reshape(SITES, -1), 2 * sites.T], axis=1)
