"""Phase portraits: the flow on a line, a plane or a sphere, as plain arrays."""

from hebbflow.dynamics.portraits.choosing import portrait
from hebbflow.dynamics.portraits.flat import planar_portrait
from hebbflow.dynamics.portraits.result import Mark, Portrait

__all__ = ["Mark", "Portrait", "planar_portrait", "portrait"]
