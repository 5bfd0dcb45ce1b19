"""Rays against placed meshes. Each mesh has its own box tree, built once, so a new scene costs nothing to set up."""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel

_LEAF = 4  # triangles, at most


class Mesh(NamedTuple):
    """Triangles sorted into a complete binary tree: node k has the children 2k and 2k + 1, and the root is 1."""

    triangles: Array  # (T, 3, 3) float32
    glass: Array  # (T,) whether a ray may pass through
    boxes: Array  # (2 * leaves, 2, 3) lowest and highest corner
    solid: bool = False  # it fills its box, so that the triangles need no test


def build_mesh(triangles: Array, glass: Array | None = None) -> Mesh:
    """Index (T, 3, 3) triangles for ray casting."""
    triangles = np.ascontiguousarray(triangles, np.float32)
    leaves = 1 << int(np.ceil(np.log2(max(len(triangles) / _LEAF, 1))))
    order = _median_order(triangles.mean(axis=1), leaves)
    triangles, boxes = triangles[order], np.empty((2 * leaves, 2, 3), np.float32)
    firsts = np.arange(leaves) * len(triangles) // leaves
    boxes[leaves:, 0] = np.minimum.reduceat(triangles.min(axis=1), firsts) - 1e-5
    boxes[leaves:, 1] = np.maximum.reduceat(triangles.max(axis=1), firsts) + 1e-5
    while leaves > 1:
        pairs, leaves = boxes[leaves : 2 * leaves].reshape(-1, 2, 2, 3), leaves // 2
        boxes[leaves : 2 * leaves] = np.stack([pairs[:, :, 0].min(axis=1), pairs[:, :, 1].max(axis=1)], axis=1)
    return Mesh(triangles, np.zeros(len(order), bool) if glass is None else glass[order], boxes)


def _median_order(centres: Array, leaves: int) -> Array:
    """An order in which every node's triangles are sorted along their longest side."""
    order, nodes = np.arange(len(centres)), 1
    while nodes < leaves:
        firsts, placed = np.arange(nodes + 1) * len(centres) // nodes, centres[order]
        sides = np.maximum.reduceat(placed, firsts[:-1]) - np.minimum.reduceat(placed, firsts[:-1])
        node = np.repeat(np.arange(nodes), np.diff(firsts))
        order = order[np.lexsort((placed[np.arange(len(order)), sides.argmax(axis=1)[node]], node))]
        nodes *= 2
    return order


@inlined
def _entry(boxes: Array, node: int, o: tuple[float, ...], per: tuple[float, ...]) -> float:
    """Where a ray enters a node's box, or infinity."""
    x0, x1 = (boxes[node, 0, 0] - o[0]) * per[0], (boxes[node, 1, 0] - o[0]) * per[0]
    y0, y1 = (boxes[node, 0, 1] - o[1]) * per[1], (boxes[node, 1, 1] - o[1]) * per[1]
    z0, z1 = (boxes[node, 0, 2] - o[2]) * per[2], (boxes[node, 1, 2] - o[2]) * per[2]
    near = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), 0.0))
    return near if near <= min(min(max(x0, x1), max(y0, y1)), max(z0, z1)) else np.inf


@inlined
def _hit(triangles: Array, t: int, o: tuple[float, ...], d: tuple[float, ...]) -> float:
    """Moeller and Trumbore's distance to a triangle, from either side, or infinity."""
    ax, ay, az = triangles[t, 0, 0], triangles[t, 0, 1], triangles[t, 0, 2]
    ux, uy, uz = triangles[t, 1, 0] - ax, triangles[t, 1, 1] - ay, triangles[t, 1, 2] - az
    vx, vy, vz = triangles[t, 2, 0] - ax, triangles[t, 2, 1] - ay, triangles[t, 2, 2] - az
    sx, sy, sz = o[0] - ax, o[1] - ay, o[2] - az
    px, py, pz = d[1] * vz - d[2] * vy, d[2] * vx - d[0] * vz, d[0] * vy - d[1] * vx
    qx, qy, qz = sy * uz - sz * uy, sz * ux - sx * uz, sx * uy - sy * ux
    scale = 1 / (ux * px + uy * py + uz * pz)
    u, v = (sx * px + sy * py + sz * pz) * scale, (d[0] * qx + d[1] * qy + d[2] * qz) * scale
    distance = (vx * qx + vy * qy + vz * qz) * scale
    return distance if (u >= -1e-6) & (v >= -1e-6) & (u + v <= 1 + 1e-6) & (distance > 1e-6) else np.inf


@kernel
def cast(mesh: Mesh, origins: Array, directions: Array, clear_glass: float, reach: Array) -> Array:
    """Shorten `reach` to each ray's first hit, and return the triangle hit or -1.

    Rays are in the mesh's frame, and `reach` is in lengths of `directions`. `origins` has one row, or one a ray.
    The share `clear_glass` of the rays passes through glass.
    """
    triangles, glass, boxes, solid = mesh
    leaves, stack, hits = len(boxes) // 2, np.empty(64, np.int64), np.full(len(reach), -1)
    for i in range(len(reach)):
        row = min(i, len(origins) - 1)
        o, d = (
            (origins[row, 0], origins[row, 1], origins[row, 2]),
            (directions[i, 0], directions[i, 1], directions[i, 2]),
        )
        per = (1 / (d[0] + 1e-12), 1 / (d[1] + 1e-12), 1 / (d[2] + 1e-12))
        passes, nearest = (i * 0.618034) % 1 < clear_glass, reach[i]
        distance = _entry(boxes, 1, o, per)
        if distance >= nearest:
            continue
        if solid:
            reach[i], hits[i] = distance, 0
            continue
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if node >= leaves:
                for t in range((node - leaves) * len(glass) // leaves, (node - leaves + 1) * len(glass) // leaves):
                    distance = _hit(triangles, t, o, d)
                    if distance < nearest and not (passes and glass[t]):
                        nearest, hits[i] = distance, t
                continue
            left, right = _entry(boxes, 2 * node, o, per), _entry(boxes, 2 * node + 1, o, per)
            stack[depth] = 2 * node + int(left <= right)  # the farther child waits
            depth += int(max(left, right) < nearest)
            stack[depth] = 2 * node + int(left > right)
            depth += int(min(left, right) < nearest)
        reach[i] = nearest
    return hits
