"""Shapes in pixels as valid blocks: corners in order, inside the page, never crossing themselves."""

from collections.abc import Iterable, Sequence
from typing import Any

from dla_cli.formats.entry import Findings, Points, Shape, Size
from dla_cli.page import Block


def to_blocks(shapes: Iterable[Shape], size: Size | None, where: object, findings: Findings) -> tuple[list[Block], int]:
    """The blocks, with unique ids and orders that count from 0, and how many shapes lay wholly off the page."""
    kept: list[tuple[Shape, Points]] = []
    outside = 0
    for shape in shapes:
        left, top, right, bottom = _bounds(shape.points or [(0, 0)])
        if size and right > left and bottom > top and (right <= 0 or bottom <= 0 or left >= size[0] or top >= size[1]):
            outside += 1
        elif points := _repaired(shape.points, size, where, findings):
            kept.append((shape, points))
        else:
            findings.add("regions with no area dropped", where)
    ids = [shape.keys.get("id") for shape, _ in kept]
    if None in ids or len(set(ids)) < len(ids):
        ids = [f"b{index}" for index in range(len(kept))]
    ordered = sorted((shape.keys["order"], index) for index, (shape, _) in enumerate(kept) if "order" in shape.keys)
    ranks = {index: rank for rank, (_, index) in enumerate(ordered)}
    blocks = []
    for index, (shape, points) in enumerate(kept):
        geometry = {"bbox": _bounds(points), "polygon": points if len(points) > 2 else None}
        keys = {**shape.keys, **geometry, "id": ids[index], "label": shape.label, "order": ranks.get(index)}
        blocks.append(Block.model_validate(keys))
    return blocks, outside


def joined(rings: Sequence[Points]) -> Points:
    """One outline around several polygons: their union if they touch, else their convex hull."""
    import shapely

    parts = [shapely.make_valid(shapely.Polygon(ring)) for ring in rings if len(ring) > 2]
    return _exterior(shapely.union_all(parts))


def _repaired(points: Points, size: Size | None, where: object, findings: Findings) -> Points:
    """Two corners or a polygon, to a hundredth of a pixel; empty if nothing is left."""
    points = _tidy(points)
    if len(points) < 2:
        return []
    left, top, right, bottom = _bounds(points)
    if right == left or bottom == top:
        return []
    if len(points) > 2:
        import shapely

        polygon = shapely.Polygon(points)
        if not polygon.is_valid:
            if not (points := _tidy(_exterior(shapely.make_valid(polygon)))):
                return []
            findings.add("outlines that crossed or touched themselves repaired", where)
    if size is None or (left >= 0 and top >= 0 and right <= size[0] and bottom <= size[1]):
        return points
    findings.add("regions clipped to the page", where)
    if len(points) == 2:
        points = _tidy([(max(left, 0), max(top, 0)), (min(right, size[0]), min(bottom, size[1]))])
    else:
        points = _tidy(_exterior(shapely.make_valid(shapely.Polygon(points)) & shapely.box(0, 0, *size)))
    return points if len(points) > 1 and len({x for x, _ in points}) > 1 and len({y for _, y in points}) > 1 else []


def _exterior(geometry: Any) -> Points:
    """One outline around every piece, however small: each is somebody's label."""
    import shapely

    from dla_cli.polygons import pieces_of

    areas = pieces_of(geometry)
    if not areas:
        return []
    whole = areas[0]
    if len(areas) > 1:
        # Parts that meet in a point become one if they swell a little, too little to move an edge.
        whole = shapely.union_all(areas)
        swollen = whole.buffer(0.05, join_style="bevel")
        whole = (
            swollen
            if swollen.geom_type == "Polygon" and len(whole.convex_hull.exterior.coords) > 5
            else whole.convex_hull
        )
    return [(x, y) for x, y in whole.exterior.coords[:-1]]


def _tidy(points: Points) -> Points:
    """Rounded and without repeats. An upright rectangle becomes its two corners."""
    rounded = [(_round(x), _round(y)) for x, y in points]
    if len(rounded) < 3:
        return rounded
    ring = [point for point, before in zip(rounded, [rounded[-1], *rounded], strict=False) if point != before]
    if len(set(ring)) < 3:
        return []
    if len(set(ring)) == 4 and len({x for x, _ in ring}) == len({y for _, y in ring}) == 2:
        return [min(ring), max(ring)]
    return ring


def _round(value: float) -> float:
    rounded = round(float(value), 2)
    return int(rounded) if rounded.is_integer() else rounded


def _bounds(points: Points) -> tuple[float, float, float, float]:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
